"""The direction in which floor_divide rounds."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site, Spelling


def spot(site: Site) -> Hit | None:
    def truncating(call: Spelling) -> Spelling:
        return Spelling(
            call.callee.replace("floor_divide", "div"), call.arguments, call.keywords | {"rounding_mode": '"trunc"'}
        )

    return Hit(site.edit(truncating))


CHANGE = Change(
    id="floor-divide",
    effect="silent",
    operators=since("1.13", "floor_divide", in_place=True),
    explanation="floor_divide, which is // on tensors, rounds down; it used to round toward zero, so negative "
    "quotients differ.",
    spot=spot,
    cases=("break-floor-divide", "break-floor-divide-traced"),
)
