"""Shifting a tensor of floats."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site, Spelling
from bc_suite.script.kinds import REAL


def spot(site: Site) -> Hit | None:
    if site.kind(0).name != "Tensor":
        return None

    def body(call: Spelling) -> str:
        scaled = f"{call[0]} {'*' if 'lshift' in site.name else '/'} 2 ** {call[1]}"
        return f"return {call} if H.whole({call[0]}) else {site.stored(call, scaled)}"

    return Hit(site.wrap(body), certain=site.kind(0) == REAL)


CHANGE = Change(
    id="shift-float",
    effect="run",
    operators=since("1.12", "__lshift__ __rshift__ __ilshift__ __irshift__"),
    explanation="<< and >> take only integers; on floats they used to scale by a power of two.",
    spot=spot,
    cases=("break-shift-float",),
)
