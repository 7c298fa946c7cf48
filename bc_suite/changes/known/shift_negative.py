"""Shifting negative integers to the right."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import UNTYPED, Hit, Site
from bc_suite.changes.spelling import Spelling, either
from bc_suite.script import types


def spot(site: Site) -> Hit | None:
    def filling_with_zeros(call: Spelling) -> str:
        x, bits = call[0], call[1]
        shifted = site.stored(call, f"(({x} >> {bits}) & ~((H.sign_bit({x}) >> {bits}) << 1))")
        return either(f"H.is_whole({x}) and {x}.is_signed()", shifted, call)

    if site.type(0) != types.TENSOR:
        return None if site.type(0).known else UNTYPED
    return Hit(filling_with_zeros) if site.may_be_whole(0) else None


CHANGE = CallChange(
    id="shift-negative",
    effect="silent",
    operators=since("1.7", "__rshift__ __irshift__"),
    explanation=">> keeps the sign of a negative integer; it used to shift zeros in.",
    spot=spot,
    example=Sample(
        "n = torch.to(x, 4)\ntorch.__rshift__(n, 1)",
        "n = torch.to(x, 4)\n(((n >> 1) & ~((H.sign_bit(n) >> 1) << 1)) if H.is_whole(n) and n.is_signed() "
        "else torch.__rshift__(n, 1))",
        "1.6",
    ),
    cases=("break-shift-negative",),
    helpers="""
    def sign_bit(x: Tensor) -> Tensor:
      return torch.ones_like(x) << (8 * x.element_size() - 1)
    """,
)
