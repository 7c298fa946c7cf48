"""The dimension that cross works on."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    if site.constants(2, "dim") != {-1}:
        return None
    return Hit(lambda call: call.first(2).without("dim"))


CHANGE = CallChange(
    id="cross-dim",
    effect="silent",
    operators=since("1.1", "cross"),
    explanation="for cross, dim=-1 is the last dimension; it used to mean the first one of size 3.",
    spot=spot,
    example=Sample("torch.cross(x, y, -1)", "torch.cross(x, y)", "1.0"),
    cases=("break-cross-dim",),
)
