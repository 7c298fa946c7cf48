"""torch.solve, called gesv until 1.1."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import route


def spot(site: Site) -> Hit | None:
    return Hit(route("H.solve", outs=("solution", "lu")), Odds.CERTAIN)


CHANGE = CallChange(
    id="solve",
    effect="load",
    operators=since("1.1", "gesv") | since("1.12", "solve"),
    explanation="gesv and solve gave way to linalg.solve, which has its arguments the other way round and returns"
    " no LU factors.",
    spot=spot,
    example=Sample("torch.solve(x, y)", "H.solve(x, y)", "1.10"),
    cases=("break-solve", "break-solve-gesv"),
    helpers="""
    def solve(b: Tensor, a: Tensor) -> Tuple[Tensor, Tensor]:
      factors, pivots = torch.linalg_lu_factor(a)
      solution = torch.linalg_lu_solve(factors, pivots, b.unsqueeze(1) if b.dim() == 1 else b)
      return (solution, H.by_columns(factors.expand(solution.size()[:-2] + factors.size()[-2:])))
    """,
)
