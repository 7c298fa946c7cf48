"""The magnitude of complex numbers, which stayed contiguous for longer than that of real ones."""

from bc_suite.changes import strides
from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.script import types
from bc_suite.script.traits import Traits


def spot(site: Site) -> Hit | None:
    # Complex tensors came with 1.6.
    if site.writes or site.result != types.TENSOR or site.writers[1] < (1, 6):
        return None
    chance = strides.odds_of_mattering(site)
    if chance is None or not site.traits(0) & (Traits.COMPLEX | Traits.ANY_DTYPE):
        return None
    if Traits.COMPLEX not in site.traits(0):
        chance = Odds.REMOTE
    return Hit(lambda call: f"H.contiguous_if_complex({call[0]}, {call})", chance)


CHANGE = CallChange(
    id="memory-order-complex",
    effect="order",
    operators=since("1.12", "abs absolute prim::abs isfinite"),
    explanation="for a transposed complex input, such as stft gives, results keep its strides where they were "
    "contiguous.",
    spot=spot,
    example=Sample(
        "z = torch.t(torch.complex(x, y))\ntorch.view(torch.abs(z), [-1])",
        "z = torch.t(torch.complex(x, y))\ntorch.view(H.contiguous_if_complex(z, torch.abs(z)), [-1])",
        "1.10",
    ),
    cases=("break-memory-order-complex",),
    helpers="""
    def contiguous_if_complex(x: Tensor, result: Tensor) -> Tensor:
      return H.contiguous(result) if x.is_complex() else result
    """,
)
