"""Arguments that an operator no longer takes."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site, Spelling, literal


def spot(site: Site) -> Hit | None:
    if site.name == "linalg_svd" and len(site.node.args) == 3:
        return Hit(site.route("H.svd"), certain=True)
    if site.name == "linalg_matrix_rank" and literal(site.argument(1)) is None:
        without = site.edit(
            lambda call: Spelling(
                call.callee,
                call.arguments[:1],
                call.keywords | dict(zip(["hermitian"], call.arguments[2:], strict=False)),
            )
        )
        return Hit(without, certain=True)
    if site.name == "unflatten" and literal(site.argument(3)) is None:
        return Hit(site.edit(lambda call: Spelling(call.callee, call.arguments[:3], call.keywords)), certain=True)
    return None


CHANGE = Change(
    id="dropped-argument",
    effect="load",
    operators=since("1.9", "linalg_svd") | since("1.11", "linalg_matrix_rank") | since("1.13", "unflatten"),
    explanation="linalg.svd lost compute_uv, linalg.matrix_rank its tol=None, and unflatten its names=None.",
    spot=spot,
    cases=("break-dropped-argument-svd", "break-dropped-argument-rank", "break-dropped-argument-unflatten"),
    helpers="""
    def svd(x: Tensor, full_matrices: bool, compute_uv: bool) -> Tuple[Tensor, Tensor, Tensor]:
      u, s, vh = torch.linalg_svd(x, full_matrices)
      return (u, s, vh) if compute_uv else (x.new_zeros([0]), s, x.new_zeros([0]))
    """,
)
