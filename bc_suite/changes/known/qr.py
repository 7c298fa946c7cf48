"""torch.qr."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import route


def spot(site: Site) -> Hit | None:
    return Hit(route("H.qr", outs=("Q", "R"), by_rows=site.writers[1] < (1, 9)), Odds.CERTAIN)


CHANGE = CallChange(
    id="qr",
    effect="load",
    operators=since("2.14", "qr"),
    explanation="qr gave way to linalg.qr.",
    spot=spot,
    example=Sample("torch.qr(x, True)", "H.qr(x, True, by_rows=False)", "1.12"),
    cases=("break-qr",),
    helpers="""
    def qr(x: Tensor, some: bool=True, by_rows: bool=False) -> Tuple[Tensor, Tensor]:
      q, r = torch.linalg_qr(x, "reduced" if some else "complete")
      return (q, r.contiguous() if by_rows else r)
    """,
)
