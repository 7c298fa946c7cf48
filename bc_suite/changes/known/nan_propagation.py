"""Operators that used to pass over a NaN."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.script import types
from bc_suite.script.contents import Contents
from bc_suite.script.traits import Traits


def spot(site: Site) -> Hit | None:
    if not site.traits(0) & (Traits.FLOAT | Traits.ANY_DTYPE):
        return None
    if site.name in ("max", "min") and site.type(1, "other") != types.TENSOR:
        return None
    if site.name == "softshrink":
        return Hit(lambda call: f"H.zero_at({call[0]}.isnan(), {call})", Odds.REMOTE)
    met = Contents.INFINITE if site.name.startswith("log_sigmoid") else Contents.NAN
    if met not in site.contents(0) | site.contents(1, "other"):
        return None
    # What the others gave went by the order of their elements, or was itself a NaN.
    return Hit(None, Odds.REMOTE)


CHANGE = CallChange(
    id="nan-propagation",
    effect="silent",
    operators=since("1.5", "hardtanh hardtanh_ max min")
    | since("1.8", "median")
    | since("1.9", "logcumsumexp")
    | since("1.11", "log_sigmoid log_sigmoid_forward")
    | since("2.6", "softshrink"),
    explanation="a NaN in the input reaches the result of hardtanh, softshrink, logcumsumexp, max, min and median, "
    "which could pass over it; log_sigmoid of -inf is -inf, not NaN. Only softshrink is repaired.",
    spot=spot,
    example=Sample("torch.softshrink(x, 0.5)", "H.zero_at(x.isnan(), torch.softshrink(x, 0.5))", "2.5"),
    cases=(),
    helpers="""
    def zero_at(mask: Tensor, x: Tensor) -> Tensor:
      return x.masked_fill_(mask, 0)
    """,
)
