"""The angle of real numbers."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    return Hit(site.route("H.angle"))


CHANGE = Change(
    id="angle-real",
    effect="silent",
    operators=since("1.8", "angle"),
    explanation="the angle of a negative real number is pi, where every real number's used to be zero.",
    spot=spot,
    cases=("break-angle-real",),
    helpers="""
    def angle(x: Tensor) -> Tensor:
      return x.angle() if x.is_complex() else torch.zeros_like(x)
    """,
)
