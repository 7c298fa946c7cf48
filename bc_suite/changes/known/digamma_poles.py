"""digamma at zero and the negative integers."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site
from bc_suite.script.constants import VARIABLE


def spot(site: Site) -> Hit | None:
    if site.base == "digamma":
        return Hit(lambda call: f"H.infinite_at(H.poles({call[0]}), {call})")
    # polygamma of order 0 is digamma. Its in-place form takes the tensor first.
    order, x = (1, 0) if site.in_place else (0, 1)
    if site.constants(order).isdisjoint({0, VARIABLE}):
        return None
    return Hit(lambda call: f"H.infinite_at(H.poles({call[x]}, {call[order]}), {call})")


CHANGE = CallChange(
    id="digamma-poles",
    effect="silent",
    operators=since("1.8", "digamma polygamma", in_place=True),
    explanation="digamma gives -inf at zero and NaN at negative integers, where it gave inf.",
    spot=spot,
    example=Sample("torch.digamma(x)", "H.infinite_at(H.poles(x), torch.digamma(x))", "1.6"),
    cases=("break-digamma-poles",),
    helpers="""
    def poles(x: Tensor, order: int=0) -> Tensor:
      return (x <= 0) & (x == x.floor()) if order == 0 else torch.zeros_like(x, dtype=11)
    def infinite_at(mask: Tensor, x: Tensor) -> Tensor:
      return x.masked_fill_(mask, inf)
    """,
)
