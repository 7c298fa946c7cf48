"""Whether a change in the memory order of a call's result can show."""

from bc_suite.changes.site import Odds, Site, odds
from bc_suite.script.traits import Traits
from bc_suite.script.uses import Reach


def order_of_operands(site: Site) -> Traits:
    order = Traits.NONE
    for position in range(len(site.node.args)):
        order |= site.traits(position) & Traits.ORDER
    return order


def odds_of_mattering(site: Site) -> Odds | None:
    """None unless an operand may be other than contiguous, and something depends on the result's strides."""
    order = order_of_operands(site)
    if not order:
        return None
    reach = site.analysis.uses.strides(site.node)
    if Reach.VIEW in reach:
        return odds(likely=Traits.PERMUTED in order)
    if Reach.CALLER in reach and is_seen_by_golden(site):
        return Odds.REMOTE
    return None


def is_seen_by_golden(site: Site) -> bool:
    """Whether a golden compares strides, for calls in which an operand may be other than contiguous."""
    order = order_of_operands(site)
    is_permuted = Traits.PERMUTED in order or (Traits.ANY_ORDER in order and not site.concerns.contiguous_inputs)
    return site.concerns.metadata and is_permuted
