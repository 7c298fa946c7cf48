"""Arguments that an operator no longer takes."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import Spelling, route
from bc_suite.script import types


def _without_tolerance(call: Spelling) -> Spelling:
    return call.first(1).but("hermitian", call.get(2, "hermitian", "False"))


def spot(site: Site) -> Hit | None:
    if site.name == "linalg_svd" and len(site.node.args) == 3:
        return Hit(route("H.svd"), Odds.CERTAIN)
    if site.name == "linalg_matrix_rank" and site.argument(1) and site.type(1) == types.NONE:
        return Hit(_without_tolerance, Odds.CERTAIN)
    if site.name == "linalg_matrix_rank" and site.type(1) == types.optional(types.FLOAT):
        return Hit(route("H.matrix_rank_optional"), Odds.CERTAIN)
    if site.name == "unflatten" and site.argument(3) and site.constants(3) == {None}:
        return Hit(lambda call: call.first(3), Odds.CERTAIN)
    if site.name == "conj" and site.writes:
        return Hit(lambda call: call.to("torch.conj_physical"), Odds.CERTAIN)
    return None


CHANGE = CallChange(
    id="dropped-argument",
    effect="load",
    operators=since("1.9", "linalg_svd")
    | since("1.10", "conj")
    | since("1.11", "linalg_matrix_rank")
    | since("1.13", "unflatten"),
    explanation="linalg.svd lost compute_uv, conj its out, linalg.matrix_rank its tol=None, and unflatten its "
    "names=None.",
    spot=spot,
    example=Sample("torch.unflatten(x, 0, [1, -1], None)", "torch.unflatten(x, 0, [1, -1])", "1.8"),
    cases=(
        "break-dropped-argument-svd",
        "break-dropped-argument-conj",
        "break-dropped-argument-rank",
        "break-dropped-argument-unflatten",
    ),
    helpers="""
    def svd(x: Tensor, full_matrices: bool, compute_uv: bool) -> Tuple[Tensor, Tensor, Tensor]:
      u, s, vh = torch.linalg_svd(x, full_matrices)
      return (u, s, vh) if compute_uv else (x.new_zeros([0]), s, x.new_zeros([0]))
    def matrix_rank_optional(x: Tensor, tol: Optional[float], hermitian: bool=False) -> Tensor:
      if tol is None:
        return torch.linalg_matrix_rank(x, hermitian=hermitian)
      return torch.linalg_matrix_rank(x, tol, hermitian)
    """,
)
