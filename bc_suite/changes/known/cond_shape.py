"""The shape of a condition number."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    by_singular_values = all(order in (None, 2, -2) for order in site.values(1, "p"))
    return Hit(site.edit(lambda call: f"{call}.unsqueeze(-1)")) if by_singular_values and not site.writes else None


CHANGE = Change(
    id="cond-shape",
    effect="silent",
    operators=since("1.9", "linalg_cond"),
    explanation="linalg.cond has lost its last dimension, of size 1.",
    spot=spot,
    cases=("break-cond-shape",),
)
