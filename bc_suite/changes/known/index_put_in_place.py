"""index_put with a list of tensors, which for a time changed its input."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.script import types


def spot(site: Site) -> Hit | None:
    if site.writers[0] < (1, 6) or site.type(1) != types.list_of(types.TENSOR):
        return None
    return Hit(lambda call: f"H.into1({call}, {call[0]})", Odds.REMOTE)


CHANGE = CallChange(
    id="index-put-in-place",
    effect="silent",
    operators=since("1.13", "index_put"),
    explanation="index_put leaves its input as it is; from 1.6, given a list of tensors, it also wrote into it.",
    spot=spot,
    example=Sample("torch.index_put(x, [y], y)", "H.into1(torch.index_put(x, [y], y), x)", "1.12"),
    cases=(),
)
