"""conj, which used to copy."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site, odds
from bc_suite.changes.spelling import route
from bc_suite.script.traits import Traits


def spot(site: Site) -> Hit | None:
    if site.writes:
        return None  # That form no longer loads, and is a dropped argument.
    may_be_complex = bool(site.traits(0) & (Traits.COMPLEX | Traits.ANY_DTYPE))
    if site.writers[0] < (1, 7):
        return Hit(route("H.conj_copy"), Odds.REMOTE, since=None if Traits.COMPLEX in site.traits(0) else "1.7")
    if not may_be_complex:
        return None
    is_refused = any(use.name == "view_as_real" for use in site.analysis.uses.of(site.node))
    return Hit(route("torch.conj_physical"), odds(likely=is_refused))


CHANGE = CallChange(
    id="conj-view",
    effect="silent",
    operators=since("1.10", "conj"),
    explanation="conj gives a view, which follows later changes to its input and which view_as_real refuses; it used "
    "to give a copy, and until 1.7 did so for a real tensor too.",
    spot=spot,
    example=Sample("torch.conj(x)", "torch.conj_physical(x)", "1.9"),
    cases=("break-conj-view",),
    helpers="""
    def conj_copy(x: Tensor) -> Tensor:
      return torch.conj(x).clone()
    """,
)
