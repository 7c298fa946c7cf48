"""The dimension along which distances between tensors of three or more dimensions are taken."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import route


def spot(site: Site) -> Hit | None:
    return Hit(route(f"H.{site.name}"), Odds.OPEN)


CHANGE = CallChange(
    id="distance-dim",
    effect="silent",
    operators=since("1.10", "pairwise_distance triplet_margin_loss"),
    explanation="pairwise_distance and triplet_margin_loss reduce the last dimension, where they reduced dimension 1.",
    spot=spot,
    example=Sample("torch.pairwise_distance(x, y)", "H.pairwise_distance(x, y)", "1.9"),
    cases=("break-distance-dim",),
    helpers="""
    def pairwise_distance(x1: Tensor, x2: Tensor, p: float=2., eps: float=1e-06, keepdim: bool=False) -> Tensor:
      if x1.dim() <= 2 and x2.dim() <= 2:
        return torch.pairwise_distance(x1, x2, p, eps, keepdim)
      return torch.norm(x1 - x2 + eps, p, [1], keepdim)
    def triplet_margin_loss(anchor: Tensor, positive: Tensor, negative: Tensor, margin: float=1., p: float=2., \
eps: float=1e-06, swap: bool=False, reduction: int=1) -> Tensor:
      if anchor.dim() == positive.dim() and anchor.dim() == negative.dim() and anchor.dim() <= 2:
        return torch.triplet_margin_loss(anchor, positive, negative, margin, p, eps, swap, reduction)
      far = H.pairwise_distance(anchor, negative, p, eps)
      if swap:
        far = torch.min(far, H.pairwise_distance(positive, negative, p, eps))
      return H.reduced(torch.clamp_min(H.pairwise_distance(anchor, positive, p, eps) + margin - far, 0), reduction)
    """,
)
