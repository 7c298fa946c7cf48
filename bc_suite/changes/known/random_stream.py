"""The numbers that a seed gives, which torch does not promise either."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site, literal


def spot(site: Site) -> Hit | None:
    bounds = [literal(node) for node in site.node.args]
    return Hit(None) if any(isinstance(bound, int) and bound >= 2**28 for bound in bounds) else None


CHANGE = Change(
    id="random-stream",
    effect="silent",
    operators=since("2.7", "randint"),
    explanation="over a large range, the same seed gives other random integers.",
    spot=spot,
    cases=("break-random-stream-randint",),
)
