"""The dimension that cross works on."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site, Spelling


def spot(site: Site) -> Hit | None:
    if site.values(2, "dim") != [-1]:
        return None
    return Hit(
        site.edit(
            lambda call: Spelling(
                call.callee, call.arguments[:2], {k: v for k, v in call.keywords.items() if k != "dim"}
            )
        )
    )


CHANGE = Change(
    id="cross-dim",
    effect="silent",
    operators=since("1.1", "cross"),
    explanation="for cross, dim=-1 is the last dimension; it used to mean the first one of size 3.",
    spot=spot,
    cases=("break-cross-dim",),
)
