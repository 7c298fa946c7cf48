"""torch.cholesky."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    return Hit(site.route("H.cholesky"), certain=True)


CHANGE = Change(
    id="cholesky",
    effect="load",
    operators=since("2.14", "cholesky"),
    explanation="cholesky gave way to linalg.cholesky.",
    spot=spot,
    cases=("break-cholesky",),
    helpers="""
    def cholesky(x: Tensor, upper: bool=False) -> Tensor:
      return torch.linalg_cholesky(x, upper=upper)
    """,
)
