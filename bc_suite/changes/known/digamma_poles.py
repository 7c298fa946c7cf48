"""digamma at zero and the negative integers."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site, Spelling


def spot(site: Site) -> Hit | None:
    def body(call: Spelling) -> str:
        return f"poles = ({call[0]} <= 0) & ({call[0]} == {call[0]}.floor())\nreturn {call}.masked_fill_(poles, inf)"

    return Hit(site.wrap(body))


CHANGE = Change(
    id="digamma-poles",
    effect="silent",
    operators=since("1.8", "digamma", in_place=True),
    explanation="digamma gives -inf at zero and NaN at negative integers, where it gave inf.",
    spot=spot,
    cases=("break-digamma-poles",),
)
