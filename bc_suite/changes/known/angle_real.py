"""The angle of real numbers."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import UNTYPED, Hit, Odds, Site
from bc_suite.changes.spelling import route
from bc_suite.script import types
from bc_suite.script.traits import Traits


def spot(site: Site) -> Hit | None:
    if site.type(0) != types.TENSOR:
        return None if site.type(0).known else UNTYPED
    if Traits.COMPLEX in site.traits(0):
        return Hit(route("H.angle"), Odds.REMOTE)
    return Hit(route("H.angle"), Odds.OPEN if Traits.ANY_DTYPE in site.traits(0) else Odds.POSSIBLE)


CHANGE = CallChange(
    id="angle-real",
    effect="silent",
    operators=since("1.8", "angle"),
    explanation="the angle of a negative real number is pi, where every real number's used to be zero.",
    spot=spot,
    example=Sample("torch.angle(x)", "H.angle(x)", "1.6"),
    cases=("break-angle-real",),
    helpers="""
    def angle(x: Tensor) -> Tensor:
      return x.angle() if x.is_complex() else torch.zeros_like(x)
    """,
)
