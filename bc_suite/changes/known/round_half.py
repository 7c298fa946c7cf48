"""round() of a Python float."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import UNTYPED, Hit, Site
from bc_suite.changes.spelling import route
from bc_suite.script import types


def spot(site: Site) -> Hit | None:
    if site.type(0) not in (types.FLOAT, types.NUMBER) or len(site.node.args) != 1:
        return None if site.type(0).known else UNTYPED
    return Hit(route("H.round_away" if site.type(0) == types.FLOAT else "H.round_number_away"))


CHANGE = CallChange(
    id="round-half",
    effect="silent",
    operators=since("1.7", "round"),
    explanation="round() of a float sends halves to the even neighbour; it used to send them away from zero.",
    spot=spot,
    example=Sample("torch.round(float(x))", "H.round_away(float(x))", "1.6"),
    cases=("break-round-half",),
    helpers="""
    def round_away(x: float) -> float:
      return x + torch.copysign(0.5, x) if torch.fabs(torch.fmod(x, 1.0)) == 0.5 else torch.round(x)
    def round_number_away(x: number) -> number:
      return H.as_number(H.round_away(float(x)))
    def as_number(x: number) -> number:
      return x
    """,
)
