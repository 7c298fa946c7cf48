"""The gradient of cholesky_solve for its factor."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site


def spot(site: Site) -> Hit | None:
    return Hit(None, Odds.REMOTE) if site.cares_for_gradients else None


CHANGE = CallChange(
    id="cholesky-solve-gradient",
    effect="gradient",
    operators=since("2.16", "cholesky_solve"),
    explanation="the gradient of cholesky_solve for its factor is zero in the triangle that is not read.",
    spot=spot,
    example=Sample("torch.cholesky_solve(x, y)", None, "2.13"),
    cases=(),
)
