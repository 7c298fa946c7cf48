"""Integer division, and full, in a function that is not a method."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import UNTYPED, Hit, Site, odds
from bc_suite.changes.spelling import Spelling, either
from bc_suite.script import types

_FLOAT32 = 6


def _full(site: Site) -> Hit | None:
    asked = site.constants(None, "dtype")
    if site.writes or site.type(1) == types.FLOAT or site.type(None, "dtype") == types.INT:
        return None
    if asked == {None}:
        return Hit(lambda call: call.but("dtype", _FLOAT32), odds(certain=site.type(1) in (types.INT, types.BOOL)))
    return Hit(lambda call: call.but("dtype", f"H.given_or({call['dtype']}, {_FLOAT32})"), odds(likely=None in asked))


def _div(site: Site) -> Hit | None:
    def truncating(call: Spelling) -> str:
        tests = [f"H.is_whole({call[0]})"]
        if site.type(1) == types.TENSOR:
            tests.append(f"H.is_whole({call[1]})")
        elif site.type(1) == types.NUMBER:
            tests.append(f"H.is_whole_number({call[1]})")
        return either(" and ".join(tests), call.but("rounding_mode", '"trunc"'), call)

    if site.argument(None, "rounding_mode") or site.type(1) == types.FLOAT or not site.may_be_whole(0):
        return None
    if not site.type(0).known or not site.type(1).known:
        return UNTYPED
    if site.type(1) != types.TENSOR:
        return Hit(truncating, site.odds_of_whole(0))
    return Hit(truncating, max(site.odds_of_whole(0), site.odds_of_whole(1))) if site.may_be_whole(1) else None


def spot(site: Site) -> Hit | None:
    version = site.analysis.format_version
    if site.function.is_method:
        return None
    if site.name == "full":
        return _full(site) if version < 5 else None
    return _div(site) if version < 4 else None


CHANGE = CallChange(
    id="upgraders-skip-functions",
    effect="silent",
    operators=since("1.11", "div div_ full"),
    explanation="torch's operator upgraders reach methods but not free functions, so there old integer division "
    "no longer truncates and full of an integer is no longer float32.",
    spot=spot,
    example=Sample(
        "torch.div(x, 2)",
        '(torch.div(x, 2, rounding_mode="trunc") if H.is_whole(x) else torch.div(x, 2))',
        "1.5",
        in_function=True,
    ),
    cases=("break-upgraders-skip-functions",),
    any_writer=True,
)
