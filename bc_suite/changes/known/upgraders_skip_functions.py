"""Integer division, and full, in a function that is not a method."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site, Spelling
from bc_suite.script.kinds import FLOAT, REAL


def spot(site: Site) -> Hit | None:
    version = site.function.program.format_version
    if site.function.owner or site.argument(None, "rounding_mode"):
        return None
    if site.name == "full":
        is_whole = site.kind(1).name in ("int", "bool") and site.values(None, "dtype") == [None] and not site.writes
        return Hit(site.keyword("dtype", "6"), certain=True) if version < 5 and is_whole else None
    if version >= 4 or site.kind(0).name != "Tensor" or {site.kind(0), site.kind(1)} & {REAL, FLOAT}:
        return None

    def body(call: Spelling) -> str:
        whole = Spelling(call.callee, call.arguments, call.keywords | {"rounding_mode": '"trunc"'})
        test = f"H.whole({call[0]})" + (f" and H.whole({call[1]})" if site.kind(1).name == "Tensor" else "")
        return f"return {whole} if {test} else {call}"

    return Hit(site.wrap(body))


CHANGE = Change(
    id="upgraders-skip-functions",
    effect="silent",
    operators=since("1.11", "div div_ full"),
    explanation="torch's operator upgraders reach methods but not free functions, so there old integer division "
    "no longer truncates and full of an integer is no longer float32.",
    spot=spot,
    cases=("break-upgraders-skip-functions",),
    any_writer=True,
)
