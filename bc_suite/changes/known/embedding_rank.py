"""Looking up in a table whose entries are single numbers, or matrices."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site, odds
from bc_suite.changes.spelling import route


def spot(site: Site) -> Hit | None:
    tables = site.saved_like(0)
    if tables is not None and all(len(table.shape) == 2 for table in tables):
        return None
    return Hit(route("H.embedding"), odds(likely=tables is not None))


CHANGE = CallChange(
    id="embedding-rank",
    effect="run",
    operators=since("1.10", "embedding"),
    explanation="the weight of embedding must have two dimensions, where any number used to do.",
    spot=spot,
    example=Sample("torch.embedding(x, y)", "H.embedding(x, y)", "1.9"),
    cases=("break-embedding-rank",),
    helpers="""
    def embedding(weight: Tensor, indices: Tensor, padding_idx: int=-1, scale_grad_by_freq: bool=False, \
sparse: bool=False) -> Tensor:
      if weight.dim() == 2:
        return torch.embedding(weight, indices, padding_idx, scale_grad_by_freq, sparse)
      rows = torch.embedding(weight.reshape([weight.size(0), -1]), indices, padding_idx, scale_grad_by_freq, sparse)
      return rows.view(indices.size() + weight.size()[1:])
    """,
)
