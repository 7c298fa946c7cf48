"""Shifting negative integers to the right."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import UNTYPED, Hit, Site
from bc_suite.changes.spelling import Spelling, either
from bc_suite.script import types


def spot(site: Site) -> Hit | None:
    def filling_with_zeros(call: Spelling) -> str:
        x, bits = call[0], call[1]
        if site.type(1) != types.TENSOR:
            bits = f"{x}.new_full([], {bits})"
        return either(f"H.has_sign_bit({x}, {bits})", site.stored(call, f"H.zero_filled({x}, {bits})"), call)

    if site.type(0) != types.TENSOR:
        return None if site.type(0).known else UNTYPED
    if not site.type(1).known:
        return UNTYPED
    return Hit(filling_with_zeros, site.odds_of_whole(0)) if site.may_be_whole(0) else None


CHANGE = CallChange(
    id="shift-negative",
    effect="silent",
    operators=since("1.7", "__rshift__ __irshift__"),
    explanation=">> keeps the sign of a negative integer; it used to shift zeros in.",
    spot=spot,
    example=Sample(
        "n = torch.to(x, 4)\ntorch.__rshift__(n, n)",
        "n = torch.to(x, 4)\n(H.zero_filled(n, n) if H.has_sign_bit(n, n) else torch.__rshift__(n, n))",
        "1.6",
    ),
    cases=("break-shift-negative",),
    helpers="""
    def has_sign_bit(x: Tensor, bits: Tensor) -> bool:
      return H.is_whole(x) and H.is_whole(bits) and x.is_signed()
    def zero_filled(x: Tensor, bits: Tensor) -> Tensor:
      shifted = x >> bits
      sign_bit = torch.ones_like(shifted) << (8 * shifted.element_size() - 1)
      return shifted & ~((sign_bit >> bits) << 1)
    """,
)
