"""The magnitude of complex numbers, which stayed contiguous for longer than that of real ones."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    # Complex tensors came with 1.6.
    if site.writes or site.kind(0).name != "Tensor" or site.writers[1] < (1, 6):
        return None
    return Hit(site.route("H.finite_in_order" if site.name == "isfinite" else "H.abs_in_order"))


CHANGE = Change(
    id="memory-order-complex",
    effect="order",
    operators=since("1.12", "abs absolute prim::abs isfinite"),
    explanation="for a transposed complex input, such as stft gives, results keep its strides where they were "
    "contiguous.",
    spot=spot,
    cases=("break-memory-order-complex",),
    helpers="""
    def abs_in_order(x: Tensor) -> Tensor:
      return H.contiguous(torch.abs(x)) if x.is_complex() else torch.abs(x)
    def finite_in_order(x: Tensor) -> Tensor:
      return H.contiguous(torch.isfinite(x)) if x.is_complex() else torch.isfinite(x)
    """,
)
