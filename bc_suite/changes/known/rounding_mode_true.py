"""The name that true division had for one release."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site, odds
from bc_suite.script.constants import VARIABLE


def spot(site: Site) -> Hit | None:
    modes = site.constants(None, "rounding_mode")
    if modes.isdisjoint({"true", VARIABLE}):
        return None
    chance = odds(certain=modes == {"true"}, likely="true" in modes)
    return Hit(lambda call: call.but("rounding_mode", f"H.rounding_mode({call['rounding_mode']})"), chance)


CHANGE = CallChange(
    id="rounding-mode-true",
    effect="run",
    operators=since("1.9", "div divide", in_place=True),
    explanation='true division is `rounding_mode=None`, where it was `"true"`.',
    spot=spot,
    example=Sample(
        'torch.div(x, y, rounding_mode="true")', 'torch.div(x, y, rounding_mode=H.rounding_mode("true"))', "1.8"
    ),
    cases=("break-rounding-mode-true",),
    helpers="""
    def rounding_mode(mode: Optional[str]) -> Optional[str]:
      return None if mode is not None and mode == "true" else mode
    """,
)
