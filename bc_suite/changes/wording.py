"""A known change, and the places where it is met, as a finding."""

from bc_suite import releases
from bc_suite.changes.change import Change, Effect
from bc_suite.changes.search import Occurrence
from bc_suite.changes.site import Odds
from bc_suite.findings import Finding, Severity

NO_REPAIR = "No rewrite restores this; change the model's source."
_EFFECTS: dict[Effect, str] = {
    "load": "does not load",
    "run": "loads, then raises when run",
    "silent": "silently gives other results",
    "order": "gives the same values in another memory order",
    "gradient": "gives the same values with other gradients",
}


def is_sure(occurrence: Occurrence) -> bool:
    return occurrence.odds is Odds.CERTAIN and occurrence.settled


def why_unrepaired(occurrences: list[Occurrence]) -> str:
    """The next step for occurrences of which none has a repair."""
    obstacle = next((each.obstacle for each in occurrences if each.obstacle), None)
    return f"It can't be repaired here, since {obstacle}; change the model's source." if obstacle else NO_REPAIR


def finding(change: Change, occurrences: list[Occurrence], severity: Severity, next_step: str | None = None) -> Finding:
    """One finding for all the places, the surest first."""
    ordered = sorted(occurrences, key=lambda each: (not is_sure(each), each.odds))
    doubts = []
    if ordered[0].odds is not Odds.CERTAIN:
        doubts.append("run-time types or values")
    if not ordered[0].settled:
        doubts.append("which release wrote the file")
    message = f"Since torch {releases.show(min(each.since for each in ordered))} this {_EFFECTS[change.effect]}"
    if doubts:
        message += f", depending on {' and '.join(doubts)}"
    return _at_places(change, ordered, severity, f"{message}: {change.explanation}", next_step)


def repaired(change: Change, occurrences: list[Occurrence]) -> Finding:
    """A repair that nothing in the code calls for is not worded as if the model had been wrong."""
    if any(each.odds is not Odds.REMOTE for each in occurrences):
        return finding(change, occurrences, "note")
    release = releases.show(min(each.since for each in occurrences))
    message = f"A precaution, which alters only the results that torch {release} changed: {change.explanation}"
    return _at_places(change, occurrences, "note", message, None)


def _at_places(
    change: Change, occurrences: list[Occurrence], severity: Severity, message: str, next_step: str | None
) -> Finding:
    first, *others = [place for each in occurrences for place in each.places]
    detail = "\n".join(f"also {place}" for place in others) or None
    return Finding(change.id, severity, message, place=first, detail=detail, next_step=next_step)
