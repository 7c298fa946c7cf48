"""The shape of a single matrix's condition number."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    by_singular_values = all(order in (None, 2, -2) for order in site.values(1, "p"))
    return Hit(site.edit(lambda call: f"torch.atleast_1d({call})")) if by_singular_values and not site.writes else None


CHANGE = Change(
    id="cond-shape",
    effect="silent",
    operators=since("1.9", "linalg_cond"),
    explanation="linalg.cond of one matrix has no dimensions, where it had the shape [1].",
    spot=spot,
    cases=("break-cond-shape",),
)
