"""Changing one piece of a split tensor in place."""

import ast

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def _is_piece(site: Site, node: ast.expr) -> bool:
    """Whether the value was unpacked from the call's result, or picked out of it."""
    sources = [origin for _, origin in site.function.origins(node)]
    for source in list(sources):
        match source:
            case ast.Subscript(whole) | ast.Call(ast.Attribute(attr="select" | "__getitem__"), [whole, *_]):
                sources += [origin for _, origin in site.function.origins(whole)]
    return site.node in sources


def spot(site: Site) -> Hit | None:
    for name, call in site.function.calls:
        changes_first = name.endswith("_") and not name.endswith("__") and call.args
        if changes_first and _is_piece(site, call.args[0]):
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
