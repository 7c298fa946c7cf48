"""torch.qr."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    return Hit(site.route("H.qr", outs=("Q", "R"), by_rows=site.writers[0] < (1, 9)), certain=True)


CHANGE = Change(
    id="qr",
    effect="load",
    operators=since("2.14", "qr"),
    explanation="qr gave way to linalg.qr.",
    spot=spot,
    cases=("break-qr",),
    helpers="""
    def qr(x: Tensor, some: bool=True, by_rows: bool=False) -> Tuple[Tensor, Tensor]:
      q, r = torch.linalg_qr(x, "reduced" if some else "complete")
      return (q, r.contiguous() if by_rows else r)
    """,
)
