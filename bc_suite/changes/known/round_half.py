"""round() of a Python float."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site
from bc_suite.script.kinds import FLOAT


def spot(site: Site) -> Hit | None:
    return Hit(site.route("H.round_away")) if site.kind(0) == FLOAT and len(site.node.args) == 1 else None


CHANGE = Change(
    id="round-half",
    effect="silent",
    operators=since("1.7", "round"),
    explanation="round() of a float sends halves to the even neighbour; it used to send them away from zero.",
    spot=spot,
    cases=("break-round-half",),
    helpers="""
    def round_away(x: float) -> float:
      return x + torch.copysign(0.5, x) if torch.fabs(torch.fmod(x, 1.0)) == 0.5 else torch.round(x)
    """,
)
