"""addcdiv on integers."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site
from bc_suite.changes.spelling import Spelling, either


def spot(site: Site) -> Hit | None:
    def truncating(call: Spelling) -> str:
        value = call.keywords.get("value", "1")
        result = f'{call[0]}.add({call[1]}.mul(int({value})).div({call[2]}, rounding_mode="trunc"))'
        return either(f"H.is_whole({call[1]}) and H.is_whole({call[2]})", site.stored(call, result), call)

    return Hit(truncating) if site.may_be_whole(1) and site.may_be_whole(2) else None


CHANGE = CallChange(
    id="addcdiv-integers",
    effect="run",
    operators=since("1.6", "addcdiv", in_place=True),
    explanation="addcdiv refuses integers, which it used to divide with truncation.",
    spot=spot,
    example=Sample(
        "torch.addcdiv(x, y, y)",
        '(x.add(y.mul(int(1)).div(y, rounding_mode="trunc")) if H.is_whole(y) and H.is_whole(y) '
        "else torch.addcdiv(x, y, y))",
        "1.0",
    ),
    cases=("break-addcdiv-integers",),
)
