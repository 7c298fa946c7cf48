"""torch.lstsq, called gels until 1.2."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import route


def spot(site: Site) -> Hit | None:
    return Hit(route("H.lstsq", outs=("X", "qr")), Odds.CERTAIN)


CHANGE = CallChange(
    id="lstsq",
    effect="load",
    operators=since("1.2", "gels") | since("1.13", "lstsq"),
    explanation="gels and lstsq gave way to linalg.lstsq, which has its arguments the other way round and other "
    "results.",
    spot=spot,
    example=Sample("torch.lstsq(x, y)", "H.lstsq(x, y)", "1.12"),
    cases=("break-lstsq", "break-lstsq-gels"),
    helpers="""
    def lstsq(b: Tensor, a: Tensor) -> Tuple[Tensor, Tensor]:
      right = b.unsqueeze(1) if b.dim() == 1 else b
      rows, columns = a.size(0), a.size(1)
      if rows >= columns:
        factors, tau = torch.geqrf(a)
        rotated = torch.ormqr(factors, tau, right, True, True)
        solved = torch.linalg_solve_triangular(factors[:columns], rotated[:columns], upper=True)
        solution = torch.cat([solved, rotated[columns:]])
      else:
        factors, tau = torch.geqrf(a.t())
        solved = torch.linalg_solve_triangular(factors[:rows].t(), right, upper=False)
        padded = torch.cat([solved, solved.new_zeros([columns - rows, right.size(1)])])
        solution = torch.ormqr(factors, tau, padded, True, False)
        factors = factors.t()
      return (H.by_columns(solution), H.by_columns(factors))
    """,
)
