"""Whether two arrays of numbers are close enough, and how far apart they are if not."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Bounds(NamedTuple):
    rtol: float
    atol: float


# Real float32 models drift by up to 2e-5 between releases.
SINGLE = Bounds(rtol=1e-4, atol=3e-5)
_DOUBLE = Bounds(rtol=1e-7, atol=1e-9)
_HALF = Bounds(rtol=2e-3, atol=1e-3)
TOLERANCES = {
    "float64": _DOUBLE,
    "complex128": _DOUBLE,
    "float32": SINGLE,
    "complex64": SINGLE,
    "float16": _HALF,
    "complex32": _HALF,
    "bfloat16": Bounds(rtol=1.6e-2, atol=1e-2),
}
EXACT = Bounds(rtol=0, atol=0)


@dataclass(frozen=True)
class Allowance:
    """How far off numbers may be.

    `of_largest` is a further atol, as a share of the largest expected magnitude: sums of many terms err by that, and
    not by each element's own size. With `min_cosine`, an item of a batch may instead match as a vector.
    """

    bounds: Bounds
    of_largest: float = 0
    min_cosine: float | None = None


@dataclass(frozen=True)
class Mismatch:
    """`needs` are bounds that would accept it, if any would."""

    text: str
    expected: str
    seen: str
    needs: Bounds | None


def _cosines(left: NDArray[Any], right: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each row, the cosine similarity and the ratio of the lengths."""
    lengths = np.linalg.norm(left, axis=1), np.linalg.norm(right, axis=1)
    return (left.conj() * right).sum(axis=1).real / (lengths[0] * lengths[1]), lengths[1] / lengths[0]


def _rounded_up(number: float) -> float:
    """To two digits."""
    step = 10.0 ** (math.floor(math.log10(number)) - 1)
    return float(f"{(math.floor(number / step) + 1) * step:.2g}")


def mismatch(expected: NDArray[Any], seen: NDArray[Any], shape: list[int], allowed: Allowance) -> Mismatch | None:
    """The arrays are flat. Integers and booleans are exact, unless a cosine is allowed."""
    wrong = expected != seen
    if not wrong.any():
        return None
    kinds = expected.dtype.kind + seen.dtype.kind
    is_inexact = "f" in kinds or "c" in kinds
    left, right = (each.astype(np.complex128 if "c" in kinds else np.float64) for each in (expected, seen))
    rtol, atol = allowed.bounds
    with np.errstate(all="ignore"):
        if is_inexact:
            largest = np.abs(left[np.isfinite(left)]).max(initial=0) if allowed.of_largest else 0
            wrong &= ~np.isclose(right, left, rtol, max(atol, allowed.of_largest * largest), equal_nan=True)
        items = shape[0] if len(shape) > 1 and allowed.min_cosine else 1
        if allowed.min_cosine:
            cosines, ratios = _cosines(left.reshape(items, -1), right.reshape(items, -1))
            # A cosine can't see a wrong scale, so the length may be off by no more than the direction is.
            alike = (cosines >= allowed.min_cosine) & (np.abs(ratios - 1) <= math.sqrt(2 - 2 * allowed.min_cosine))
            wrong &= ~np.repeat(alike, wrong.size // items)
        if not wrong.any():
            return None
        distance = np.where(wrong, np.nan_to_num(np.abs(right - left), nan=np.inf, posinf=np.inf), -1)
        worst = int(distance.argmax())
        item = slice(start := worst - worst % (wrong.size // items), start + wrong.size // items)
        (cosine,), (ratio,) = _cosines(left[None, item], right[None, item])
        needs = None
        if is_inexact and np.isfinite(distance[worst]):
            needs = Bounds(rtol, _rounded_up(float((distance - rtol * np.abs(left))[wrong].max())))
    at = f" at [{', '.join(map(str, np.unravel_index(worst, shape)))}]" if shape else ""
    text = f"{int(wrong.sum()):,} of {wrong.size:,} values differ; the worst{at} is off by {distance[worst]:.3g}"
    if wrong.size > 1 and np.isfinite(cosine):
        text += f"; cosine similarity {cosine:.6f}"
        if allowed.min_cosine:
            text += f" and length ratio {ratio:.3g} in that item"
    return Mismatch(text, str(expected[worst]), str(seen[worst]), needs)
