"""The numbers that a seed gives, which torch does not promise either."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    bounds = site.constants(0) | site.constants(1)
    return Hit(None) if any(isinstance(bound, int) and bound >= 2**28 for bound in bounds) else None


CHANGE = CallChange(
    id="random-stream",
    effect="silent",
    operators=since("2.7", "randint"),
    explanation="over a large range, the same seed gives other random integers.",
    spot=spot,
    example=Sample("torch.randint(1073741824, [4], dtype=4)", None, "2.5"),
    cases=("break-random-stream-randint",),
)
