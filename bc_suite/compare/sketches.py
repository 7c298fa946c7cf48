"""Keeping 6 KB of a request's large result, such that a tolerance can be applied and one wrong element still shows.

A sample of its elements is compared as any tensor is, and measures the drift. All elements go into sums, which may be
off by one element's tolerance and by what that drift adds up to. As in a digest, each term is the asinh of an element,
so that a large one hides no other.
"""

import math
import zlib
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bc_suite.compare import closeness
from bc_suite.compare.closeness import Bounds, Mismatch
from bc_suite.golden.drawing import shuffled
from bc_suite.golden.record import Tolerance
from bc_suite.golden.values import Tensor, TensorSketch

_SAMPLED = 512
_SUMS = 512
# A sketch of fewer elements would save little.
LEAST_ELEMENTS = 4096
# Up to this size, each item of a batch has its own row in the sample, for `min_cosine`.
_MOST_ITEMS = 32
_DEVIATIONS = 8
_MOST_WEIGHT = 2
# The terms for what is not finite, far beyond the sum of any others.
_NAN, _INFINITY = 1e6, 3e6
_SUMMING_ERROR = 1e-13


def _packed(array: NDArray[Any], dtype: str | None = None) -> Tensor:
    return Tensor(dtype or array.dtype.name, list(array.shape), data=array.tobytes())


def _numbers(elements: NDArray[Any]) -> NDArray[np.float64]:
    """A complex number is two."""
    return np.ascontiguousarray(elements).view(elements.real.dtype).astype(np.float64)


def _sample_shape(shape: list[int]) -> list[int]:
    items = shape[0] if len(shape) > 1 and shape[0] <= _MOST_ITEMS else 1
    return [items, math.ceil(_SAMPLED / items)]


def _positions(shape: list[int], peak: int) -> NDArray[np.int64]:
    """One in each of as many equal parts, at no regular step, and the largest element's in its own part."""
    size, count = math.prod(shape), math.prod(_sample_shape(shape))
    starts = np.arange(count + 1) * size // count
    positions: NDArray[np.int64] = starts[:-1] + shuffled(count, 0) * np.diff(starts) // count
    positions[np.searchsorted(starts, peak, side="right") - 1] = peak
    return positions


def _sampled(tensor: Tensor, peak: int) -> Tensor:
    elements = tensor.array()[_positions(tensor.shape, peak)].reshape(_sample_shape(tensor.shape))
    return replace(_packed(elements, tensor.dtype), quantization=tensor.quantization, rounding=tensor.rounding)


def _squashed(numbers: NDArray[np.float64], scale: float) -> NDArray[np.float64]:
    with np.errstate(all="ignore"):
        squashed: NDArray[np.float64] = np.arcsinh(numbers / scale)
    return np.nan_to_num(squashed, copy=False, nan=_NAN, posinf=_INFINITY, neginf=-_INFINITY)


def _in_rows(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """One for each sum."""
    length = math.ceil(numbers.size / _SUMS)
    return np.pad(numbers, (0, -numbers.size % length)).reshape(-1, length)


@lru_cache(maxsize=8)
def _weights(length: int) -> NDArray[np.float64]:
    """From 1 to 2, of both signs, so that it matters where an element is."""
    order = shuffled(length, 0)
    return (1 + order / length) * np.where(order % 2, -1, 1)


def _sums(numbers: NDArray[np.float64], scale: float) -> NDArray[np.float64]:
    rows = _in_rows(_squashed(numbers, scale))
    sums: NDArray[np.float64] = (rows * _weights(rows.shape[1])).sum(axis=1)
    return sums


def typical(elements: NDArray[Any]) -> float:
    """The median magnitude of those that are finite and not zero, or zero."""
    numbers = _numbers(elements)
    magnitudes = np.abs(numbers[np.isfinite(numbers) & (numbers != 0)])
    return float(np.median(magnitudes)) if magnitudes.size else 0.0


def sketched(tensor: Tensor, tops: NDArray[np.intp] | None) -> Tensor:
    """The tensor with a sketch, and no elements. `tops` are its top classes, if it has any."""
    elements = tensor.array()
    peak = int(np.where(np.isfinite(elements), np.abs(elements), 0).argmax())
    scale = float(f"{typical(elements) or 1:.0e}")
    sketch = TensorSketch(
        crc=zlib.crc32(elements.data),
        peak=peak,
        scale=scale,
        sample=_sampled(tensor, peak),
        sums=_packed(_sums(_numbers(elements), scale)),
        tops=None if tops is None or tops.size > _SAMPLED else _packed(tops.astype("int32")),
    )
    return replace(tensor, values=None, data=None, float64=None, rounding=0, sketch=sketch)


class AgainstSketch:
    """A result that was `seen`, with the shape and the dtype of the one that was sketched."""

    def __init__(self, sketch: TensorSketch, seen: Tensor) -> None:
        self._sketch = sketch
        self._seen = seen
        self._elements = seen.array()

    @cached_property
    def is_identical(self) -> bool:
        return zlib.crc32(self._elements.data) == self._sketch.crc

    @cached_property
    def sample(self) -> Tensor:
        return _sampled(self._seen, self._sketch.peak)

    def in_sample(self, needs: Tolerance | None) -> Mismatch:
        """How the samples differ, with the worst value's place in the whole."""
        apart = closeness.distances(self._sketch.sample.array(), self.sample.array())
        worst = int(apart.argmax())
        place = self._place(_positions(self._seen.shape, self._sketch.peak)[worst])
        text = f"of the {apart.size} values that the golden keeps, the worst, at {place}, is off by {apart[worst]:.3g}"
        return Mismatch(text, str(self._sketch.sample.array()[worst]), str(self.sample.array()[worst]), needs)

    def in_sums(self, bounds: Bounds) -> Mismatch | None:
        """For a result that is not identical, and whose sample is acceptable."""
        numbers = np.nan_to_num(_numbers(self._elements), nan=0, posinf=0, neginf=0)
        tolerated = (bounds.atol + bounds.rtol * np.abs(numbers)) / np.hypot(self._sketch.scale, numbers)
        excess = self._beyond_drift - _MOST_WEIGHT * _in_rows(tolerated).max(axis=1)
        if excess.max() <= 0:
            is_exact = bounds == closeness.EXACT and not self._drift
            return Mismatch("its values have another checksum", "the recorded one", "another") if is_exact else None
        worst = int(excess.argmax())
        per_element = numbers.size // self._elements.size
        start = worst * self._row_length // per_element
        end = min((worst + 1) * self._row_length // per_element, self._elements.size) - 1
        how = "is or was NaN or infinite" if self.not_finite else f"is off by {self.hidden_error:.2g} or so"
        text = f"a value from {self._place(start)} to {self._place(end)} {how}, as their sum shows"
        text += f"; {int((excess > 0).sum())} of {excess.size} sums differ"
        return Mismatch(text, f"a sum of {self._sketch.sums.array()[worst]:.8g}", f"{self._sums[worst]:.8g}")

    @property
    def not_finite(self) -> bool:
        return bool(self._beyond_drift.max() > _NAN / 2)

    @property
    def hidden_error(self) -> float:
        """How far off one finite value must be, at least, to account for a sum."""
        finite = self._beyond_drift[self._beyond_drift < _NAN / 2]
        return float(finite.max(initial=0)) * self._sketch.scale / _MOST_WEIGHT

    @property
    def _row_length(self) -> int:
        return math.ceil(self._elements.size * (2 if self._elements.dtype.kind == "c" else 1) / _SUMS)

    @cached_property
    def _sums(self) -> NDArray[np.float64]:
        return _sums(_numbers(self._elements), self._sketch.scale)

    @cached_property
    def _drift(self) -> float:
        """The deviation of a sum, if all elements are off as those of the sample are, in directions of chance."""
        before, after = (_numbers(sample.array()) for sample in (self._sketch.sample, self.sample))
        apart = _squashed(after, self._sketch.scale) - _squashed(before, self._sketch.scale)
        apart[~(np.isfinite(before) & np.isfinite(after))] = 0
        return float(np.sqrt(np.mean(apart**2)) * np.linalg.norm(_weights(self._row_length)))

    @cached_property
    def _beyond_drift(self) -> NDArray[np.float64]:
        recorded = self._sketch.sums.array()
        summing = _SUMMING_ERROR * self._row_length * (1 + np.abs(recorded))
        beyond: NDArray[np.float64] = np.abs(self._sums - recorded) - _DEVIATIONS * self._drift - summing
        return beyond

    def _place(self, position: int) -> str:
        return f"[{', '.join(map(str, np.unravel_index(position, self._seen.shape)))}]"
