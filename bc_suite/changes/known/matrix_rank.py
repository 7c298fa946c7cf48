"""torch.matrix_rank."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site
from bc_suite.script.kinds import FLOAT, NUMBER


def spot(site: Site) -> Hit | None:
    has_tolerance = site.kind(1, "tol") in (FLOAT, NUMBER) or len(site.node.args) == 3
    return Hit(site.route("H.matrix_rank_above" if has_tolerance else "H.matrix_rank"), certain=True)


CHANGE = Change(
    id="matrix-rank",
    effect="load",
    operators=since("1.13", "matrix_rank"),
    explanation="matrix_rank gave way to linalg.matrix_rank.",
    spot=spot,
    cases=("break-matrix-rank",),
    helpers="""
    def matrix_rank(x: Tensor, symmetric: bool=False) -> Tensor:
      return torch.linalg_matrix_rank(x, hermitian=symmetric)
    def matrix_rank_above(x: Tensor, tol: float, symmetric: bool=False) -> Tensor:
      return torch.linalg_matrix_rank(x, tol, symmetric)
    """,
)
