"""Masks of bytes."""

import ast

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site, literal
from bc_suite.script.kinds import MASK


def _is_boolean(site: Site, node: ast.expr) -> bool:
    # Until 1.2 a comparison gave bytes, and its repair makes it do so again.
    return site.function.kinds.of(node) == MASK and site.writers[0] >= (1, 2)


def spot(site: Site) -> Hit | None:
    mask = site.argument(1)
    if mask is None:
        return None
    if site.base != "index_put":
        return None if _is_boolean(site, mask) else Hit(site.edit(lambda call: call.but(1, f"H.mask({call[1]})")))
    # Storing one value through one mask is done by masked_fill. Other indexing still takes bytes.
    lists = [origin for _, origin in site.function.origins(mask)]
    if all(
        isinstance(each, ast.List) and all(_is_boolean(site, item) or literal(item) is None for item in each.elts)
        for each in lists
    ):
        return None
    return Hit(
        site.edit(lambda call: call.but(1, f"annotate(List[Optional[Tensor]], [H.index(each) for each in {call[1]}])"))
    )


CHANGE = Change(
    id="uint8-mask",
    effect="run",
    operators=since("2.1", "masked_fill masked_select masked_scatter index_put", in_place=True),
    explanation="a mask must be a bool tensor, where uint8 used to do.",
    spot=spot,
    cases=("break-uint8-mask",),
    helpers="""
    def mask(x: Tensor) -> Tensor:
      return x.to(11) if x.dtype == 0 else x
    def index(x: Optional[Tensor]) -> Optional[Tensor]:
      return None if x is None else H.mask(x)
    """,
)
