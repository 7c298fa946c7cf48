"""Operators that for a while kept their input's strides, and give a contiguous result again."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    if (
        site.writes
        or site.writers[0] < (1, 4)
        or any("?" in str(site.kind(index)) for index in range(len(site.node.args)))
    ):
        return None
    return Hit(site.wrap(lambda call: f"return torch.empty_like({call[0]}).copy_({call})"))


CHANGE = Change(
    id="memory-order-lost",
    effect="order",
    operators=since("1.10", "scatter scatter_add")
    | since("1.11", "index_add")
    | since("1.12", "index_copy")
    | since("2.2", "matrix_exp linalg_matrix_exp"),
    explanation="results are contiguous, where they kept the strides of a transposed input.",
    spot=spot,
    cases=tuple(f"break-memory-order-lost-{name}" for name in ("scatter", "index-add", "index-copy", "matrix-exp")),
)
