"""Which index wins among equal values, which torch did not promise."""

import ast

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site, odds
from bc_suite.script import types
from bc_suite.script.constants import literal
from bc_suite.script.contents import Contents


def index_is_used(site: Site) -> bool:
    match site.analysis.flow.takers.get(site.node):
        case [_, index]:
            return bool(index.readers)
        case ast.Subscript(_, position):
            return literal(position) != 0
    return True


def spot(site: Site) -> Hit | None:
    if site.name.startswith("_unique"):
        return Hit(None) if False in site.constants(1, "sorted") else None
    if site.name in ("max", "min", "median") and (site.type(0) != types.TENSOR or site.type(1, "dim") != types.INT):
        return None
    if not site.name.startswith("arg") and not index_is_used(site):
        return None
    if Contents.TIES not in site.contents(0):
        return None
    # Floats that the model has computed are seldom equal.
    return Hit(None, odds(likely=site.may_be_whole(0)))


CHANGE = CallChange(
    id="tie-order",
    effect="silent",
    operators=since("2.1", "_unique _unique2")
    | since("1.2", "topk")
    | since("1.6", "max min")
    | since("1.7", "argmax argmin")
    | since("1.8", "median")
    | since("1.9", "mode"),
    explanation="among equal values another index wins, and unsorted unique values come in another order; neither"
    " was ever specified.",
    spot=spot,
    example=Sample("torch.argmax(x, 1, False)", None, "1.6"),
    cases=(
        "break-tie-order-argmax",
        "break-tie-order-max",
        "break-tie-order-median",
        "break-tie-order-topk",
    ),
)
