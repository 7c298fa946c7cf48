"""The number that a bool tensor gives."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.script.traits import Traits


def spot(site: Site) -> Hit | None:
    # With a dtype that the code leaves open, a bool is too unlikely to rewrite for unless a golden can tell.
    may_be_bool = Traits.BOOL in site.traits(0) or (Traits.ANY_DTYPE in site.traits(0) and site.concerns.metadata)
    if not may_be_bool:
        return None
    return Hit(lambda call: call.but(0, f"H.bool_as_int({call[0]})"), Odds.REMOTE)


CHANGE = CallChange(
    id="item-of-bool",
    effect="silent",
    operators=since("1.9", "item"),
    explanation="item() of a bool tensor gives a bool, where it gave an int.",
    spot=spot,
    example=Sample(
        "torch.item(torch.any(torch.gt(x, y)))", "torch.item(H.bool_as_int(torch.any(torch.gt(x, y))))", "1.8"
    ),
    cases=("op-item",),
    helpers="""
    def bool_as_int(x: Tensor) -> Tensor:
      return x.long() if x.dtype == 11 else x
    """,
)
