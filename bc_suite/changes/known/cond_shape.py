"""The shape of a condition number."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    if not site.constants(1, "p") <= {None, 2, -2}:
        return None
    return Hit(lambda call: site.stored(call, f"{call.without('out')}.unsqueeze(-1)"))


CHANGE = CallChange(
    id="cond-shape",
    effect="silent",
    operators=since("1.9", "linalg_cond"),
    explanation="linalg.cond has lost its last dimension, of size 1.",
    spot=spot,
    example=Sample("torch.linalg_cond(x, None)", "torch.linalg_cond(x, None).unsqueeze(-1)", "1.8"),
    cases=("break-cond-shape",),
)
