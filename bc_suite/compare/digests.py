"""Keeping a few sums of a result in place of its elements, such that one wrong element still shows.

Each element is divided by a typical magnitude and put through asinh, so that an error counts by its share of a large
element and a large element hides no other. Weights that follow no pattern make it matter where each element is.
"""

import math
import zlib

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bc_suite.compare.closeness import EXACT, TOLERANCES, Mismatch
from bc_suite.golden.drawing import shuffled
from bc_suite.golden.values import STRETCH, Digest, Tensor

# Beyond the asinh of any float.
NAN, INFINITY = 1000.0, 2000.0
_LEAST_SHARE = 1e-3


def _numbers(tensor: Tensor) -> NDArray[np.float64]:
    elements = tensor.array()
    with np.errstate(invalid="ignore"):  # A signalling NaN.
        return elements.view(elements.real.dtype).astype(np.float64)


def _checksum(tensor: Tensor) -> int:
    return zlib.crc32(tensor.array().tobytes() if tensor.data is None else tensor.data)


def _typical(numbers: NDArray[np.float64]) -> float:
    magnitudes = np.abs(numbers[np.isfinite(numbers) & (numbers != 0)])
    if not magnitudes.size:
        return 1.0
    # What is left where larger terms cancel is mostly rounding, however many of the elements are so small.
    least = _LEAST_SHARE * min(magnitudes.max(), 1)
    return float(f"{max(np.quantile(magnitudes, 0.5, method='lower'), least):.0e}")


def _weights() -> NDArray[np.float64]:
    """From 1 to 2, of both signs."""
    order = shuffled(STRETCH, 0)
    return (1 + order / STRETCH) * np.where(order % 2, -1, 1)


def _terms(numbers: NDArray[np.float64], scale: float) -> NDArray[np.float64]:
    """A row for each sum."""
    padded = np.zeros(math.ceil(numbers.size / STRETCH) * STRETCH)
    with np.errstate(all="ignore"):
        padded[: numbers.size] = np.arcsinh(numbers / scale)
    np.nan_to_num(padded, copy=False, nan=NAN, posinf=INFINITY, neginf=-INFINITY)
    return padded.reshape(-1, STRETCH) * _weights()


def _sums(numbers: NDArray[np.float64], scale: float) -> NDArray[np.float64]:
    sums: NDArray[np.float64] = _terms(numbers, scale).sum(axis=1)
    return sums


def noise(digest: Digest, one: Tensor, other: Tensor) -> float:
    """The deviation that a sum has if elements are off by as much as these two differ, but in directions of chance."""
    apart = _terms(_numbers(one), digest.scale) - _terms(_numbers(other), digest.scale)
    return float(np.linalg.norm(apart, axis=1).max())


def allowance(tensor: Tensor) -> float:
    """How far off a sum may be. The roundings of its elements mostly cancel, so that it grows only with their root."""
    rtol = TOLERANCES.get(tensor.dtype, EXACT).rtol
    return rtol * (1 + math.sqrt(min(math.prod(tensor.shape), STRETCH)) / 8)


def digested(tensor: Tensor) -> Tensor:
    """The tensor with a digest, and no elements."""
    numbers, allowed = _numbers(tensor), allowance(tensor)
    digest = Digest(_checksum(tensor))
    if allowed:
        scale = _typical(numbers)
        places = 2 - math.floor(math.log10(allowed))
        digest = Digest(digest.crc, scale, [round(float(total), places) for total in _sums(numbers, scale)])
    return replace(tensor, values=None, data=None, digest=digest)


def has_checksum(tensor: Tensor, checksum: int) -> bool:
    if tensor.digest:
        return tensor.digest.crc == checksum
    return tensor.has_elements and _checksum(tensor) == checksum


def distances(digest: Digest, seen: Tensor) -> NDArray[np.float64]:
    """How far off each of the sums is."""
    apart: NDArray[np.float64] = np.abs(_sums(_numbers(seen), digest.scale) - digest.sums)
    return apart


def mismatch(expected: Tensor, digest: Digest, seen: Tensor) -> Mismatch | None:
    """`seen` has elements, and the dtype and shape of `expected`, whose digest that is."""
    checksum = _checksum(seen)
    if checksum == digest.crc:
        return None
    count = math.prod(seen.shape)
    if not digest.sums:
        return Mismatch(f"its {count:,} values have another checksum", f"{digest.crc:08x}", f"{checksum:08x}")
    sums = _sums(_numbers(seen), digest.scale)
    apart, allowed = np.abs(sums - digest.sums), allowance(expected)
    worst = int(apart.argmax())
    if apart[worst] <= allowed:
        return None
    length = STRETCH // 2 if seen.carrier.kind == "c" else STRETCH
    first, last = worst * length, min((worst + 1) * length, count) - 1
    text = f"values {first:,} to {last:,} have a weighted sum off by {apart[worst]:.3g}; {allowed:.2g} is allowed"
    if apart.size > 1:
        text += f". So it is in {int((apart > allowed).sum())} of {apart.size} stretches"
    return Mismatch(text, str(digest.sums[worst]), f"{sums[worst]:.10g}")
