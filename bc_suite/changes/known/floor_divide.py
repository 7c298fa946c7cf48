"""The direction in which floor_divide rounds."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site, odds
from bc_suite.changes.spelling import Spelling
from bc_suite.script.traits import Traits


def _truncating(call: Spelling) -> Spelling:
    return call.to(call.callee.replace("floor_divide", "div")).but("rounding_mode", '"trunc"')


def spot(site: Site) -> Hit | None:
    # Traces work out shapes with it, and those are not negative.
    return Hit(_truncating, odds(likely=Traits.DATA in site.traits(0) | site.traits(1)))


CHANGE = CallChange(
    id="floor-divide",
    effect="silent",
    operators=since("1.13", "floor_divide", in_place=True),
    explanation="floor_divide, which is // on tensors, rounds down; it used to round toward zero, so negative "
    "quotients differ.",
    spot=spot,
    example=Sample("torch.floor_divide(x, 2)", 'torch.div(x, 2, rounding_mode="trunc")', "1.12"),
    cases=("break-floor-divide", "break-floor-divide-traced"),
)
