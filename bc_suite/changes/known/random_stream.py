"""The numbers that a seed gives, which torch does not promise either."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site
from bc_suite.script import types

_LARGE = 2**28


def _integers(site: Site, position: int) -> list[int]:
    return [bound for bound in site.constants(position) if isinstance(bound, int)]


def spot(site: Site) -> Hit | None:
    first = 0 if site.name == "randint" else 1
    if site.type(first + 1).required == types.INT:
        lows, highs = _integers(site, first) or [0], _integers(site, first + 1)
    else:
        lows, highs = [0], _integers(site, first)
    return Hit(None) if highs and max(highs) - min(lows) >= _LARGE else None


CHANGE = CallChange(
    id="random-stream",
    effect="silent",
    operators=since("2.7", "randint randint_like random_"),
    explanation="over a range of 2**28 or more, the same seed gives randint, randint_like and random_ other numbers.",
    spot=spot,
    example=Sample("torch.randint(1073741824, [4], dtype=4)", None, "2.5"),
    cases=("break-random-stream-randint", "break-random-stream-like"),
)
