"""The gradient of a function where it has a kink or a pole."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.script.contents import Contents


def spot(site: Site) -> Hit | None:
    may_meet_it = site.cares_for_gradients and Contents.EXACT in site.contents(0)
    return Hit(None, Odds.REMOTE) if may_meet_it else None


CHANGE = CallChange(
    id="gradient-at-kink",
    effect="gradient",
    operators=since("1.8", "hardsigmoid", in_place=True)
    | since("1.9", "sinc softplus")
    | since("1.10", "renorm")
    | since("1.13", "xlogy")
    | since("2.8", "hardswish", in_place=True),
    explanation="at a kink or a pole the gradient is that of another side: for hardsigmoid and hardswish at 3 and -3, "
    "softplus at its threshold, and renorm, sinc and xlogy at 0.",
    spot=spot,
    example=Sample("torch.hardswish(x)", None, "2.7"),
    cases=(),
)
