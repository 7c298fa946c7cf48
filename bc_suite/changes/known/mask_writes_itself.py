"""Storing into a tensor through a mask that is the tensor itself, or a part of it."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site
from bc_suite.script.traits import Traits

_MASKS = Traits.BOOL | Traits.BYTE | Traits.ANY_DTYPE


def spot(site: Site) -> Hit | None:
    target, indices = site.argument(0), site.argument(1)
    if target is None or indices is None or not site.traits(0) & _MASKS or not site.traits(1) & _MASKS:
        return None
    if not site.analysis.origins.may_overlap(target, indices):
        return None
    # Integers were read while they were being overwritten, so a copy of them would give something else.
    copies = "annotate(List[Optional[Tensor]], [H.copy_if_mask(each) for each in {}])"
    return Hit(lambda call: call.but(1, copies.format(call[1])))


CHANGE = CallChange(
    id="mask-writes-itself",
    effect="run",
    operators=since("1.8", "index_put_ _index_put_impl_"),
    explanation="`mask[mask] = values` is refused, since the index shares its memory with what is written.",
    spot=spot,
    example=Sample(
        "torch.index_put_(x, [x], y)",
        "torch.index_put_(x, annotate(List[Optional[Tensor]], [H.copy_if_mask(each) for each in [x]]), y)",
        "1.7",
    ),
    cases=("break-mask-writes-itself",),
    helpers="""
    def copy_if_mask(x: Optional[Tensor]) -> Optional[Tensor]:
      return x.clone() if x is not None and x.dtype in [0, 11] else x
    """,
)
