"""Whether two arrays of numbers are close enough, and how far apart they are if not. The arrays are flat."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bc_suite.golden.record import Tolerance

# Arrays are worked through in pieces, so that a large one is never copied whole.
_PIECE = 1 << 20
# A difference beyond this share of the largest value is no drift, so no tolerance is suggested for it.
_MOST_DRIFT = 0.1


class Bounds(NamedTuple):
    rtol: float
    atol: float


# Real float32 models drift by up to 2e-5 between releases.
SINGLE = Bounds(rtol=1e-4, atol=3e-5)
DOUBLE = Bounds(rtol=1e-7, atol=1e-9)
_HALF = Bounds(rtol=2e-3, atol=1e-3)
TOLERANCES = {
    "float64": DOUBLE,
    "complex128": DOUBLE,
    "float32": SINGLE,
    "complex64": SINGLE,
    "float16": _HALF,
    "complex32": _HALF,
    "bfloat16": Bounds(rtol=1.6e-2, atol=1e-2),
}
EXACT = Bounds(rtol=0, atol=0)


@dataclass(frozen=True)
class Allowance:
    """How far off numbers may be. With `min_cosine`, an item of a batch may instead match as a vector."""

    bounds: Bounds
    min_cosine: float | None = None


@dataclass(frozen=True)
class Mismatch:
    """How two arrays differ, and their worst pair of values. `needs` would accept it, if it is only drift."""

    text: str
    expected: str
    seen: str
    needs: Tolerance | None = None


def pieces(size: int) -> Iterator[slice]:
    for start in range(0, size, _PIECE):
        yield slice(start, start + _PIECE)


def largest(array: NDArray[Any]) -> float:
    """The greatest finite magnitude, or zero."""
    greatest = 0.0
    for piece in pieces(array.size):
        magnitudes = np.abs(_in_float64(array[piece]))
        greatest = max(greatest, magnitudes.max(initial=0, where=np.isfinite(magnitudes)))
    return float(greatest)


def distances(expected: NDArray[Any], seen: NDArray[Any]) -> NDArray[np.float64]:
    """How far apart each pair is. NaN is at no distance from NaN, and infinitely far from anything else."""
    with np.errstate(all="ignore"):
        apart: NDArray[np.float64] = np.abs(_in_float64(seen) - _in_float64(expected))
    apart[np.isnan(apart)] = np.inf
    apart[(expected == seen) | (np.isnan(expected) & np.isnan(seen))] = 0
    return apart


def beyond(expected: NDArray[Any], seen: NDArray[Any], bounds: Bounds) -> NDArray[np.bool_]:
    """Which values are outside the bounds. Integers and booleans are exact."""
    wrong: NDArray[np.bool_] = expected != seen
    if not _are_floats(expected, seen):
        return wrong
    for piece in pieces(wrong.size):
        if bounds == EXACT:
            wrong[piece] &= ~(np.isnan(expected[piece]) & np.isnan(seen[piece]))
        elif wrong[piece].any():
            left, right = _in_float64(expected[piece]), _in_float64(seen[piece])
            with np.errstate(all="ignore"):
                wrong[piece] &= ~np.isclose(right, left, bounds.rtol, bounds.atol, equal_nan=True)
    return wrong


def mismatch(expected: NDArray[Any], seen: NDArray[Any], shape: list[int], allowed: Allowance) -> Mismatch | None:
    wrong = beyond(expected, seen, allowed.bounds)
    if not wrong.any():
        return None
    items = 1
    if allowed.min_cosine and wrong.size > 1:
        items = shape[0] if len(shape) > 1 else 1
        alike = _alike(expected.reshape(items, -1), seen.reshape(items, -1), allowed.min_cosine)
        wrong.reshape(items, -1)[alike] = False
        if not wrong.any():
            return None
    worst = worst_of(expected, seen, wrong)
    text = counted(wrong, worst, shape)
    item = worst.at // (wrong.size // items)
    (cosine,), (ratio,) = _cosines(expected.reshape(items, -1)[item, None], seen.reshape(items, -1)[item, None])
    if wrong.size > 1 and np.isfinite(cosine):
        text += f"; cosine similarity {cosine:.6f}"
        if allowed.min_cosine:
            text += f" and length ratio {ratio:.3g} in that item"
    needs = None
    if _are_floats(expected, seen) and worst.distance < _MOST_DRIFT * largest(expected):
        needs = _accepting(expected, seen, wrong, allowed.bounds.rtol)
    return Mismatch(text, str(expected[worst.at]), str(seen[worst.at]), needs)


class Worst(NamedTuple):
    """The value that is furthest off."""

    at: int
    distance: float


def worst_of(expected: NDArray[Any], seen: NDArray[Any], wrong: NDArray[np.bool_]) -> Worst:
    worst = Worst(0, -1)
    for piece in pieces(wrong.size):
        apart = np.where(wrong[piece], distances(expected[piece], seen[piece]), -1)
        if apart.max() > worst.distance:
            worst = Worst(piece.start + int(apart.argmax()), float(apart.max()))
    return worst


def counted(wrong: NDArray[np.bool_], worst: Worst, shape: list[int]) -> str:
    place = ""
    if shape:
        indices = np.unravel_index(worst.at, shape)
        place = f" at [{', '.join(map(str, indices))}]"
    return f"{int(wrong.sum()):,} of {wrong.size:,} values differ; the worst{place} is off by {worst.distance:.3g}"


def _are_floats(expected: NDArray[Any], seen: NDArray[Any]) -> bool:
    return expected.dtype.kind in "fc" or seen.dtype.kind in "fc"


def _in_float64(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(np.result_type(array, np.float64), copy=False)


def _row_products(left: NDArray[Any], right: NDArray[Any]) -> NDArray[Any]:
    products: NDArray[Any] = np.einsum("ij,ij->i", left.conj(), right, dtype=np.result_type(left, right, np.float64))
    return products.real


def _cosines(left: NDArray[Any], right: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each row, the cosine similarity and the ratio of the lengths."""
    with np.errstate(all="ignore"):
        left_lengths = np.sqrt(_row_products(left, left))
        right_lengths = np.sqrt(_row_products(right, right))
        return _row_products(left, right) / (left_lengths * right_lengths), right_lengths / left_lengths


def _alike(left: NDArray[Any], right: NDArray[Any], min_cosine: float) -> NDArray[np.bool_]:
    """Which rows match as vectors. A cosine can't see a wrong scale, so lengths may be off by as much as directions."""
    cosines, ratios = _cosines(left, right)
    alike: NDArray[np.bool_] = (cosines >= min_cosine) & (np.abs(ratios - 1) <= math.sqrt(2 - 2 * min_cosine))
    return alike


def _accepting(expected: NDArray[Any], seen: NDArray[Any], wrong: NDArray[np.bool_], rtol: float) -> Tolerance:
    """The least tolerance with that rtol, to two digits, under which the wrong values would match."""
    atol = sys.float_info.min
    for piece in pieces(wrong.size):
        left, right = expected[piece][wrong[piece]], seen[piece][wrong[piece]]
        excess = distances(left, right) - rtol * np.abs(_in_float64(left))
        atol = excess.max(initial=atol)
    step = 10.0 ** (math.floor(math.log10(atol)) - 1)
    rounded_up = (math.floor(atol / step) + 1) * step
    return Tolerance(rtol=rtol, atol=float(f"{rounded_up:.2g}"))
