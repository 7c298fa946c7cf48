"""The dtype of a trace of small integers."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    return Hit(lambda call: f"{call}.to({call[0]}.dtype)", site.odds_of_whole(0)) if site.may_be_whole(0) else None


CHANGE = CallChange(
    id="trace-dtype",
    effect="silent",
    operators=since("1.8", "trace"),
    explanation="the trace of integers is int64; it used to keep their dtype.",
    spot=spot,
    example=Sample("torch.trace(x)", "torch.trace(x).to(x.dtype)", "1.6"),
    cases=("break-trace-dtype",),
)
