"""torch 1.0's way to spell a missing tensor."""

import ast

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site


def spot(site: Site) -> Hit | None:
    match site.node.args:
        case [ast.Name("Tensor"), ast.Constant(None)]:
            return Hit(lambda call: call.but(0, "Optional[Tensor]"), Odds.CERTAIN)
    return None


CHANGE = CallChange(
    id="none-as-tensor",
    effect="load",
    operators=since("1.3", "annotate"),
    explanation="a missing tensor, such as the `:` in x[:, i] or an absent bias, can't be spelled "
    "annotate(Tensor, None).",
    spot=spot,
    example=Sample(
        "torch.linear(x, y, annotate(Tensor, None))", "torch.linear(x, y, annotate(Optional[Tensor], None))", "1.0"
    ),
    cases=("break-none-as-tensor",),
)
