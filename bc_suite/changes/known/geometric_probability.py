"""The meaning of a geometric distribution's parameter."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site


def spot(site: Site) -> Hit | None:
    return Hit(lambda call: call.but(1, f"1.0 - {call[1]}"), Odds.POSSIBLE)


CHANGE = CallChange(
    id="geometric-probability",
    effect="silent",
    operators=since("1.6", "geometric_"),
    explanation="geometric_ takes p as the chance of success, where it took it as that of failure.",
    spot=spot,
    example=Sample("torch.geometric_(x, 0.25)", "torch.geometric_(x, 1.0 - 0.25)", "1.4"),
    cases=("op-geometric_",),
)
