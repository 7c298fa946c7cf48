"""kl_div outside its domain."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site
from bc_suite.changes.spelling import route


def spot(site: Site) -> Hit | None:
    return None if site.constants(None, "log_target") == {True} else Hit(route("H.kl_div"))


CHANGE = CallChange(
    id="kl-div",
    effect="silent",
    operators=since("1.13", "kl_div"),
    explanation="kl_div gives NaN for a negative target, and for a zero one beside an infinite input, where it "
    "gave zero; and it refuses integers.",
    spot=spot,
    example=Sample("torch.kl_div(x, y, 2)", "H.kl_div(x, y, 2)", "1.12"),
    cases=("break-kl-div",),
    helpers="""
    def kl_div(x: Tensor, target: Tensor, reduction: int=1, log_target: bool=False) -> Tensor:
      given = x.to(6) if H.is_whole(x) else x
      wanted = target.to(6) if H.is_whole(target) else target
      if not log_target:
        counts = wanted > 0
        given = torch.where(counts, given, torch.zeros_like(given))
        wanted = torch.where(counts, wanted, torch.zeros_like(wanted))
      return torch.kl_div(given, wanted, reduction, log_target=log_target)
    """,
)
