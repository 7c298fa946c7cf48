"""The shape of a condition number."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    by_singular_values = site.constants(1, "p") <= {None, 2, -2}
    return Hit(lambda call: f"{call}.unsqueeze(-1)") if by_singular_values and not site.writes else None


CHANGE = CallChange(
    id="cond-shape",
    effect="silent",
    operators=since("1.9", "linalg_cond"),
    explanation="linalg.cond has lost its last dimension, of size 1.",
    spot=spot,
    example=Sample("torch.linalg_cond(x, None)", "torch.linalg_cond(x, None).unsqueeze(-1)", "1.8"),
    cases=("break-cond-shape",),
)
