"""The gradient of index_fill for its value."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.script import types


def spot(site: Site) -> Hit | None:
    return Hit(None, Odds.REMOTE) if site.cares_for_gradients and site.type(3, "value") == types.TENSOR else None


CHANGE = CallChange(
    id="index-fill-gradient",
    effect="gradient",
    operators=since("1.9", "index_fill", in_place=True),
    explanation="the gradient for a tensor value counts a repeated index once, where it counted each repeat.",
    spot=spot,
    example=Sample("torch.index_fill(x, 0, y, x)", None, "1.8"),
    cases=(),
)
