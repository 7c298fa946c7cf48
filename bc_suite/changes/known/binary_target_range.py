"""binary_cross_entropy with a target that is no probability."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import route


def spot(site: Site) -> Hit | None:
    return Hit(route("H.binary_cross_entropy"), Odds.REMOTE)


CHANGE = CallChange(
    id="binary-target-range",
    effect="run",
    operators=since("2.1", "binary_cross_entropy"),
    explanation="binary_cross_entropy refuses a target that is not between 0 and 1.",
    spot=spot,
    example=Sample("torch.binary_cross_entropy(x, y)", "H.binary_cross_entropy(x, y)", "2.0"),
    cases=("break-binary-target-range",),
    # The loss is linear in its target.
    helpers="""
    def binary_cross_entropy(x: Tensor, target: Tensor, weight: Optional[Tensor]=None, reduction: int=1) -> Tensor:
      if bool(((target >= 0) & (target <= 1)).all()):
        return torch.binary_cross_entropy(x, target, weight, reduction)
      share = target.reshape(x.size()) if target.numel() == x.numel() else target.expand(x.size())
      if_true = torch.binary_cross_entropy(x, torch.ones_like(share), weight, 0)
      if_false = torch.binary_cross_entropy(x, torch.zeros_like(share), weight, 0)
      return H.reduced(share * if_true + (1 - share) * if_false, reduction)
    """,
)
