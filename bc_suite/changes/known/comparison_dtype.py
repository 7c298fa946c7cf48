"""What comparisons return."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    kinds = {site.kind(0).name, site.kind(1).name}
    if site.writes or not kinds & {"Tensor", "?"} or "List" in kinds:
        return None
    return Hit(site.edit(lambda call: f"H.as_bytes({call})") if "Tensor" in kinds else None, certain="Tensor" in kinds)


CHANGE = Change(
    id="comparison-dtype",
    effect="silent",
    operators=since("1.2", "eq ne lt le gt ge isnan isclose"),
    explanation="comparisons give bool tensors, not uint8 ones, so arithmetic on them differs or raises.",
    spot=spot,
    cases=("break-comparison-dtype", "break-comparison-dtype-arithmetic"),
    helpers="""
    def as_bytes(x: Tensor) -> Tensor:
      return x.to(0)
    """,
)
