"""The dtype of a trace of small integers."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site
from bc_suite.script.kinds import REAL


def spot(site: Site) -> Hit | None:
    return None if site.kind(0) == REAL else Hit(site.wrap(lambda call: f"return {call}.to({call[0]}.dtype)"))


CHANGE = Change(
    id="trace-dtype",
    effect="silent",
    operators=since("1.8", "trace"),
    explanation="the trace of integers is int64; it used to keep their dtype.",
    spot=spot,
    cases=("break-trace-dtype",),
)
