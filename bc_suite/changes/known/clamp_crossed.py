"""clamp with its lower bound above its upper one."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site, odds
from bc_suite.changes.spelling import Spelling


def spot(site: Site) -> Hit | None:
    def lower_first(call: Spelling) -> str:
        bounds = call.get(1, "min", "None"), call.get(2, "max", "None")
        return site.stored(call, f"H.clamp_lower_first({call[0]}, {', '.join(bounds)})")

    lows, highs = site.constants(1, "min"), site.constants(2, "max")
    numbers = [
        (low, high) for low in lows for high in highs if isinstance(low, int | float) and isinstance(high, int | float)
    ]
    if not any(low > high for low, high in numbers):
        return None
    return Hit(lower_first, odds(certain=len(lows) == len(highs) == 1))


CHANGE = CallChange(
    id="clamp-crossed",
    effect="silent",
    operators=since("1.3", "clamp", in_place=True),
    explanation="with min above max, clamp gives max everywhere; values below min used to become min.",
    spot=spot,
    example=Sample("torch.clamp(x, 2, 1)", "H.clamp_lower_first(x, 2, 1)", "1.0"),
    cases=("break-clamp-crossed",),
    helpers="""
    def clamp_lower_first(x: Tensor, low: Optional[number], high: Optional[number]) -> Tensor:
      if low is not None and high is not None and float(low) > float(high):
        return torch.where(x.lt(low), x.new_full([], low), x.new_full([], high)).contiguous()
      return torch.clamp(x, low, high)
    """,
)
