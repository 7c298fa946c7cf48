"""torch.eig."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    return Hit(site.route("H.eig", outs=("e", "v"), by_rows=site.writers[0] >= (1, 8)), certain=True)


CHANGE = Change(
    id="eig",
    effect="load",
    operators=since("1.13", "eig"),
    explanation="eig, which packed complex results into real tensors, gave way to linalg.eig.",
    spot=spot,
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
