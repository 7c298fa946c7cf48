"""Changing one piece of a split tensor in place."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    for name, call in site.function.calls:
        changes_first = name.endswith("_") and not name.endswith("__") and call.args
        if changes_first and any(origin is site.node for _, origin in site.function.origins(call.args[0])):
            return Hit(site.route(f"torch.unsafe_{site.name}"))
    return None


CHANGE = Change(
    id="split-in-place",
    effect="run",
    operators=since("1.9", "chunk split split_with_sizes"),
    explanation="a piece from chunk or split can't be changed in place while gradients are recorded, as old "
    "attention and recurrent layers do.",
    spot=spot,
    cases=("break-split-in-place",),
)
