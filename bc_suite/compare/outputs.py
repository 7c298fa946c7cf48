"""What "identical outputs" means: comparing two values."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bc_suite.compare.difference import Difference
from bc_suite.golden.record import Tolerance
from bc_suite.golden.values import Channels, Complex, Device, Dict, Float, List, Object, Tensor, Tuple, Value, show


class Bounds(NamedTuple):
    rtol: float
    atol: float


# Real float32 models drift by up to 2e-5 between releases.
_SINGLE = Bounds(rtol=1e-4, atol=3e-5)
_DOUBLE = Bounds(rtol=1e-7, atol=1e-9)
_HALF = Bounds(rtol=2e-3, atol=1e-3)
TOLERANCES = {
    "float64": _DOUBLE, "complex128": _DOUBLE, "float32": _SINGLE, "complex64": _SINGLE, "float16": _HALF,
    "complex32": _HALF, "bfloat16": Bounds(rtol=1.6e-2, atol=1e-2),
}  # fmt: skip
_EXACT = Bounds(rtol=0, atol=0)
_PROPERTIES = ("dtype", "shape", "layout", "device", "requires_grad", "pinned", "names")


def _differs(aspect: str, path: str, expected: object, seen: object) -> Difference:
    id = f"output-{aspect.replace('_', '-')}"
    return Difference(id, path, f"{path} differs in {aspect}", str(expected)[:300], str(seen)[:300])


def _strides(tensor: Tensor) -> list[int]:
    return tensor.strides or [prod(tensor.shape[axis + 1 :]) for axis in range(len(tensor.shape))]


def _strides_that_matter(tensor: Tensor) -> list[int]:
    return [step for size, step in zip(tensor.shape, _strides(tensor), strict=True) if size > 1]


def _number(value: Value) -> complex | None:
    match value:
        case float():
            return value
        case Float(text):
            return float(text)
        case Complex(real, imag):
            return complex(float(real), float(imag))
    return None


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
    numbers = [np.array([*each.scales, *each.zero_points], dtype=float) for each in (left, right)]
    if not same_axis or not np.allclose(numbers[0], numbers[1], atol=0, equal_nan=True):
        yield _differs("quantization", path, expected.quantization or left, seen.quantization or right)


@dataclass(frozen=True)
class Comparison:
    """`cuda_as_cpu` is for a reader without a GPU, which maps CUDA tensors to the CPU."""

    tolerance: Tolerance | None = None
    cuda_as_cpu: bool = False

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
                pair_of_arrays = np.array([_number(expected)]), np.array([_number(seen)])
                yield from _elements(path, *pair_of_arrays, [], self._bounds(_SINGLE))
            case _ if type(expected) is not type(seen) or isinstance(expected, List | Tuple | Object):
                yield _differs("structure", path, show(expected), show(seen))
            case _ if expected != seen:
                yield _differs("values", path, show(expected), show(seen))

    def _bounds(self, usual: Bounds) -> Bounds:
        given = self.tolerance or Tolerance()
        return Bounds(
            usual.rtol if given.rtol is None else given.rtol, usual.atol if given.atol is None else given.atol
        )

    def _dicts(self, path: str, expected: Dict, seen: Dict) -> Iterator[Difference]:
        # Order is not compared: before 1.3 a TorchScript dict had none.
        left, right = ({show(key): item for key, item in each.items} for each in (expected, seen))
        if left.keys() != right.keys():
            yield _differs("structure", path, f"keys {', '.join(left)}", f"keys {', '.join(right)}")
        for key in (key for key in left if key in right):
            yield from self.values(f"{path}[{key}]", left[key], right[key])

    def _device(self, name: str) -> str:
        return "cpu" if self.cuda_as_cpu and name.startswith("cuda") else name

    def _tensors(self, path: str, expected: Tensor, seen: Tensor) -> Iterator[Difference]:
        if expected == seen:
            return
        for aspect in _PROPERTIES:
            left, right = getattr(expected, aspect), getattr(seen, aspect)
            if left != right and (aspect != "device" or self._device(left) != self._device(right)):
                yield _differs(aspect, path, left, right)
        yield from _quantization(path, expected, seen)
        if expected.shape != seen.shape:
            return
        if expected.layout == seen.layout and _strides_that_matter(expected) != _strides_that_matter(seen):
            yield _differs("strides", path, _strides(expected), _strides(seen))
        if expected.has_elements and seen.has_elements:
            known = [TOLERANCES[each.dtype] for each in (expected, seen) if each.dtype in TOLERANCES]
            tolerance = self._bounds(max(known, default=_EXACT))
            yield from _elements(path, expected.array(), seen.array(), expected.shape, tolerance)


def _elements(
    path: str, expected: NDArray[Any], seen: NDArray[Any], shape: list[int], tolerance: Bounds
) -> Iterator[Difference]:
    kinds = expected.dtype.kind + seen.dtype.kind
    wrong = expected != seen
    if not wrong.any():
        return
    left, right = (each.astype(np.complex128 if "c" in kinds else np.float64) for each in (expected, seen))
    with np.errstate(all="ignore"):
        if "f" in kinds or "c" in kinds:
            wrong &= ~np.isclose(right, left, tolerance.rtol, tolerance.atol, equal_nan=True)
        if not wrong.any():
            return
        distance = np.where(wrong, np.nan_to_num(np.abs(right - left), nan=np.inf, posinf=np.inf), -1)
    worst = int(distance.argmax())
    at = f" at [{', '.join(map(str, np.unravel_index(worst, shape)))}]" if shape else ""
    message = (
        f"{path}: {int(wrong.sum()):,} of {wrong.size:,} values differ; the worst{at} is off by {distance[worst]:.3g}"
    )
    yield Difference("output-values", path, message, expected=str(expected[worst]), seen=str(seen[worst]))
