"""What "identical outputs" means: comparing two values."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np

from bc_suite.compare import digests
from bc_suite.compare.closeness import EXACT, SINGLE, TOLERANCES, Allowance, Bounds, Mismatch, mismatch
from bc_suite.compare.difference import Difference, Rule
from bc_suite.compare.floats import FloatRules
from bc_suite.compare.identity import is_identical
from bc_suite.compare.sketches import AgainstSketch
from bc_suite.golden.record import Tolerance
from bc_suite.golden.values import (
    Channels,
    Complex,
    Device,
    Dict,
    Float,
    List,
    Object,
    Tensor,
    TensorSketch,
    Tuple,
    Value,
    show,
)

# Integers that stand for real numbers, and so may be compared as vectors.
_QUANTIZED = ("qint8", "quint8", "qint32", "int8", "uint8")
_PROPERTIES = ("dtype", "shape", "layout", "device", "requires_grad", "pinned", "names")


def _differs(aspect: str, path: str, expected: object, seen: object) -> Difference:
    id = f"output-{aspect.replace('_', '-')}"
    return Difference(id, path, f"{path} differs in {aspect}", str(expected)[:300], str(seen)[:300])


def _inputs(positions: list[int] | None) -> str:
    return ", ".join(f"input {position}" for position in positions or ()) or "none"


def _strides(tensor: Tensor) -> list[int]:
    return tensor.strides or [prod(tensor.shape[axis + 1 :]) for axis in range(len(tensor.shape))]


def strides_that_matter(tensor: Tensor) -> list[int]:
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

    With `cuda_as_cpu`, the two are one device. `across_devices`, strides and pinnedness are not compared.
    With `summed`, floats are sums of many terms, as gradients are, and atol grows with a tensor's largest value.
    `applied` gathers each rule that has had to decide.
    """

    tolerance: Tolerance | None = None
    cuda_as_cpu: bool = False
    across_devices: bool = False
    summed: bool = False
    applied: set[Rule] = field(default_factory=set, compare=False)

    @property
    def floats(self) -> FloatRules:
        return FloatRules(self.tolerance, self.across_devices, self.summed)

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

    def _is_of_the_device(self, aspect: str, expected: Any, seen: Any) -> bool:
        """Whether a property differs only because the device does. A copy from a GPU may be pinned."""
        if aspect == "device":
            return self._device(expected) == self._device(seen)
        return aspect == "pinned" and self.across_devices

    def _tensors(self, path: str, expected: Tensor, seen: Tensor) -> Iterator[Difference]:
        if is_identical(expected, seen):
            return
        for aspect in _PROPERTIES:
            left, right = getattr(expected, aspect), getattr(seen, aspect)
            if left != right and not self._is_of_the_device(aspect, left, right):
                yield _differs(aspect, path, left, right)
        # Across devices, a result that is on one and the same was copied there in one run only.
        is_copied_once = self.across_devices and expected.device == seen.device
        if expected.shares != seen.shares and not is_copied_once:
            message = f"{path} differs in which inputs it shares memory with"
            yield Difference("output-aliasing", path, message, _inputs(expected.shares), _inputs(seen.shares))
        yield from _quantization(path, expected, seen)
        if expected.shape != seen.shape:
            return
        strides_count = expected.layout == seen.layout and not self.across_devices
        if strides_count and strides_that_matter(expected) != strides_that_matter(seen):
            yield _differs("strides", path, _strides(expected), _strides(seen))
        # A faulty kernel can leave a tensor at odds with its own shape.
        if (seen.values == [] or seen.data == b"") and 0 not in seen.shape:
            yield Difference("output-values", path, f"{path} has the shape {seen.shape}, but no elements")
        elif seen.digest:
            if not digests.has_checksum(expected, seen.digest.crc):
                yield Difference("output-values", path, f"{path} has the values of another of the call's results")
        elif expected.has_elements and seen.has_elements:
            yield from self._elements(path, expected, seen)
        elif expected.sketch and seen.has_elements and expected.dtype == seen.dtype:
            yield from self._sketched(path, expected.sketch, seen)
        elif expected.digest and seen.has_elements and expected.dtype == seen.dtype:
            how = digests.mismatch(expected, expected.digest, seen)
            if how:
                yield _in_values(path, how)

    def _sketched(self, path: str, sketch: TensorSketch, seen: Tensor) -> Iterator[Difference]:
        against = AgainstSketch(sketch, seen)
        if against.is_identical:
            return
        for difference in self._elements(path, sketch.sample, against.sample):
            yield _in_values(path, against.in_sample(difference.needs), difference.rule)
            return
        usual = TOLERANCES.get(seen.dtype)
        how = against.in_sums(self.floats.bounds(sketch.sample, usual) if usual else EXACT)
        if how:
            yield _in_values(path, how)

    def _elements(self, path: str, expected: Tensor, seen: Tensor) -> Iterator[Difference]:
        usual = max(TOLERANCES.get(expected.dtype, EXACT), TOLERANCES.get(seen.dtype, EXACT))
        if usual == EXACT:
            yield from self._integers(path, expected, seen)
        else:
            yield from self._floats(path, expected, seen, usual)

    def _integers(self, path: str, expected: Tensor, seen: Tensor) -> Iterator[Difference]:
        left, right = expected.array(), seen.array()
        min_cosine = None
        if self.tolerance and expected.dtype in _QUANTIZED:
            min_cosine = self.tolerance.min_cosine
        if min_cosine and expected.quantization:
            # About their zero point, or any two would be alike.
            _, zero_point = expected.quantization
            left, right = left - zero_point, right - zero_point
        how = mismatch(left, right, expected.shape, Allowance(EXACT, min_cosine))
        if how:
            yield _in_values(path, how)

    def _floats(self, path: str, expected: Tensor, seen: Tensor, usual: Bounds) -> Iterator[Difference]:
        decision = self.floats.decide(expected, seen, usual)
        if decision is None:
            return
        self.applied.add(decision.rule)
        if decision.mismatch:
            yield _in_values(path, decision.mismatch, decision.rule)


def _in_values(path: str, how: Mismatch, rule: Rule | None = None) -> Difference:
    return Difference("output-values", path, f"{path}: {how.text}", how.expected, how.seen, needs=how.needs, rule=rule)
