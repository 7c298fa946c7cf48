"""clamp or hardtanh with its lower bound above its upper one."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site, odds
from bc_suite.changes.spelling import Spelling, either
from bc_suite.script import types
from bc_suite.script.constants import VARIABLE


def spot(site: Site) -> Hit | None:
    lower, upper = ("min_val", "max_val") if site.base == "hardtanh" else ("min", "max")

    def lower_first(call: Spelling) -> str:
        low, high = call.get(1, lower, "None"), call.get(2, upper, "None")
        clamped = site.stored(call, f"H.clamp_lower_first({call[0]}, {low}, {high})")
        return either(f"H.crossed({low}, {high})", clamped, call)

    lows, highs = site.constants(1, lower), site.constants(2, upper)
    numbers = [
        (low, high) for low in lows for high in highs if isinstance(low, int | float) and isinstance(high, int | float)
    ]
    if any(low > high for low, high in numbers):
        return Hit(lower_first, odds(certain=len(lows) == len(highs) == 1))
    if VARIABLE not in lows | highs or {None} in (lows, highs) or site.type(0) != types.TENSOR:
        return None
    bounds = {site.type(1, lower).required, site.type(2, upper).required}
    return Hit(lower_first, Odds.REMOTE) if bounds <= {types.INT, types.FLOAT, types.NUMBER} else None


CHANGE = CallChange(
    id="clamp-crossed",
    effect="silent",
    operators=since("1.3", "clamp", in_place=True) | since("1.5", "hardtanh", in_place=True),
    explanation="with min above max, clamp and hardtanh give max everywhere; values below min used to become min.",
    spot=spot,
    example=Sample(
        "torch.clamp(x, 2, 1)", "(H.clamp_lower_first(x, 2, 1) if H.crossed(2, 1) else torch.clamp(x, 2, 1))", "1.0"
    ),
    cases=("break-clamp-crossed", "break-clamp-crossed-hardtanh"),
    helpers="""
    def crossed(low: Optional[number], high: Optional[number]) -> bool:
      return low is not None and high is not None and float(low) > float(high)
    def clamp_lower_first(x: Tensor, low: Optional[number], high: Optional[number]) -> Tensor:
      if low is None or high is None:
        return x
      lowest, highest = x.new_full([], low), x.new_full([], high)
      return torch.where(x < lowest, lowest, torch.where(x > highest, highest, x)).contiguous()
    """,
)
