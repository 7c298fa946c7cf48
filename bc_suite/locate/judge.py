"""Making one call under both releases, and saying how its results differ."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial

import numpy as np
from msgspec.structs import replace

from bc_suite.compare.outputs import Comparison
from bc_suite.golden.values import Complex, Float, Tensor, Value, from_array, show
from bc_suite.locate.lone import RESULT, Caller, LoneCall, LoneResult, Part, item_of
from bc_suite.locate.operands import Operands
from bc_suite.locate.rounding import Departure, FloatResults, WidePair, exact_departure
from bc_suite.readers import messages

# What these give is whatever was in the memory.
UNINITIALISED = frozenset({
    "aten::empty", "aten::empty_like", "aten::empty_strided", "aten::empty_permuted", "aten::empty_quantized",
    "aten::new_empty", "aten::new_empty_strided", "aten::resize_", "aten::resize_as_",
    "aten::_empty_affine_quantized", "aten::_empty_per_channel_affine_quantized",
})  # fmt: skip
# The positions of the results that mathematics leaves open, such as the sign of a singular vector.
NOT_UNIQUE = {
    "aten::svd": (0, 2), "aten::linalg_svd": (0, 2), "aten::_linalg_svd": (0, 2),
    "aten::qr": (0, 1), "aten::linalg_qr": (0, 1), "aten::geqrf": (0, 1),
    "aten::symeig": (1,), "aten::linalg_eigh": (1,), "aten::eig": (1,), "aten::linalg_eig": (1,),
}  # fmt: skip
_SUBTLE_ASPECTS = ("output-strides", "output-requires-grad")
_SHARING = Part("whether it is a view", "result.data_ptr() == a0.data_ptr()")


class Weight(IntEnum):
    """How much a difference counts."""

    ROUNDING = 1
    # Either result is right: it is random, uninitialised or not unique.
    ARBITRARY = 2
    # It is common and mostly harmless, as other strides are, so it is blamed only for outputs that differ.
    SUBTLE = 3
    CHANGE = 4


@dataclass(frozen=True)
class Discrepancy:
    """One way in which a call differs. `old` and `new` are for people.

    `expected` is the old value of `part`, and `departure` says where its elements differ.
    """

    weight: Weight
    text: str = ""
    old: str | None = None
    new: str | None = None
    part: Part = RESULT
    expected: Value = None
    departure: Departure | None = None


def _as_tensor(value: Value) -> Value:
    match value:
        case float():
            return from_array(np.array(value))
        case Float(text):
            return from_array(np.array(float(text)))
        case Complex(real, imaginary):
            return from_array(np.array(complex(float(real), float(imaginary))))
    return value


def _outcome(result: LoneResult) -> str:
    if result.death is not None:
        return f"torch {result.death}"
    if result.error is not None:
        return messages.reason(result.error)
    return show(result.output)


_HOW_IT_IS_KNOWN = {
    "exact": "",
    "float64": ", and by as much in float64",
    "narrow-kernel": ", more than rounding accounts for, though not in float64",
    "tolerance": ", over the usual tolerance; float64 could not be used",
}


def _in_values(part: Part, old: Tensor, new: Tensor, departure: Departure, weight: Weight) -> Discrepancy:
    before, after = old.array()[departure.at], new.array()[departure.at]
    text = f"{part.label} differs"
    where = ""
    if old.shape:
        text += f" in {departure.count:,} of {old.array().size:,} values"
        where = f" at [{', '.join(map(str, np.unravel_index(departure.at, old.shape)))}] of {old}"
    if departure.rule != "exact":
        text += f", by {abs(after - before):.3g} at the worst"
    return Discrepancy(
        weight, text + _HOW_IT_IS_KNOWN[departure.rule], f"{before!s}{where}", f"{after!s}{where}", part, old, departure
    )


def _is_one_step_apart(old: Tensor, new: Tensor) -> bool:
    """Quantized kernels round to the next integer in different ways."""
    return old.dtype.startswith("q") and np.abs(old.array() - new.array()).max() == 1


def _form(tensor: Tensor) -> Tensor:
    return replace(tensor, values=None, data=None)


@dataclass
class Rerun:
    """One call on one set of operands. `unused` are the positions of results that don't count."""

    old_caller: Caller
    new_caller: Caller
    call: LoneCall
    operands: Operands
    unused: frozenset[int] = frozenset()
    _widened: dict[int, list[dict[Part, Value]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.old = self.old_caller.make(self.call, self.operands)
        self.new = self.new_caller.make(self.call, self.operands, self.old.mutated)
        if not self.old.failed and self.new.mutated.keys() - self.old.mutated.keys():
            self.old = self.old_caller.make(self.call, self.operands, self.new.mutated)

    def discrepancy(self) -> Discrepancy | None:
        """The weightiest, or None if the results are the same to the bit."""
        if self.old.failed or self.new.failed:
            return self._in_failing()
        if self.old.packs or self.new.packs:
            return None
        weightiest = None
        for discrepancy in self._in_results():
            if discrepancy.weight == Weight.CHANGE:
                return discrepancy
            if weightiest is None or discrepancy.weight > weightiest.weight:
                weightiest = discrepancy
        return weightiest

    def _in_failing(self) -> Discrepancy | None:
        old, new = _outcome(self.old), _outcome(self.new)
        if self.new.death is not None:
            return Discrepancy(Weight.CHANGE, "the call now crashes or hangs", old, new)
        if not self.new.loads:
            return Discrepancy(Weight.CHANGE, "the call no longer loads", old, new)
        if not self.old.failed:
            return Discrepancy(Weight.CHANGE, "the call now raises", old, new)
        if not self.new.failed:
            return Discrepancy(Weight.CHANGE, "the call no longer raises", old, new)
        if old != new:
            return Discrepancy(Weight.SUBTLE, "the call raises another error", old, new)
        return None

    def _counted(self, result: LoneResult) -> dict[Part, Value]:
        ignored = {item_of(RESULT, position) for position in self.unused}
        return {part: value for part, value in result.parts().items() if part not in ignored}

    def _in_results(self) -> Iterator[Discrepancy]:
        if self.new.gradient_error is not None and self.old.gradient_error is None and self.old.gradients:
            part, expected = self.old.parts().popitem()
            reason = messages.reason(self.new.gradient_error)
            yield Discrepancy(Weight.CHANGE, "its gradient now raises", show(expected), reason, part, expected)
        old, new = self._counted(self.old), self._counted(self.new)
        for part, expected in old.items():
            if part in new:
                yield from self._in_part(part, _as_tensor(expected), _as_tensor(new[part]))
            else:
                yield Discrepancy(Weight.CHANGE, f"{part.label} is gone", show(expected), "nothing", part, expected)
        for part in new.keys() - old.keys():
            if self.old.gradient_error is None:
                yield Discrepancy(Weight.CHANGE, f"{part.label} is new", "nothing", show(new[part]), part)
        if self.old.is_view != self.new.is_view:
            old_kind, new_kind = ("a view", "a copy") if self.old.is_view else ("a copy", "a view")
            text = f"the result is now {new_kind} of an operand"
            yield Discrepancy(Weight.SUBTLE, text, old_kind, new_kind, _SHARING, self.old.is_view)

    def _in_part(self, part: Part, old: Value, new: Value) -> Iterator[Discrepancy]:
        if old == new:
            return
        if not (isinstance(old, Tensor) and isinstance(new, Tensor)):
            yield Discrepancy(Weight.CHANGE, f"{part.label} differs", show(old), show(new), part, old)
            return
        for difference in Comparison(cuda_as_cpu=True).values(part.label, _form(old), _form(new)):
            weight = Weight.SUBTLE if difference.id in _SUBTLE_ASPECTS else Weight.CHANGE
            yield Discrepancy(weight, difference.message, difference.expected, difference.seen, part, old)
        if old.has_elements and new.has_elements and (old.data, old.values) != (new.data, new.values):
            yield self._in_elements(part, old, new)

    def _in_elements(self, part: Part, old: Tensor, new: Tensor) -> Discrepancy:
        if self.old.drew:
            return Discrepancy(Weight.ARBITRARY, "draws random numbers")
        if self.call.operator in UNINITIALISED:
            return Discrepancy(Weight.ARBITRARY, "gives uninitialised memory")
        if old.carrier.kind in "fc":
            departure = FloatResults(old.array(), new.array(), old.dtype, partial(self._widen, part)).departure()
        else:
            departure = exact_departure(old.array() != new.array())
        if departure is None:
            return Discrepancy(Weight.ROUNDING)
        if part in [item_of(RESULT, position) for position in NOT_UNIQUE.get(self.call.operator, ())]:
            return Discrepancy(Weight.ARBITRARY, "gives one of several right results")
        again = self.old_caller.make(self.call, self.operands, self.old.mutated).parts().get(part)
        if _as_tensor(again) != old:
            return Discrepancy(Weight.ARBITRARY, "gives another result each time, under the old release too")
        return _in_values(part, old, new, departure, Weight.SUBTLE if _is_one_step_apart(old, new) else Weight.CHANGE)

    def _widen(self, part: Part, nudge: int) -> WidePair | None:
        if nudge not in self._widened:
            callers = (self.old_caller, self.new_caller)
            results = [
                caller.make(self.call, self.operands, self.old.mutated, wide=True, nudge=nudge) for caller in callers
            ]
            self._widened[nudge] = [result.parts() for result in results]
        narrow = self.old.parts()[part]
        arrays = []
        for parts in self._widened[nudge]:
            wide = parts.get(part)
            if not isinstance(wide, Tensor) or wide.dtype not in ("float64", "complex128"):
                return None
            if not isinstance(narrow, Tensor) or wide.shape != narrow.shape:
                return None
            arrays.append(wide.array())
        return WidePair(*arrays)
