"""Which index wins among equal values, which torch did not promise."""

import ast

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def _index_is_used(site: Site) -> bool:
    for node in site.function.nodes:
        match node:
            case ast.Assign([ast.Tuple([_, ast.Name(index)])], value) if value is site.node:
                return any(
                    isinstance(n, ast.Name) and n.id == index and isinstance(n.ctx, ast.Load)
                    for n in site.function.nodes
                )
    return True


def spot(site: Site) -> Hit | None:
    if site.name.startswith("_unique"):
        return Hit(None) if False in site.values(1, "sorted") else None
    if site.name in ("max", "min", "median") and (site.kind(0).name != "Tensor" or site.kind(1, "dim").name != "int"):
        return None
    return Hit(None) if _index_is_used(site) else None


CHANGE = Change(
    id="tie-order",
    effect="silent",
    operators=since("2.1", "_unique _unique2")
    | since("1.2", "topk")
    | since("1.6", "max min")
    | since("1.7", "argmax argmin")
    | since("1.8", "median"),
    explanation="among equal values another index wins, and unsorted unique values come in another order; neither"
    " was ever specified.",
    spot=spot,
    cases=(
        "break-tie-order-argmax",
        "break-tie-order-max",
        "break-tie-order-median",
        "break-tie-order-topk",
    ),
)
