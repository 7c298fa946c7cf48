"""The gradient of nll_loss with negative weights."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site


def spot(site: Site) -> Hit | None:
    return Hit(None, Odds.REMOTE) if site.cares_for_gradients and site.constants(2, "weight") != {None} else None


CHANGE = CallChange(
    id="nll-loss-weights",
    effect="gradient",
    operators=since("1.11", "nll_loss nll_loss_nd"),
    explanation="the mean loss has a gradient when its weights add up to a negative number, where it had zeros.",
    spot=spot,
    example=Sample("torch.nll_loss(x, y, x)", None, "1.10"),
    cases=(),
)
