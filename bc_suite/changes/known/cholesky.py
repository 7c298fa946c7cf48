"""torch.cholesky."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import route


def spot(site: Site) -> Hit | None:
    return Hit(route("H.cholesky"), Odds.CERTAIN)


CHANGE = CallChange(
    id="cholesky",
    effect="load",
    operators=since("2.14", "cholesky"),
    explanation="cholesky gave way to linalg.cholesky.",
    spot=spot,
    example=Sample("torch.cholesky(x, True)", "H.cholesky(x, True)", "1.12"),
    cases=("break-cholesky",),
    helpers="""
    def cholesky(x: Tensor, upper: bool=False) -> Tensor:
      return torch.linalg_cholesky(x, upper=upper)
    """,
)
