"""The Frobenius norm of integers."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site, odds
from bc_suite.changes.spelling import Spelling, either
from bc_suite.script.traits import Traits


def spot(site: Site) -> Hit | None:
    def through_doubles(call: Spelling) -> str:
        x = call[0]
        return either(f"H.is_whole({x})", f"{call.but(0, f'{x}.double()')}.to({x}.dtype)", call)

    if site.writes or site.writers[1] < (1, 8) or not site.may_be_whole(0):
        return None
    return Hit(through_doubles, odds(likely=Traits.INTEGER in site.traits(0)))


CHANGE = CallChange(
    id="norm-integers",
    effect="run",
    operators=since("1.13", "frobenius_norm"),
    explanation="frobenius_norm refuses integers, whose norm it used to truncate.",
    spot=spot,
    example=Sample(
        "torch.frobenius_norm(x, [0])",
        "(torch.frobenius_norm(x.double(), [0]).to(x.dtype) if H.is_whole(x) else torch.frobenius_norm(x, [0]))",
        "1.10",
    ),
    cases=("break-norm-integers",),
)
