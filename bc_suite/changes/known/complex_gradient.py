"""The gradient of complex numbers."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site


def spot(site: Site) -> Hit | None:
    return Hit(None, Odds.REMOTE) if site.cares_for_gradients else None


CHANGE = CallChange(
    id="complex-gradient",
    effect="gradient",
    operators=since("1.7", "view_as_complex view_as_real"),
    explanation="the gradient of a complex tensor is the conjugate of what it was.",
    spot=spot,
    example=Sample("torch.view_as_complex(x)", None, "1.6"),
    cases=(),
)
