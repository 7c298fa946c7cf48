"""torch 1.0's way to spell a missing tensor."""

import ast

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    match site.node.args:
        case [ast.Name("Tensor"), ast.Constant(None)]:
            return Hit(site.edit(lambda call: "annotate(Optional[Tensor], None)"), certain=True)
    return None


CHANGE = Change(
    id="none-as-tensor",
    effect="load",
    operators=since("1.3", "annotate"),
    explanation="a missing tensor, such as the `:` in x[:, i] or an absent bias, can't be spelled "
    "annotate(Tensor, None).",
    spot=spot,
    cases=("break-none-as-tensor",),
)
