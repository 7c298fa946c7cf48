"""Shifting a tensor of floats, or by a float."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import UNTYPED, Hit, Site, odds
from bc_suite.changes.spelling import Spelling, either
from bc_suite.script import types
from bc_suite.script.traits import Traits


def spot(site: Site) -> Hit | None:
    if site.result != types.TENSOR:
        return None if site.result.known else UNTYPED
    if not site.type(0).known or not site.type(1).known:
        return UNTYPED
    tensors = [position for position in (0, 1) if site.type(position) == types.TENSOR]
    fractions = [position for position in (0, 1) if site.type(position) in (types.FLOAT, types.NUMBER)]

    def scaling(call: Spelling) -> str:
        operands = list(call.arguments[:2])
        if len(tensors) == 1:
            # A number took the tensor's dtype.
            operands[1 - tensors[0]] = f"{call[tensors[0]]}.new_full([], {call[1 - tensors[0]]})"
        leftwards = "lshift" in site.name or "left" in site.name
        scaled = site.stored(call, f"H.scaled({', '.join(operands)}, {leftwards})")
        shifted = call
        for position in fractions:
            shifted = shifted.but(position, f"int({call[position]})")
        return either(" and ".join(f"H.is_whole({call[position]})" for position in tensors), shifted, scaled)

    dtypes = (site.traits(0) | site.traits(1)) & Traits.DTYPE
    if not fractions and not dtypes & (Traits.FLOAT | Traits.ANY_DTYPE):
        return None
    is_float = dtypes == Traits.FLOAT or types.FLOAT in (site.type(0), site.type(1))
    return Hit(scaling, odds(certain=is_float, likely=Traits.FLOAT in dtypes))


CHANGE = CallChange(
    id="shift-float",
    effect="run",
    operators=since("1.12", "__lshift__ __rshift__ __ilshift__ __irshift__")
    | since("1.12", "bitwise_left_shift bitwise_right_shift", in_place=True),
    explanation="<< and >> take only integers; on floats they used to scale by a power of two.",
    spot=spot,
    example=Sample(
        "torch.__lshift__(x, 2)",
        "(torch.__lshift__(x, 2) if H.is_whole(x) else H.scaled(x, x.new_full([], 2), True))",
        "1.10",
    ),
    cases=("break-shift-float",),
    helpers="""
    def scaled(x: Tensor, bits: Tensor, leftwards: bool) -> Tensor:
      dtype = torch.result_type(x, bits)
      factor = torch.exp2(bits.to(dtype))
      return x.to(dtype) * factor if leftwards else x.to(dtype) / factor
    """,
)
