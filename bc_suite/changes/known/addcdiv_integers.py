"""addcdiv on integers."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site, Spelling
from bc_suite.script.kinds import REAL


def spot(site: Site) -> Hit | None:
    if REAL in map(site.kind, range(3)):
        return None

    def body(call: Spelling) -> str:
        value = call.keywords.get("value", "1")
        result = f'{call[0]} + ({call[1]} * int({value})).div({call[2]}, rounding_mode="trunc")'
        return f"return {site.stored(call, result)} if H.whole({call[1]}) else {call}"

    return Hit(site.wrap(body))


CHANGE = Change(
    id="addcdiv-integers",
    effect="run",
    operators=since("1.6", "addcdiv", in_place=True),
    explanation="addcdiv refuses integers, which it used to divide with truncation.",
    spot=spot,
    cases=("break-addcdiv-integers",),
)
