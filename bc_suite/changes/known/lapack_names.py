"""The operators that torch 1.0 named after their LAPACK routines."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import route


def spot(site: Site) -> Hit | None:
    # torch has had no pivoted Cholesky factorisation since pstrf.
    return Hit(None if site.name == "pstrf" else route(f"H.{site.name}"), Odds.CERTAIN)


CHANGE = CallChange(
    id="lapack-names",
    effect="load",
    operators=since("1.1", "potrs potri trtrs btrifact btrifact_with_info btrisolve") | since("1.2", "pstrf"),
    explanation="potrs, potri, trtrs and the btri family were renamed, some with other defaults, and pstrf was "
    "dropped.",
    spot=spot,
    example=Sample("torch.potrs(x, y, True)", "H.potrs(x, y, True)", "1.0"),
    cases=("break-lapack-names",),
    helpers="""
    def potrs(b: Tensor, u: Tensor, upper: bool=True) -> Tensor:
      return torch.cholesky_solve(b.unsqueeze(1) if b.dim() == 1 else b, u, upper)
    def potri(u: Tensor, upper: bool=True) -> Tensor:
      return torch.cholesky_inverse(u, upper)
    def trtrs(b: Tensor, a: Tensor, upper: bool=True, transpose: bool=False,
              unitriangular: bool=False) -> Tuple[Tensor, Tensor]:
      right = b.unsqueeze(1) if b.dim() == 1 else b
      left = a.t() if transpose else a
      solution = torch.linalg_solve_triangular(left, right, upper=upper != transpose, unitriangular=unitriangular)
      return (H.by_columns(solution), H.by_columns(a.clone()))
    def btrifact(a: Tensor, pivot: bool=True) -> Tuple[Tensor, Tensor]:
      factors, pivots = torch.linalg_lu_factor(a, pivot=pivot)
      return (factors, pivots)
    def btrifact_with_info(a: Tensor, pivot: bool=True) -> Tuple[Tensor, Tensor, Tensor]:
      factors, pivots, info = torch.linalg_lu_factor_ex(a, pivot=pivot)
      return (factors, pivots, info)
    def btrisolve(b: Tensor, factors: Tensor, pivots: Tensor) -> Tensor:
      if b.dim() == 2:
        return torch.linalg_lu_solve(factors, pivots, b.unsqueeze(2)).squeeze(2)
      return torch.linalg_lu_solve(factors, pivots, b)
    """,
)
