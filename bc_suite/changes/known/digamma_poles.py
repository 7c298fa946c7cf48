"""digamma at zero and the negative integers."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    return Hit(lambda call: f"H.infinite_at(H.poles({call[0]}), {call})")


CHANGE = CallChange(
    id="digamma-poles",
    effect="silent",
    operators=since("1.8", "digamma", in_place=True),
    explanation="digamma gives -inf at zero and NaN at negative integers, where it gave inf.",
    spot=spot,
    example=Sample("torch.digamma(x)", "H.infinite_at(H.poles(x), torch.digamma(x))", "1.6"),
    cases=("break-digamma-poles",),
    helpers="""
    def poles(x: Tensor) -> Tensor:
      return (x <= 0) & (x == x.floor())
    def infinite_at(mask: Tensor, x: Tensor) -> Tensor:
      return x.masked_fill_(mask, inf)
    """,
)
