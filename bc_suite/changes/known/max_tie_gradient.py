"""The gradient of max and min where values are tied."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.script import types


def spot(site: Site) -> Hit | None:
    if not site.cares_for_gradients or site.type(0) != types.TENSOR or site.result != types.TENSOR or site.writes:
        return None
    if len(site.node.args) == 2:
        winner = 0 if site.name in ("fmax", "fmin") else 1
        return Hit(lambda call: f"H.wins_ties({call[winner]}, {call})", Odds.REMOTE)
    if site.writers[0] >= (1, 7):
        return None
    # Every tied element got the whole gradient, but in 1.6 only the first.
    only_first = site.writers[0] >= (1, 6)
    changed = "1.7" if only_first else "1.6"
    return Hit(lambda call: f"H.to_the_tied({call[0]}, {call}, {only_first})", Odds.REMOTE, since=changed)


CHANGE = CallChange(
    id="max-tie-gradient",
    effect="gradient",
    operators=since("1.10", "max min maximum minimum") | since("1.7", "median") | since("2.14", "fmax fmin"),
    explanation="tied values share the gradient of max, min, fmax, fmin and median evenly, where one of them, or "
    "each, used to get all of it.",
    spot=spot,
    example=Sample("torch.max(x)", "H.to_the_tied(x, torch.max(x), True)", "1.6"),
    cases=("break-max-tie-gradient", "break-max-tie-gradient-fmax"),
    helpers="""
    def wins_ties(winner: Tensor, result: Tensor) -> Tensor:
      return torch.where(winner == result, winner.to(result.dtype), result) if result.requires_grad else result
    def to_the_tied(x: Tensor, result: Tensor, only_first: bool) -> Tensor:
      if not result.requires_grad:
        return result
      tied = x.masked_select(x == result)
      chosen = tied[:1] if only_first else tied
      return result.detach() + torch.nan_to_num(chosen - chosen.detach()).sum()
    """,
)
