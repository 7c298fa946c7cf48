"""torch.matrix_rank."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import route
from bc_suite.script import types


def spot(site: Site) -> Hit | None:
    has_tolerance = site.type(1, "tol") in (types.FLOAT, types.NUMBER) or len(site.node.args) == 3
    # Told that a matrix is symmetric, it read the upper triangle until 1.9, and then the lower one.
    helper = "H.rank_above" if has_tolerance else "H.rank"
    return Hit(route(helper, upper=site.writers[0] < (1, 9)), Odds.CERTAIN)


CHANGE = CallChange(
    id="matrix-rank",
    effect="load",
    operators=since("1.13", "matrix_rank"),
    explanation="matrix_rank gave way to linalg.matrix_rank.",
    spot=spot,
    example=Sample("torch.matrix_rank(x, False)", "H.rank(x, False, upper=True)", "1.6"),
    cases=("break-matrix-rank",),
    helpers="""
    def rank(x: Tensor, symmetric: bool=False, upper: bool=False) -> Tensor:
      return torch.linalg_matrix_rank(x.transpose(-2, -1) if symmetric and upper else x, hermitian=symmetric)
    def rank_above(x: Tensor, tol: float, symmetric: bool=False, upper: bool=False) -> Tensor:
      return torch.linalg_matrix_rank(x.transpose(-2, -1) if symmetric and upper else x, tol, symmetric)
    """,
)
