"""What "identical outputs" means: comparing two values."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from bc_suite.compare import rounding, small
from bc_suite.compare.closeness import EXACT, SINGLE, TOLERANCES, Allowance, Bounds, Mismatch, beyond, largest, mismatch
from bc_suite.compare.difference import Difference, Rule
from bc_suite.compare.rounding import Rounding
from bc_suite.golden.record import Tolerance
from bc_suite.golden.values import Channels, Complex, Device, Dict, Float, List, Object, Tensor, Tuple, Value, show

# TF32 keeps 10 bits of each factor, and a network's layers add their errors up.
_TF32_DRIFT = 5e-3
# Integers that stand for real numbers, and so may be compared as vectors.
_QUANTIZED = ("qint8", "quint8", "qint32", "int8", "uint8")
_PROPERTIES = ("dtype", "shape", "layout", "device", "requires_grad", "pinned", "names")


def _differs(aspect: str, path: str, expected: object, seen: object) -> Difference:
    id = f"output-{aspect.replace('_', '-')}"
    return Difference(id, path, f"{path} differs in {aspect}", str(expected)[:300], str(seen)[:300])


def _strides(tensor: Tensor) -> list[int]:
    return tensor.strides or [prod(tensor.shape[axis + 1 :]) for axis in range(len(tensor.shape))]


def _strides_that_matter(tensor: Tensor) -> list[int]:
    return [step for size, step in zip(tensor.shape, _strides(tensor), strict=True) if size > 1]


def _as_tensor(number: Value) -> Tensor:
    match number:
        case Complex(real, imag):
            return Tensor("complex128", [], values=[real, imag])
        case Float(text):
            return Tensor("float64", [], values=[text])
        case float():
            return Tensor("float64", [], values=[number])
    raise TypeError(f"{number} is no float")


def _scheme(tensor: Tensor) -> Channels | None:
    if tensor.quantization:
        scale, zero_point = tensor.quantization
        return Channels(-1, [scale], [zero_point])
    return tensor.channels


def _quantization(path: str, expected: Tensor, seen: Tensor) -> Iterator[Difference]:
    left, right = _scheme(expected), _scheme(seen)
    if left is None and right and expected.dtype == seen.dtype and seen.channels:
        message = f"the scales of {path} were not compared: its golden is older than their recording"
        yield Difference("scales-not-compared", path, message)
    if left is None or right is None:
        return
    same_axis = (left.axis, len(left.scales)) == (right.axis, len(right.scales))
    before = np.array([*left.scales, *left.zero_points], dtype=float)
    after = np.array([*right.scales, *right.zero_points], dtype=float)
    if not same_axis or not np.allclose(before, after, atol=0, equal_nan=True):
        yield _differs("quantization", path, expected.quantization or left, seen.quantization or right)


@dataclass(frozen=True)
class Comparison:
    """The rules by which two values are the same.

    With `cuda_as_cpu`, the two are one device. `across_devices` allows for what differs between their kernels.
    With `summed`, floats are sums of many terms, as gradients are, and atol grows with a tensor's largest value.
    `applied` gathers each rule that has had to decide.
    """

    tolerance: Tolerance | None = None
    cuda_as_cpu: bool = False
    across_devices: bool = False
    summed: bool = False
    applied: set[Rule] = field(default_factory=set, compare=False)

    @property
    def heeds_float64(self) -> bool:
        """A stated tolerance is final, and TF32 is no rounding of float32."""
        return self.tolerance is None and not self.across_devices

    def values(self, path: str, expected: Value, seen: Value) -> Iterator[Difference]:
        match expected, seen:
            case Tensor(), Tensor():
                yield from self._tensors(path, expected, seen)
            case (List(left), List(right)) | (Tuple(left), Tuple(right)) if len(left) == len(right):
                for index, pair in enumerate(zip(left, right, strict=True)):
                    yield from self.values(f"{path}[{index}]", *pair)
            case Object(name, left), Object(other, right) if name == other and len(left) == len(right):
                yield from self.values(path, List(left), List(right))
            case Dict(), Dict():
                yield from self._dicts(path, expected, seen)
            case Device(name), Device(other):
                if self._device(name) != self._device(other):
                    yield _differs("device", path, name, other)
            case (float() | Float(), float() | Float()) | (Complex(), Complex()):
                # A Python float is often a float32 result, so it is allowed that type's drift.
                yield from self._floats(path, _as_tensor(expected), _as_tensor(seen), SINGLE)
            case _ if type(expected) is not type(seen) or isinstance(expected, List | Tuple | Object):
                yield _differs("structure", path, show(expected), show(seen))
            case _ if expected != seen:
                yield _differs("values", path, show(expected), show(seen))

    def _bounds(self, expected: NDArray[Any], usual: Bounds, *, is_noise: bool = False) -> Bounds:
        stated = self.tolerance or Tolerance()
        rtol = usual.rtol if stated.rtol is None else stated.rtol
        if stated.atol is not None:
            atol = stated.atol
        elif is_noise:
            atol = usual.atol
        else:
            atol = small.atol_for(expected, usual)
        # Sums of many terms err by a share of the largest value, and not of each element's own size.
        if self.across_devices and usual == SINGLE:
            atol = max(atol, _TF32_DRIFT * largest(expected))
        elif self.summed:
            atol = max(atol, min(atol, usual.atol) * largest(expected))
        return Bounds(rtol, atol)

    def _dicts(self, path: str, expected: Dict, seen: Dict) -> Iterator[Difference]:
        # Order is not compared: before 1.3 a TorchScript dict had none.
        left = {show(key): item for key, item in expected.items}
        right = {show(key): item for key, item in seen.items}
        if left.keys() != right.keys():
            yield _differs("structure", path, f"keys {', '.join(left)}", f"keys {', '.join(right)}")
        for key in left:
            if key in right:
                yield from self.values(f"{path}[{key}]", left[key], right[key])

    def _device(self, name: str) -> str:
        return "cpu" if self.cuda_as_cpu and name.startswith("cuda") else name

    def _tensors(self, path: str, expected: Tensor, seen: Tensor) -> Iterator[Difference]:
        if expected == seen or _same_in_float32(expected, seen):
            return
        for aspect in _PROPERTIES:
            left, right = getattr(expected, aspect), getattr(seen, aspect)
            if left != right and (aspect != "device" or self._device(left) != self._device(right)):
                yield _differs(aspect, path, left, right)
        yield from _quantization(path, expected, seen)
        if expected.shape != seen.shape:
            return
        strides_count = expected.layout == seen.layout and not self.across_devices
        if strides_count and _strides_that_matter(expected) != _strides_that_matter(seen):
            yield _differs("strides", path, _strides(expected), _strides(seen))
        if expected.has_elements and seen.has_elements:
            yield from self._elements(path, expected, seen)

    def _elements(self, path: str, expected: Tensor, seen: Tensor) -> Iterator[Difference]:
        usual = max(TOLERANCES.get(expected.dtype, EXACT), TOLERANCES.get(seen.dtype, EXACT))
        if usual == EXACT:
            yield from self._integers(path, expected, seen)
        else:
            yield from self._floats(path, expected, seen, usual)

    def _min_cosine(self, expected: Tensor) -> float | None:
        return self.tolerance.min_cosine if self.tolerance and prod(expected.shape) > 1 else None

    def _integers(self, path: str, expected: Tensor, seen: Tensor) -> Iterator[Difference]:
        left, right = expected.array(), seen.array()
        min_cosine = self._min_cosine(expected) if expected.dtype in _QUANTIZED else None
        if min_cosine and expected.quantization:
            # About their zero point, or any two would be alike.
            _, zero_point = expected.quantization
            left, right = left - zero_point, right - zero_point
        how = mismatch(left, right, expected.shape, Allowance(EXACT, min_cosine))
        if how:
            yield _in_values(path, how)

    def _floats(self, path: str, expected: Tensor, seen: Tensor, usual: Bounds) -> Iterator[Difference]:
        left, right = expected.array(), seen.array()
        if not beyond(left, right, EXACT).any():
            return
        recorded = Rounding.of(expected) if self.heeds_float64 else None
        replayed = Rounding.of(seen) if self.heeds_float64 else None
        bounds = self._bounds(left, usual, is_noise=rounding.is_noise(left, recorded, replayed))
        rule: Rule
        if recorded and replayed:
            rule = "float64"
            how = rounding.mismatch(recorded, replayed, expected.shape, bounds)
        else:
            rule = self._rule_of(bounds, usual)
            how = mismatch(left, right, expected.shape, Allowance(bounds, self._min_cosine(expected)))
            # The lite interpreter, for one, can't be widened, but the rounding that was recorded is known.
            if how and recorded and rounding.explains(recorded, right, bounds):
                rule, how = "float64", None
        self.applied.add(rule)
        if how:
            yield _in_values(path, how, rule, _said(rule, bounds))

    def _rule_of(self, bounds: Bounds, usual: Bounds) -> Rule:
        if self.tolerance:
            return "stated-tolerance"
        return "scaled-tolerance" if bounds.atol < usual.atol else "tolerance"


def _same_in_float32(expected: Tensor, seen: Tensor) -> bool:
    """The usual case, settled without NumPy. A golden spells each value with fewer digits than a worker does."""
    if expected.dtype != "float32" or expected.values is None or seen.values is None:
        return False
    try:
        same = array("f", expected.values) == array("f", seen.values)  # type: ignore[type-var]
    except TypeError:  # NaN and the infinities are text.
        return False
    return same and structs.replace(expected, values=seen.values) == seen


def _said(rule: Rule, bounds: Bounds) -> str:
    """The end of a message. A run in float64 speaks for itself."""
    if rule == "float64":
        return ""
    which = {
        "tolerance": "the usual tolerance",
        "scaled-tolerance": "a small output's tolerance",
        "stated-tolerance": "the stated tolerance",
    }
    return f"; beyond {which[rule]}, rtol {bounds.rtol:g} and atol {bounds.atol:.3g}"


def _in_values(path: str, how: Mismatch, rule: Rule | None = None, ending: str = "") -> Difference:
    message = f"{path}: {how.text}{ending}"
    return Difference("output-values", path, message, how.expected, how.seen, needs=how.needs, rule=rule)
