"""Telling rounding from change in another implementation of a model, which can't be run in float64.

The tolerance lets a changed weight through where it moves the outputs little. So a result must be about as near the
recorded float64 one as the recorded float32 one was. Other kernels may round far worse, as in a long sum or near the
foot of a sigmoid, and that much more is allowed as they can be seen to.
"""

from collections import defaultdict
from dataclasses import dataclass
from math import prod
from statistics import median

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bc_suite.compare import closeness
from bc_suite.compare.closeness import Bounds, Mismatch, distances
from bc_suite.compare.floats import Decision, FloatRules
from bc_suite.compare.outputs import Comparison
from bc_suite.compare.rounding import Rounding
from bc_suite.golden.record import Golden
from bc_suite.golden.values import Tensor, tensors_in

_EPSILON = float(np.finfo(np.float32).eps)
_ROUNDINGS = 10
_LUCK = 10
_FEW = 8
# Kernels approximate functions such as the sigmoid to about this much, however small the result.
_APPROXIMATION = 2 * _EPSILON


@dataclass(frozen=True)
class OtherKernelRules(FloatRules):
    """Here, the `float64` of a tensor that was seen is an estimate of that result without its own rounding."""

    def decide(self, expected: Tensor, seen: Tensor, usual: Bounds) -> Decision | None:
        by_tolerance = super().decide(expected, replace(seen, float64=None), usual)
        recorded = Rounding.of(expected) if self.heeds_float64 else None
        if by_tolerance is None or recorded is None:
            return by_tolerance
        result = seen.array()
        errors = distances(recorded.in_float64, result)
        tolerated = ~closeness.beyond(recorded.in_float32, result, self.bounds(expected, usual))
        excessive = _unexplained(recorded, errors, tolerated) & (errors > _ROUNDINGS * expected.rounding)
        if not excessive.any() or _is_its_own_rounding(recorded, seen, usual):
            return Decision("float64", None)
        if by_tolerance.mismatch or errors.max() <= _APPROXIMATION:
            return by_tolerance
        return Decision("float64", _beyond_rounding(recorded, seen, excessive))


class OtherKernels(Comparison):
    """The comparison for a model's replacement."""

    @property
    def floats(self) -> FloatRules:
        return OtherKernelRules(self.tolerance, self.across_devices, self.summed)


def with_typical_rounding(golden: Golden) -> Golden:
    """Each result of a few values gets the median `rounding` of its like in all calls.

    Among hundreds of single scores, one is sure to lie near zero and to have been rounded very little.
    """
    alike: dict[tuple[str, int], list[Tensor]] = defaultdict(list)
    for call in golden.calls:
        for result in filter(None, call.results + call.no_grad_results):
            for place, tensor in enumerate(tensors_in(result.output)):
                if prod(tensor.shape) < _FEW:
                    alike[call.method, place].append(tensor)
    typical: dict[int, float] = {}
    for tensors in alike.values():
        measured = [recorded.most for recorded in map(Rounding.of, tensors) if recorded]
        if measured:
            typical |= dict.fromkeys(map(id, tensors), median(measured))

    def marked(tensor: Tensor) -> Tensor:
        return replace(tensor, rounding=max(tensor.rounding, typical.get(id(tensor), 0)))

    examples = []
    for example in golden.examples:
        examples.append(replace(example, calls=[call.with_results(marked) for call in example.calls]))
    return replace(golden, examples=examples)


def _unexplained(rounded: Rounding, errors: NDArray[np.float64], tolerated: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Among a few values the rounding may be small by luck. The fewer, the more is allowed: for one, tenfold."""
    allowed = _ROUNDINGS * max(rounded.most, _EPSILON * rounded.size)
    luck = _LUCK ** (1 / np.unique(rounded.in_float32).size) if errors.max() > allowed else 1
    return rounded.unexplained(errors, tolerated) | (errors > luck * allowed)


def _is_its_own_rounding(recorded: Rounding, seen: Tensor, usual: Bounds) -> bool:
    """Only within the tolerance: what looks like more rounding than that may be a step in the model's function."""
    own = Rounding.of(seen)
    if own is None or closeness.beyond(recorded.in_float32, own.in_float32, usual).any():
        return False
    with np.errstate(all="ignore"):
        own_errors = np.nan_to_num(own.in_float32 - own.in_float64, posinf=0, neginf=0)
    as_rounded = Rounding(recorded.in_float64 + own_errors, recorded.in_float64)
    errors = distances(recorded.in_float64, own.in_float32)
    return not _unexplained(as_rounded, errors, np.ones(errors.size, dtype=bool)).any()


def _beyond_rounding(recorded: Rounding, seen: Tensor, excessive: NDArray[np.bool_]) -> Mismatch:
    result = seen.array()
    worst = closeness.worst_of(recorded.in_float32, result, excessive)
    text = closeness.counted(excessive, worst, seen.shape)
    text += f"; the recorded rounding was {recorded.most:.3g} at most, so this is small but is not rounding"
    return Mismatch(text, str(recorded.in_float32[worst.at]), str(result[worst.at]))
