"""The cosine similarity of very short vectors."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import route


def spot(site: Site) -> Hit | None:
    # From 1.10 the vectors were broadcast before their lengths were taken, as they are today.
    return Hit(route("H.cosine_similarity", broadcasts=site.writers[1] >= (1, 10)), Odds.REMOTE)


CHANGE = CallChange(
    id="cosine-similarity-tiny",
    effect="silent",
    operators=since("1.12", "cosine_similarity"),
    explanation="cosine_similarity keeps each vector's length above eps, where it kept their product above it, so "
    "tiny vectors give other results.",
    spot=spot,
    example=Sample("torch.cosine_similarity(x, y, 1)", "H.cosine_similarity(x, y, 1, broadcasts=True)", "1.10"),
    cases=("break-cosine-similarity-tiny",),
    helpers="""
    def cosine_similarity(x1: Tensor, x2: Tensor, dim: int=1, eps: float=1e-08, broadcasts: bool=False) -> Tensor:
      if broadcasts:
        dtype = torch.result_type(x1, x2)
        x1, x2 = torch.broadcast_tensors([x1.to(dtype), x2.to(dtype)])
      squares = torch.sum(x1 * x1, [dim]) * torch.sum(x2 * x2, [dim])
      return torch.sum(x1 * x2, [dim]) / squares.clamp_min(eps * eps).sqrt()
    """,
)
