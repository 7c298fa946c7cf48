"""Arithmetic between a bfloat16 tensor and a single complex number."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.script import types
from bc_suite.script.traits import Traits


def _is_complex_number(site: Site, position: int) -> bool:
    """A trace holds one as a tensor with no dimensions."""
    return site.type(position) == types.COMPLEX or (Traits.COMPLEX | Traits.SCALAR) in site.traits(position)


def _widening(site: Site, tensor: int, number: int) -> Hit | None:
    if not _is_complex_number(site, number) or not site.traits(tensor) & (Traits.FLOAT | Traits.ANY_DTYPE):
        return None
    if site.type(number) == types.COMPLEX:
        return Hit(lambda call: call.but(tensor, f"H.widened({call[tensor]}, True)"), Odds.REMOTE)
    return Hit(lambda call: call.but(tensor, f"H.widened({call[tensor]}, {call[number]}.is_complex())"), Odds.REMOTE)


def spot(site: Site) -> Hit | None:
    first, second = (1, 2) if site.name == "where" else (0, 1)
    return _widening(site, first, second) or _widening(site, second, first)


CHANGE = CallChange(
    id="bfloat16-complex",
    effect="run",
    operators=since("2.14", "add sub subtract rsub mul multiply div divide true_divide pow where"),
    explanation="a bfloat16 tensor and a complex number give the dtype bcomplex32, which has no arithmetic; they used "
    "to give complex64.",
    spot=spot,
    example=Sample("torch.mul(x, 2j)", "torch.mul(H.widened(x, True), 2j)", "2.13"),
    cases=("break-bfloat16-complex",),
    helpers="""
    def widened(x: Tensor, meets_complex: bool) -> Tensor:
      return x.to(6) if meets_complex and x.dtype == 15 else x
    """,
)
