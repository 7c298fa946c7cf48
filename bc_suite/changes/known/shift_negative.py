"""Shifting negative integers to the right."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site, Spelling
from bc_suite.script.kinds import REAL


def spot(site: Site) -> Hit | None:
    if site.kind(0).name != "Tensor" or site.kind(0) == REAL:
        return None

    def body(call: Spelling) -> str:
        shifted = f"({call[0]} >> {call[1]}) & ~((H.sign_bit({call[0]}) >> {call[1]}) << 1)"
        return f"return {site.stored(call, shifted)} if H.whole({call[0]}) and {call[0]}.is_signed() else {call}"

    return Hit(site.wrap(body))


CHANGE = Change(
    id="shift-negative",
    effect="silent",
    operators=since("1.7", "__rshift__ __irshift__"),
    explanation=">> keeps the sign of a negative integer; it used to shift zeros in.",
    spot=spot,
    cases=("break-shift-negative",),
    helpers="""
    def sign_bit(x: Tensor) -> Tensor:
      return torch.ones_like(x) << (8 * x.element_size() - 1)
    """,
)
