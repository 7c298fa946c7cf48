"""linspace and logspace without a number of steps, in a function that is not a method."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.script import types

# The format version from which each needs its steps.
_VERSIONS = {"linspace": 8, "logspace": 9}
_FORMER_STEPS = 100


def spot(site: Site) -> Hit | None:
    if site.function.is_method or site.analysis.format_version >= _VERSIONS[site.name]:
        return None
    if site.type(2, "steps") == types.NONE:
        return Hit(lambda call: call.giving(2, "steps", _FORMER_STEPS), Odds.CERTAIN)
    if site.type(2, "steps") == types.optional(types.INT):
        return Hit(
            lambda call: call.giving(2, "steps", f"H.given_or({call.get(2, 'steps', '')}, {_FORMER_STEPS})"),
            Odds.CERTAIN,
        )
    return None


CHANGE = CallChange(
    id="steps-in-function",
    effect="load",
    operators=since("1.11", "linspace logspace"),
    explanation="linspace and logspace need a number of steps, which used to be 100. torch's operator upgraders "
    "supply it in methods, but not in free functions.",
    spot=spot,
    example=Sample("torch.linspace(0, 1, None)", "torch.linspace(0, 1, 100)", "1.8", in_function=True),
    cases=("break-steps-in-function",),
)
