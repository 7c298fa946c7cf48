"""The atol for outputs so small that the usual one would let them double, or vanish."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bc_suite.compare.closeness import DOUBLE, SINGLE, Bounds, largest, pieces

# An output is small if the usual atol is more than this share of its largest value.
_HIDDEN_SHARE = 0.01
# Its atol is then this many times the rtol of its largest value: a thousandth of it, in float32.
_RTOLS = 10
# No wider type can show that a float64 result is noise, so this much of it is always allowed.
_FLOAT64_NOISE = 1e-12
# What is left when ordinary numbers cancel has few significant bits. A result with so few by chance is rare.
_RESIDUE_BITS = 8
_RESIDUE_BITS_IN_HALF = 3


def atol_for(expected: NDArray[Any], usual: Bounds) -> float:
    """The usual atol, or a tighter one in proportion to a small output."""
    size = largest(expected)
    if size * _HIDDEN_SHARE >= usual.atol or _is_residue(expected, usual):
        return usual.atol
    atol = size * _RTOLS * usual.rtol
    if usual == DOUBLE:
        atol = max(atol, _FLOAT64_NOISE)
    return min(atol, usual.atol)


def _is_residue(expected: NDArray[Any], usual: Bounds) -> bool:
    """Whether it looks like what rounding leaves of a difference that should be zero. Zero itself does."""
    bits = _RESIDUE_BITS if usual in (SINGLE, DOUBLE) else _RESIDUE_BITS_IN_HALF
    parts = expected.view(expected.real.dtype)  # Real and imaginary ones in turn.
    for piece in pieces(parts.size):
        finite = parts[piece][np.isfinite(parts[piece])]
        mantissas, _ = np.frexp(finite)
        if (mantissas * 2**bits % 1).any():
            return False
    return True
