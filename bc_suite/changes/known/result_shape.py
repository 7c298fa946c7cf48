"""Results that had another shape in a corner case."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site, odds
from bc_suite.changes.spelling import Spelling, either
from bc_suite.script.constants import literal
from bc_suite.script.traits import Traits


def _reads_the_inverse(site: Site) -> bool:
    match site.analysis.flow.takers.get(site.node):
        case [_, inverse, _]:
            return bool(inverse.readers)
    return True


def _nuclear_norm(site: Site) -> Hit | None:
    position = 2 if site.type(1, "dim").name == "List" else 1

    def keeping_one(call: Spelling) -> str:
        reduced = call.giving(position, "keepdim", False)
        return either(call.get(position, "keepdim", ""), f"{reduced}.unsqueeze(-1)", reduced)

    keeps = site.constants(position, "keepdim")
    return None if keeps <= {None, False} else Hit(keeping_one, odds(certain=keeps == {True}))


def spot(site: Site) -> Hit | None:
    if site.writes:
        return None
    if site.name == "masked_select":
        if not site.traits(0) & (Traits.SCALAR | Traits.ANY_DTYPE):
            return None
        return Hit(lambda call: f"H.scalar_if_both({call[0]}, {call[1]}, {call})", Odds.REMOTE)
    if site.name == "nuclear_norm":
        return _nuclear_norm(site)
    asked = site.argument(2, "return_inverse")
    if (asked is None or literal(asked) is False) and _reads_the_inverse(site):
        return Hit(lambda call: call.giving(2, "return_inverse", call.get(3, "return_counts", "False")), Odds.REMOTE)
    return None


CHANGE = CallChange(
    id="result-shape",
    effect="silent",
    operators=since("1.5", "masked_select") | since("1.7", "nuclear_norm") | since("2.2", "_unique2"),
    explanation="masked_select of a 0-dim tensor has one dimension, nuclear_norm with keepdim keeps both, and "
    "unique with counts gives no inverse unless it is asked for.",
    spot=spot,
    example=Sample("torch.masked_select(x, y)", "H.scalar_if_both(x, y, torch.masked_select(x, y))", "1.4"),
    cases=(),
    helpers="""
    def scalar_if_both(x: Tensor, mask: Tensor, result: Tensor) -> Tensor:
      return result.squeeze(0) if x.dim() == 0 and mask.dim() == 0 else result
    """,
)
