"""torch.symeig."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import route


def spot(site: Site) -> Hit | None:
    # Asked for no eigenvectors, it gave a matrix of zeros in their place until 1.4, then an empty tensor.
    return Hit(route("H.symeig", outs=("e", "V"), zeros=site.writers[0] < (1, 4)), Odds.CERTAIN)


CHANGE = CallChange(
    id="symeig",
    effect="load",
    operators=since("2.0", "symeig"),
    explanation="symeig gave way to linalg.eigh, which reads the other triangle by default.",
    spot=spot,
    example=Sample("torch.symeig(x, True, True)", "H.symeig(x, True, True, zeros=False)", "1.12"),
    cases=("break-symeig",),
    helpers="""
    def symeig(x: Tensor, eigenvectors: bool=False, upper: bool=True, zeros: bool=False) -> Tuple[Tensor, Tensor]:
      values, vectors = torch.linalg_eigh(x, "U" if upper else "L")
      if not eigenvectors:
        vectors = H.by_columns(x.new_zeros(x.size())) if zeros else x.new_zeros([0])
      return (values, vectors)
    """,
)
