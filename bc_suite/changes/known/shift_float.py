"""Shifting a tensor of floats."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import UNTYPED, Hit, Site, odds
from bc_suite.changes.spelling import Spelling, either
from bc_suite.script import types
from bc_suite.script.traits import Traits


def spot(site: Site) -> Hit | None:
    if site.result != types.TENSOR:
        return None if site.result.known else UNTYPED
    tensors = [position for position in (0, 1) if site.type(position) == types.TENSOR]

    def scaling(call: Spelling) -> str:
        sign = "*" if "lshift" in site.name or "left" in site.name else "/"
        scaled = site.stored(call, f"({call[0]} {sign} 2 ** {call[1]})")
        return either(" and ".join(f"H.is_whole({call[position]})" for position in tensors), call, scaled)

    dtypes = (site.traits(0) | site.traits(1)) & Traits.DTYPE
    if not dtypes & (Traits.FLOAT | Traits.ANY_DTYPE):
        return None
    return Hit(scaling, odds(certain=dtypes == Traits.FLOAT, likely=Traits.FLOAT in dtypes))


CHANGE = CallChange(
    id="shift-float",
    effect="run",
    operators=since("1.12", "__lshift__ __rshift__ __ilshift__ __irshift__")
    | since("1.12", "bitwise_left_shift bitwise_right_shift", in_place=True),
    explanation="<< and >> take only integers; on floats they used to scale by a power of two.",
    spot=spot,
    example=Sample("torch.__lshift__(x, 2)", "(torch.__lshift__(x, 2) if H.is_whole(x) else (x * 2 ** 2))", "1.10"),
    cases=("break-shift-float",),
)
