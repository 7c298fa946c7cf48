"""Operators that for a while kept their input's strides, and give a contiguous result again."""

from bc_suite.changes import strides
from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site


def spot(site: Site) -> Hit | None:
    if site.writes or site.writers[0] < (1, 4) or strides.odds_of_mattering(site) is None:
        return None
    # Few views that suit a transposed tensor fail on a contiguous one.
    return Hit(lambda call: f"H.ordered_like({call[0]}, {call})", Odds.REMOTE)


CHANGE = CallChange(
    id="memory-order-lost",
    effect="order",
    operators=since("1.10", "scatter scatter_add")
    | since("1.11", "index_add")
    | since("1.12", "index_copy")
    | since("2.2", "matrix_exp linalg_matrix_exp"),
    explanation="results are contiguous, where they kept the strides of a transposed input.",
    spot=spot,
    example=Sample(
        "z = torch.t(x)\ntorch.matrix_exp(z)", "z = torch.t(x)\nH.ordered_like(z, torch.matrix_exp(z))", "1.12"
    ),
    cases=tuple(f"break-memory-order-lost-{name}" for name in ("scatter", "index-add", "index-copy", "matrix-exp")),
    helpers="""
    def ordered_like(x: Tensor, result: Tensor) -> Tensor:
      return result if x.layout != 0 or x.is_contiguous() else torch.empty_like(x).copy_(result)
    """,
)
