"""Whether a change in the memory order of a call's result can show."""

from bc_suite.changes.site import Odds, Site, odds
from bc_suite.script.traits import Traits
from bc_suite.script.uses import Reach


def odds_of_mattering(site: Site) -> Odds | None:
    """None unless an operand may be other than contiguous, and something depends on the result's strides."""
    order = Traits.NONE
    for position in range(len(site.node.args)):
        order |= site.traits(position) & Traits.ORDER
    if not order:
        return None
    reach = site.analysis.uses.strides(site.node)
    if Reach.VIEW in reach:
        return odds(likely=Traits.PERMUTED in order)
    return Odds.REMOTE if Reach.CALLER in reach and site.concerns.metadata else None
