"""arange of int64 between, or in steps of, fractions."""

import ast

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import Spelling, either
from bc_suite.script import types
from bc_suite.script.constants import VARIABLE
from bc_suite.script.source import called_name
from bc_suite.script.traits import Traits

_INT64 = 4


def _may_be_fraction(site: Site, position: int) -> bool:
    if site.type(position) not in (types.FLOAT, types.NUMBER):
        return False
    # A trace passes each size as a tensor.
    match site.node.args[position]:
        case ast.Call(args=[*_, tensor]) as call if called_name(call) in ("annotate", "ScalarImplicit"):
            return bool(site.reading.traits.of(tensor) & (Traits.FLOAT | Traits.ANY_DTYPE))
    return any(not isinstance(value, int | float) or value % 1 for value in site.constants(position))


def spot(site: Site) -> Hit | None:
    def truncating(call: Spelling) -> object:
        truncated = call
        for position in fractions:
            truncated = truncated.but(position, f"int({call[position]})")
        if dtypes == {_INT64}:
            return truncated
        dtype = f"{call['out']}.dtype" if site.writes else f"H.given_or({call['dtype']}, -1)"
        return either(f"{dtype} == {_INT64}", truncated, call)

    dtypes = site.constants(None, "dtype")
    if site.writes:
        may_be_int64 = bool(site.traits(None, "out") & (Traits.INTEGER | Traits.ANY_DTYPE))
    else:
        may_be_int64 = not dtypes.isdisjoint({_INT64, VARIABLE})
    if not may_be_int64:
        return None
    fractions = [position for position in range(len(site.node.args)) if _may_be_fraction(site, position)]
    if not fractions:
        return None
    is_shown = dtypes == {_INT64} and any(site.type(position) == types.FLOAT for position in fractions)
    return Hit(truncating, Odds.POSSIBLE if is_shown else Odds.REMOTE)


CHANGE = CallChange(
    id="arange-fraction",
    effect="silent",
    operators=since("2.14", "arange"),
    explanation="arange of int64 counts its elements from its bounds and step as they are given, where it first cut "
    "off their fractions.",
    spot=spot,
    example=Sample("torch.arange(0, 3, 1.5, dtype=4)", "torch.arange(0, 3, int(1.5), dtype=4)", "2.13"),
    cases=("break-arange-fraction",),
)
