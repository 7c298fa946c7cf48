"""Choosing the rule by which two tensors of floats match, and applying it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from bc_suite.compare import closeness, rounding, small
from bc_suite.compare.closeness import EXACT, Allowance, Bounds, Mismatch
from bc_suite.compare.difference import Rule
from bc_suite.compare.rounding import Rounding
from bc_suite.golden.record import Tolerance
from bc_suite.golden.values import Tensor

# How many times the rounding of other requests a sound kernel may err by.
_ROUNDINGS = 10
_TOLERANCE_OF: dict[Rule, str] = {
    "tolerance": "the usual tolerance",
    "scaled-tolerance": "a small output's tolerance",
    "stated-tolerance": "the stated tolerance",
}


class Decision(NamedTuple):
    """The rule that decided on two tensors, and how they differ by it, if they do."""

    rule: Rule
    mismatch: Mismatch | None


@dataclass(frozen=True)
class FloatRules:
    """The part of a `Comparison` that bears on floats."""

    stated: Tolerance | None
    across_devices: bool
    summed: bool

    @property
    def heeds_float64(self) -> bool:
        """A stated tolerance is final."""
        return self.stated is None

    def decide(self, expected: Tensor, seen: Tensor, usual: Bounds) -> Decision | None:
        """None if they are identical. `usual` are the bounds for their dtype."""
        left, right = expected.array(), seen.array()
        if not closeness.beyond(left, right, EXACT).any():
            return None
        recorded = replayed = None
        if self.heeds_float64:
            recorded, replayed = Rounding.of(expected), Rounding.of(seen)
        bounds = self.bounds(expected, usual, is_noise=rounding.is_noise(left, recorded, replayed))
        if recorded and replayed:
            return Decision("float64", rounding.mismatch(recorded, replayed, expected.shape, bounds))
        rule = self._rule_of(bounds, usual)
        min_cosine = self.stated.min_cosine if self.stated else None
        mismatch = closeness.mismatch(left, right, expected.shape, Allowance(bounds, min_cosine))
        if mismatch is None:
            return Decision(rule, None)
        # The lite interpreter, for one, can't be widened, but the rounding that was recorded is known.
        if recorded and rounding.explains(recorded, right, bounds):
            return Decision("float64", None)
        if self.across_devices and replayed and rounding.are_equally_near(left, replayed, bounds):
            return Decision("float64", None)
        text = f"{mismatch.text}; beyond {_TOLERANCE_OF[rule]}, rtol {bounds.rtol:g} and atol {bounds.atol:.3g}"
        return Decision(rule, replace(mismatch, text=text))

    def bounds(self, tensor: Tensor, usual: Bounds, *, is_noise: bool = False) -> Bounds:
        expected = tensor.array()
        stated = self.stated or Tolerance()
        rtol = usual.rtol if stated.rtol is None else stated.rtol
        if stated.atol is not None:
            atol = stated.atol
        elif is_noise:
            atol = usual.atol
        else:
            atol = small.atol_for(expected, usual)
        if stated.atol is None and tensor.float64 is None:
            atol = max(atol, _ROUNDINGS * tensor.rounding)
        # Sums of many terms err by a share of the largest value, and not of each element's own size.
        if self.summed and stated.atol is None:
            atol = max(atol, min(atol, usual.atol) * closeness.largest(expected))
        return Bounds(rtol, atol)

    def _rule_of(self, bounds: Bounds, usual: Bounds) -> Rule:
        if self.stated:
            return "stated-tolerance"
        return "scaled-tolerance" if bounds.atol < usual.atol else "tolerance"
