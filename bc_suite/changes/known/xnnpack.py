"""Models packed for XNNPACK by optimize_for_mobile."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site


def spot(site: Site) -> Hit | None:
    return Hit(None, Odds.CERTAIN)


CHANGE = CallChange(
    id="xnnpack",
    effect="load",
    operators=since(
        "2.13", "prepacked::linear_clamp_run prepacked::conv2d_clamp_run prepacked::conv2d_transpose_clamp_run"
    ),
    explanation="builds of torch no longer include XNNPACK, which weights packed by optimize_for_mobile need.",
    spot=spot,
    example=Sample("ops.prepacked.linear_clamp_run(x, y)", None, "1.12"),
    cases=("break-xnnpack",),
)
