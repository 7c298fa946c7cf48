"""The Frobenius norm of integers."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site, Spelling
from bc_suite.script.kinds import REAL


def spot(site: Site) -> Hit | None:
    if site.kind(0) == REAL or site.writers[1] < (1, 8) or site.writes:
        return None

    def body(call: Spelling) -> str:
        return f"return {call.but(0, f'{call[0]}.double()')}.to({call[0]}.dtype) if H.whole({call[0]}) else {call}"

    return Hit(site.wrap(body))


CHANGE = Change(
    id="norm-integers",
    effect="run",
    operators=since("1.13", "frobenius_norm"),
    explanation="frobenius_norm refuses integers, whose norm it used to truncate.",
    spot=spot,
    cases=("break-norm-integers",),
)
