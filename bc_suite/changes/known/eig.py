"""torch.eig."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import route


def spot(site: Site) -> Hit | None:
    return Hit(route("H.eig", outs=("e", "v"), by_rows=site.writers[0] >= (1, 8)), Odds.CERTAIN)


CHANGE = CallChange(
    id="eig",
    effect="load",
    operators=since("1.13", "eig"),
    explanation="eig, which packed complex results into real tensors, gave way to linalg.eig.",
    spot=spot,
    example=Sample("torch.eig(x, True)", "H.eig(x, True, by_rows=True)", "1.12"),
    cases=("break-eig",),
    helpers="""
    def eig(x: Tensor, eigenvectors: bool=False, by_rows: bool=False) -> Tuple[Tensor, Tensor]:
      values, vectors = torch.linalg_eig(x)
      if not x.is_complex():
        vectors = H.by_columns(torch.where(torch.imag(values) < 0, -torch.imag(vectors), torch.real(vectors)))
        values = torch.view_as_real(values).contiguous()
      if by_rows:
        vectors = vectors.contiguous()
      return (values, vectors if eigenvectors else x.new_zeros([0]))
    """,
)
