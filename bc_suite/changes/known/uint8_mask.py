"""Masks of bytes."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site, odds
from bc_suite.script.traits import Traits


def spot(site: Site) -> Hit | None:
    mask = site.traits(1)
    # Until 1.2 a comparison gave bytes, and its repair makes it do so again where that shows.
    suspects = Traits.BYTE | Traits.ANY_DTYPE | (Traits.BOOL if site.writers[0] < (1, 2) else Traits.NONE)
    if not mask & suspects:
        return None
    # Bool tensors came with 1.2, so an older model is given bytes.
    chance = odds(likely=Traits.BYTE in mask or (Traits.ANY_DTYPE in mask and site.writers[0] < (1, 2)))
    if site.base != "index_put":
        return Hit(lambda call: call.but(1, f"H.mask({call[1]})"), chance)
    # Storing one value through one mask is done by masked_fill. Other indexing still takes bytes.
    masks = "annotate(List[Optional[Tensor]], [H.index(each) for each in {}])"
    return Hit(lambda call: call.but(1, masks.format(call[1])), chance)


CHANGE = CallChange(
    id="uint8-mask",
    effect="run",
    operators=since("2.1", "masked_fill masked_select masked_scatter index_put", in_place=True),
    explanation="a mask must be a bool tensor, where uint8 used to do.",
    spot=spot,
    example=Sample("torch.masked_fill(x, y, 0.)", "torch.masked_fill(x, H.mask(y), 0.)", "1.12"),
    cases=("break-uint8-mask",),
    helpers="""
    def mask(x: Tensor) -> Tensor:
      return x.to(11) if x.dtype == 0 else x
    def index(x: Optional[Tensor]) -> Optional[Tensor]:
      return None if x is None else H.mask(x)
    """,
)
