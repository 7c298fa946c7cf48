"""What comparisons return."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import UNTYPED, Hit, Site, odds
from bc_suite.script import types
from bc_suite.script.uses import ESCAPES

# These make the same of bools as of bytes: by the position of the argument.
_INDIFFERENT = {
    0: {"bool", "int", "float", "prim::Bool", "where", "nonzero", "to", "type_as", "sum", "size", "dim"},
    1: {"masked_fill", "masked_fill_", "masked_select", "masked_scatter", "masked_scatter_", "index", "index_put_"},
}


def spot(site: Site) -> Hit | None:
    if site.result != types.TENSOR:
        return None if site.result.known else UNTYPED
    uses = site.analysis.uses.of(site.node)
    others = [use for use in uses if use.position is None or use.name not in _INDIFFERENT.get(use.position, ())]
    if site.writes or all(use.name.startswith("_cast_") for use in others):
        return None
    return Hit(lambda call: f"H.as_bytes({call})", odds(certain=ESCAPES in uses))


CHANGE = CallChange(
    id="comparison-dtype",
    effect="silent",
    operators=since("1.2", "eq ne lt le gt ge isnan isclose"),
    explanation="comparisons give bool tensors, not uint8 ones, so arithmetic on them differs or raises.",
    spot=spot,
    example=Sample("torch.gt(x, 0)", "H.as_bytes(torch.gt(x, 0))", "1.0"),
    cases=("break-comparison-dtype", "break-comparison-dtype-arithmetic"),
    helpers="""
    def as_bytes(x: Tensor) -> Tensor:
      return x.to(0)
    """,
)
