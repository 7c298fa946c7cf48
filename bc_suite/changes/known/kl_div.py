"""kl_div outside its domain."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    return None if site.values(None, "log_target") == [True] else Hit(site.route("H.kl_div"))


CHANGE = Change(
    id="kl-div",
    effect="silent",
    operators=since("1.13", "kl_div"),
    explanation="kl_div gives NaN for a negative target, which used to count as zero, and refuses integers.",
    spot=spot,
    cases=("break-kl-div",),
    helpers="""
    def kl_div(x: Tensor, target: Tensor, reduction: int=1, log_target: bool=False) -> Tensor:
      real = target.to(6) if H.whole(target) else target
      kept = real if log_target else torch.where(real > 0, real, torch.zeros_like(real))
      return torch.kl_div(x.to(6) if H.whole(x) else x, kept, reduction, log_target=log_target)
    """,
)
