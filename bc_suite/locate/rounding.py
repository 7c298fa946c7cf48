"""Whether two results of one call differ by more than rounding. It is measured, by making the call in float64 too.

A difference is a change if float64 shows it as well. One that it doesn't show is a fault of the narrow kernel if the
new result lies much further from the float64 one than rounding can account for.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bc_suite.compare.closeness import TOLERANCES
from bc_suite.locate.lone import NUDGE

Array = NDArray[Any]
Rule = Literal["exact", "float64", "narrow-kernel", "tolerance"]

EPSILONS = {"bfloat16": 2.0**-7, "float16": 2.0**-10, "float32": 2.0**-23, "complex64": 2.0**-23}
_WIDE_EPSILON = 2.0**-52
# A change is about as large at either width, and rounding is smaller in float64 by a factor of 2^29.
_ALIKE_WITHIN = 4
# Sound kernels of different releases came within 7 units in the last place of each other, on real networks.
_LEAST_FAULT_ULPS = 16
_FAULT_OVER_ROUNDING = 8
# One estimate of a single number's rounding error is often too small by luck.
_NUDGES = (1, 2, 3, 4)
# A result that a nudge moves by this share of itself has crossed a step, as `round` has at a half.
_JUMP = 1e-3
_FAR_OVER_A_NUDGE = 1000
_SAMPLED = 4096


class WidePair(NamedTuple):
    """What each release gives in float64."""

    old: Array
    new: Array


# Given a nudge, or 0 for none. None if the call can't be made in float64.
Widen = Callable[[int], WidePair | None]


@dataclass(frozen=True)
class Departure:
    """Where two arrays differ most, and what shows that it is more than rounding.

    `share` is the difference there, over the element's size plus `typical`, the size of a typical one.
    """

    rule: Rule
    at: int
    count: int
    share: float = np.inf
    typical: float = 0


def exact_departure(wrong: Array) -> Departure | None:
    if not wrong.any():
        return None
    return Departure("exact", int(wrong.argmax()), int(wrong.sum()))


def _distance(left: Array, right: Array) -> Array:
    """Zero where either is not finite."""
    distance: Array = np.abs(left - right)
    distance[~np.isfinite(distance)] = 0
    return distance


@dataclass
class FloatResults:
    """The flat results of the two releases, which have `dtype`."""

    old: Array
    new: Array
    dtype: str
    widen: Widen

    @cached_property
    def _typical(self) -> float:
        sample = np.abs(self.old[:: self.old.size // _SAMPLED + 1])
        sample = sample[np.isfinite(sample) & (sample > 0)]
        return float(np.median(sample)) if sample.size else float(np.finfo(self.old.dtype).tiny)

    @cached_property
    def _sizes(self) -> Array:
        """What an error is measured against. A small sum of large terms errs by as much as its neighbours do."""
        sizes: Array = np.abs(self.old) + self._typical
        sizes[~np.isfinite(sizes)] = self._typical
        return sizes

    def _shares(self, left: Array, right: Array) -> Array:
        return _distance(left, right) / self._sizes

    @np.errstate(all="ignore")
    def departure(self) -> Departure | None:
        """None if they differ only by rounding."""
        if departure := self._in_nans_and_infinities():
            return departure

        shares = self._shares(self.old, self.new)
        epsilon = EPSILONS.get(self.dtype, _WIDE_EPSILON)
        if shares.max() <= epsilon:
            return None
        wide = self.widen(0) if self.dtype in EPSILONS else None
        if wide is None:
            usual = TOLERANCES.get(self.dtype, TOLERANCES["bfloat16"])
            return self._departure("tolerance", shares > usual.rtol, shares)

        wide_shares = self._shares(wide.old, wide.new)
        is_alike = (wide_shares * _ALIKE_WITHIN > shares) & (wide_shares < shares * _ALIKE_WITHIN)
        survives = is_alike & (wide_shares > epsilon) & (shares > epsilon)
        return self._departure("float64", survives, shares) or self._fault_of_narrow_kernel(wide, shares, epsilon)

    def _in_nans_and_infinities(self) -> Departure | None:
        is_finite = np.isfinite(self.old) & np.isfinite(self.new)
        if is_finite.all():
            return None
        is_same = (self.old == self.new) | (np.isnan(self.old) & np.isnan(self.new))
        return exact_departure(~(is_finite | is_same))

    def _fault_of_narrow_kernel(self, wide: WidePair, shares: Array, epsilon: float) -> Departure | None:
        errors = self._shares(self.new, wide.old)
        worst = np.minimum(errors, shares).max()
        allowed = max(_LEAST_FAULT_ULPS * epsilon, _FAULT_OVER_ROUNDING * self._shares(self.old, wide.old).max())
        for nudge in _NUDGES:
            if worst <= allowed:
                return None
            if nudged := self.widen(nudge):
                allowed = max(allowed, _FAULT_OVER_ROUNDING * epsilon * self._ulps_of_rounding(wide, nudged))
        return self._departure("narrow-kernel", np.minimum(errors, shares) > allowed, shares)

    def _ulps_of_rounding(self, wide: WidePair, nudged: WidePair) -> float:
        """What an ill-conditioned call loses at any width, by its operands' last digits or the order of its sums."""
        moved = self._shares(wide.old, nudged.old)
        apart = self._shares(nudged.old, nudged.new)
        by_operands = moved[moved < _JUMP].max(initial=0) / NUDGE
        # Releases that differ in float64 by far more than a nudge does are not merely rounding there.
        is_rounding = apart < _FAR_OVER_A_NUDGE * NUDGE * max(by_operands, 1)
        by_order = apart[is_rounding].max(initial=0) / _WIDE_EPSILON
        return float(max(by_operands, by_order))

    def _departure(self, rule: Rule, wrong: Array, shares: Array) -> Departure | None:
        if not wrong.any():
            return None
        at = int(np.where(wrong, shares, -1).argmax())
        return Departure(rule, at, int(wrong.sum()), float(shares[at]), self._typical)
