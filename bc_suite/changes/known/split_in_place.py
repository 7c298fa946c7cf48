"""Changing one piece of a split tensor in place."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site
from bc_suite.changes.spelling import route
from bc_suite.script import types


def spot(site: Site) -> Hit | None:
    if site.type(0) != types.TENSOR:
        return None
    for use in site.analysis.uses.of(site.node):
        if use.position == 0 and use.name.endswith("_") and not use.name.endswith("__"):
            return Hit(route(f"torch.unsafe_{site.name}"))
    return None


CHANGE = CallChange(
    id="split-in-place",
    effect="run",
    operators=since("1.9", "chunk split split_with_sizes"),
    explanation="a piece from chunk or split can't be changed in place while gradients are recorded, as old "
    "attention and recurrent layers do.",
    spot=spot,
    example=Sample(
        "a, b, = torch.chunk(x, 2)\ntorch.relu_(a)", "a, b, = torch.unsafe_chunk(x, 2)\ntorch.relu_(a)", "1.6"
    ),
    cases=("break-split-in-place",),
)
