"""How far each part of one result is from the recorded one, whether or not that is allowed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bc_suite.compare import closeness
from bc_suite.compare.sketches import AgainstSketch
from bc_suite.golden.values import Dict, Float, List, Object, Tensor, TensorSketch, Tuple, Value, show

# How near to 1 the length of an embedding is, once it has been normalised in float32 or float16.
_UNIT_LENGTH = 1e-3


@dataclass(frozen=True)
class Deviation:
    """One tensor's or number's. `error` is the most by which a finite value is off, and `magnitude` the largest one.

    With `not_finite`, NaN or an infinity came or went. If it can be `rows` of scores for so many `classes`, the highest
    is another in `tops_changed` of them.
    """

    error: float
    magnitude: float
    not_finite: bool = False
    classes: int = 0
    rows: int = 0
    tops_changed: int = 0
    is_estimate: bool = False

    def gravity(self) -> tuple[bool, int, float]:
        return self.not_finite, self.tops_changed, self.error


def deviations(path: str, expected: Value, seen: Value) -> Iterator[tuple[str, Deviation]]:
    """Each with its path, as a difference spells it. Parts that have another shape or structure are left out."""
    match expected, seen:
        case Tensor(), Tensor() if _are_comparable(expected, seen):
            yield path, _of_tensors(expected, seen)
        case (List(left), List(right)) | (Tuple(left), Tuple(right)) | (Object(_, left), Object(_, right)):
            for index, pair in enumerate(zip(left, right, strict=False)):
                yield from deviations(f"{path}[{index}]", *pair)
        case Dict(left_pairs), Dict(right_pairs):
            by_key = {show(key): item for key, item in right_pairs}
            for key, item in left_pairs:
                yield from deviations(f"{path}[{show(key)}]", item, by_key.get(show(key)))
        case (float() | int() | Float(), float() | int() | Float()):
            yield path, _of_arrays(_number(expected), _number(seen))


def _are_comparable(expected: Tensor, seen: Tensor) -> bool:
    is_empty = seen.values == [] or seen.data == b""
    is_kept = expected.has_elements or (expected.sketch is not None and expected.dtype == seen.dtype)
    return expected.shape == seen.shape and is_kept and seen.has_elements and not is_empty


def _number(value: float | Float) -> NDArray[np.float64]:
    return np.array([value.value if isinstance(value, Float) else value], np.float64)


def _of_tensors(expected: Tensor, seen: Tensor) -> Deviation:
    if expected.sketch:
        deviation = _of_sketch(expected.sketch, seen)
        tops = expected.sketch.tops.array() if expected.sketch.tops else None
    else:
        deviation = _of_arrays(_meant(expected), _meant(seen))
        tops = top_classes(expected)
    if tops is None:
        return deviation
    rows = seen.array().reshape(tops.size, -1)
    changed = int((rows.argmax(axis=1) != tops).sum())
    return replace(deviation, classes=rows.shape[1], rows=tops.size, tops_changed=changed)


def _of_sketch(sketch: TensorSketch, seen: Tensor) -> Deviation:
    against = AgainstSketch(sketch, seen)
    sampled = _of_arrays(_meant(sketch.sample), _meant(against.sample))
    if against.is_identical:
        return sampled
    step = float(seen.quantization[0]) if seen.quantization else 1
    error = max(sampled.error, against.hidden_error * step)
    return Deviation(error, sampled.magnitude, sampled.not_finite or against.not_finite, is_estimate=True)


def _of_arrays(expected: NDArray[Any], seen: NDArray[Any]) -> Deviation:
    error, not_finite = 0.0, False
    for piece in closeness.pieces(expected.size):
        apart = closeness.distances(expected[piece], seen[piece])
        error = max(error, closeness.largest(apart))
        not_finite |= bool(np.isinf(apart).any())
    return Deviation(error, closeness.largest(expected), not_finite)


def _meant(tensor: Tensor) -> NDArray[Any]:
    """A quantized tensor's integers stand for other numbers."""
    if tensor.quantization is None:
        return tensor.array()
    scale, zero_point = tensor.quantization
    numbers: NDArray[np.float64] = (tensor.array() - zero_point) * float(scale)
    return numbers


def top_classes(tensor: Tensor) -> NDArray[np.intp] | None:
    """The place of each row's highest value. None unless it can be a row of class scores, or a batch of them."""
    shape = list(tensor.shape)
    while len(shape) > 2 and shape[-1] == 1:  # As pooling leaves them.
        shape.pop()
    is_real = tensor.carrier.kind == "f" or tensor.quantization is not None
    if not is_real or len(shape) not in (1, 2) or shape[-1] < 2 or 0 in shape:
        return None
    rows = _meant(tensor).reshape(-1, shape[-1])
    with np.errstate(all="ignore"):
        has_unit_length = np.abs(np.linalg.norm(rows.astype(np.float64), axis=1) - 1) < _UNIT_LENGTH
    # A normalised embedding. Probabilities that are sure of one class have that length too, but none is negative.
    if has_unit_length.all() and (rows < 0).any():
        return None
    tops: NDArray[np.intp] = rows.argmax(axis=1)
    return tops
