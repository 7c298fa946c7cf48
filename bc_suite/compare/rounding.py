"""Telling rounding from change, by what the same call gives in float64.

Rounding shrinks a billionfold in float64, and a real change does not shrink. A fault in a float32 kernel alone would
vanish too, so a float32 result must also be about as near the float64 one as the recorded result was.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bc_suite.compare import closeness
from bc_suite.compare.closeness import SINGLE, Bounds, Mismatch, distances, largest
from bc_suite.golden.values import Tensor

_EPSILON = float(np.finfo(np.float32).eps)
# A difference survives if this share of it, and of the rounding around it, is left in float64.
_SURVIVING_SHARE = 0.01
# How many times the recorded rounding a sound kernel may err by: over a whole tensor, and among values of one size.
_OVER_ALL = 10
_OVER_NEIGHBOURS = 100
_NEIGHBOURS = 16
# With fewer distinct values than this, the recorded rounding may be small by luck.
_FEW = 8
# An output is mostly noise if rounding is this share of it.
_NOISY_SHARE = 1e-3
# Two results are equally noisy if their errors are within this factor.
_EQUALLY_NOISY = 30
_VANISHING_SHARE = 1e-6


class Rounding:
    """What float32 did to a recorded tensor: how far each value is from that of the float64 run."""

    def __init__(self, in_float32: NDArray[Any], in_float64: NDArray[Any]) -> None:
        self.in_float32 = in_float32
        self.in_float64 = in_float64
        self.errors = distances(in_float64, in_float32)
        self.size = largest(in_float64)
        self.most = float(self.errors.max(initial=0))

    @classmethod
    def of(cls, tensor: Tensor) -> "Rounding | None":
        """None if the tensor's float64 counterpart is not known."""
        wide = tensor.float64
        if wide and wide.has_elements and wide.shape == tensor.shape:
            return cls(tensor.array(), wide.array())
        return None

    @property
    def is_slight(self) -> bool:
        """Whether it is so little that nothing but rounding need be suspected."""
        return self.most <= SINGLE.rtol * self.size

    def is_erratic(self, nudged: "Rounding") -> bool:
        """Whether the errors are quite other ones for slightly other inputs. A difference in meaning would persist."""
        with np.errstate(all="ignore"):
            moved = (self.in_float32 - self.in_float64) - (nudged.in_float32 - nudged.in_float64)
        return self.most <= _OVER_ALL * largest(moved)

    @cached_property
    def nearby(self) -> NDArray[np.float64]:
        """For each value, the most rounding among those up to about its size: large values don't speak for small."""
        rounded = self.errors > 0
        if not rounded.any():
            return self.errors
        sizes = np.abs(self.in_float64)
        order = np.argsort(sizes[rounded])
        most_so_far = np.maximum.accumulate(self.errors[rounded][order])
        ranks = np.searchsorted(sizes[rounded][order], sizes) + _NEIGHBOURS
        nearby: NDArray[np.float64] = most_so_far[np.minimum(ranks, order.size - 1)]
        return nearby

    def unexplained(self, errors: NDArray[np.float64], tolerated: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which of another float32 run's errors are too large to be rounding. The tolerance takes those `tolerated`."""
        least = _EPSILON * self.size
        excessive: NDArray[np.bool_] = errors > _OVER_ALL * max(self.most, least)
        # One value that rounding tips over a step must not excuse all the rest.
        usual = _OVER_ALL * max(self.errors.mean(), least)
        if errors.mean() > usual:
            excessive |= errors > usual
        if excessive.any() and np.unique(self.in_float32).size < _FEW:
            excessive &= ~tolerated
        if not tolerated.all():
            excessive |= ~tolerated & (errors > _OVER_NEIGHBOURS * self.nearby)
        return excessive


def explains(recorded: Rounding, seen: NDArray[Any], bounds: Bounds) -> bool:
    """Whether a float32 result is about as near the recorded float64 one as the recorded float32 one is."""
    tolerated = ~closeness.beyond(recorded.in_float32, seen, bounds)
    return not recorded.unexplained(distances(recorded.in_float64, seen), tolerated).any()


def are_equally_near(expected: NDArray[Any], seen: Rounding, bounds: Bounds) -> bool:
    """For a golden without float64: whether each of the two float32 results explains the other's distance from it.

    After a real change only the recorded one is far off, and after a fault in float32 only the new one.
    """
    recorded = Rounding(expected, seen.in_float64)
    return explains(seen, expected, bounds) and explains(recorded, seen.in_float32, bounds)


def mismatch(recorded: Rounding, seen: Rounding, shape: list[int], bounds: Bounds) -> Mismatch | None:
    """None if the two float32 results differ only by rounding. `bounds` help out where it is poorly known."""
    in_float32 = distances(recorded.in_float32, seen.in_float32)
    in_float64 = distances(recorded.in_float64, seen.in_float64)
    surviving = (in_float32 > 0) & (in_float64 >= _SURVIVING_SHARE * np.maximum(in_float32, recorded.nearby))
    tolerated = ~closeness.beyond(recorded.in_float32, seen.in_float32, bounds)
    excessive = recorded.unexplained(distances(recorded.in_float64, seen.in_float32), tolerated)
    # A difference that is far larger in float64 lies in a kernel that the model itself never uses.
    float64_is_astray = in_float64.max() > _OVER_ALL * (in_float32.max() + recorded.most)
    if surviving.any() and (excessive.any() or not float64_is_astray):
        worst = closeness.worst_of(recorded.in_float32, seen.in_float32, surviving)
        text = closeness.counted(surviving, worst, shape)
        text += f"; it is off by {in_float64[worst.at]:.3g} in float64 too, so this is not rounding"
    elif excessive.any():
        worst = closeness.worst_of(recorded.in_float32, seen.in_float32, excessive)
        text = closeness.counted(excessive, worst, shape)
        was = recorded.nearby[worst.at]
        text += f"; float64 agrees, but rounding was {was:.3g} there, so float32 itself is at fault"
    else:
        return None
    return Mismatch(text, str(recorded.in_float32[worst.at]), str(seen.in_float32[worst.at]))


def is_noise(expected: NDArray[Any], recorded: Rounding | None, seen: Rounding | None) -> bool:
    """Whether float64, under either torch, shows that a recorded result is largely rounding."""
    if recorded:
        return recorded.most > _NOISY_SHARE * recorded.size
    if seen is None:
        return False
    if 0 < seen.size < _VANISHING_SHARE * largest(expected):
        return True
    # After a real change only the old result is far from the new float64 one; after a float32 fault, only the new.
    errors = Rounding(expected, seen.in_float64).most, seen.most
    return max(errors) <= _EQUALLY_NOISY * min(errors) < np.inf
