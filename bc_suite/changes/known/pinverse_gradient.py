"""The gradient of the pseudo-inverse."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site


def spot(site: Site) -> Hit | None:
    return Hit(None, Odds.REMOTE) if site.cares_for_gradients else None


CHANGE = CallChange(
    id="pinverse-gradient",
    effect="gradient",
    operators=since("1.11", "pinverse linalg_pinv"),
    explanation="the gradient of the pseudo-inverse differs where rcond drops a singular value, or a hermitian input "
    "is not symmetric.",
    spot=spot,
    example=Sample("torch.pinverse(x, 0.5)", None, "1.10"),
    cases=(),
)
