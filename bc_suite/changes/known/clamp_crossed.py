"""clamp with its lower bound above its upper one."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site, Spelling, literal


def spot(site: Site) -> Hit | None:
    low, high = literal(site.argument(1, "min")), literal(site.argument(2, "max"))
    if not (isinstance(low, int | float) and isinstance(high, int | float) and low > high):
        return None

    def body(call: Spelling) -> str:
        x = call[0]
        result = f"torch.where({x} < {low}, {x}.new_full([], {low}), {x}.new_full([], {high})).contiguous()"
        return f"return {site.stored(call, result)}"

    return Hit(site.wrap(body), certain=True)


CHANGE = Change(
    id="clamp-crossed",
    effect="silent",
    operators=since("1.3", "clamp", in_place=True),
    explanation="with min above max, clamp gives max everywhere; values below min used to become min.",
    spot=spot,
    cases=("break-clamp-crossed",),
)
