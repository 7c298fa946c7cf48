"""A known change, and the places where it is met, as a finding."""

from bc_suite import releases
from bc_suite.changes.change import Change, Effect
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.search import Occurrence, are_remote, first_release
from bc_suite.changes.site import Odds
from bc_suite.changes.writers import span_text
from bc_suite.findings import BcSuiteError, Finding, Severity

NO_REPAIR = "No rewrite restores this; change the model's source."
SAY_THE_WRITER = "Say which with --written-by RELEASE, or record a golden under the torch that you trust."
_EFFECTS: dict[Effect, str] = {
    "load": "does not load",
    "run": "loads, then raises when run",
    "silent": "silently gives other results",
    "order": "gives the same values in another memory order",
    "gradient": "gives the same values with other gradients",
}


def why_unrepaired(occurrences: list[Occurrence]) -> str:
    """The next step for occurrences of which none has a repair."""
    for occurrence in occurrences:
        if occurrence.obstacle:
            return f"It can't be repaired here, since {occurrence.obstacle}; change the model's source."
    return NO_REPAIR


def finding(change: Change, occurrences: list[Occurrence], severity: Severity, next_step: str | None = None) -> Finding:
    """One finding for all the places, the surest first."""
    ordered = sorted(occurrences, key=lambda occurrence: (not occurrence.is_sure, occurrence.odds))
    doubts = []
    if ordered[0].odds is not Odds.CERTAIN:
        doubts.append("run-time types or values")
    if not ordered[0].settled:
        doubts.append("which release wrote the file")
    message = f"Since torch {releases.show(first_release(ordered))} this {_EFFECTS[change.effect]}"
    if doubts:
        message += f", depending on {' and '.join(doubts)}"
    return _at_places(change, ordered, severity, f"{message}: {change.explanation}", next_step)


def repaired(change: Change, occurrences: list[Occurrence]) -> Finding:
    """A repair that nothing in the code calls for is not worded as if the model had been wrong."""
    if not are_remote(occurrences):
        return finding(change, occurrences, "note")
    release = releases.show(first_release(occurrences))
    message = f"A precaution, which alters only the results that torch {release} changed: {change.explanation}"
    return _at_places(change, occurrences, "note", message, None)


def writer_unknown(change: Change, occurrence: Occurrence, provenance: Provenance) -> BcSuiteError:
    message = (
        f"the meaning of this line depends on which torch wrote the file, "
        f"which may be {span_text(*provenance.meant)}:\n"
        f"  {occurrence.places[0]}\n"
        f"  [{change.id}] From torch {releases.show(occurrence.since)}: {change.explanation}"
    )
    return BcSuiteError(message, id="writer-unknown", next_step=SAY_THE_WRITER)


def _at_places(
    change: Change, occurrences: list[Occurrence], severity: Severity, message: str, next_step: str | None
) -> Finding:
    places: list[str] = []
    for occurrence in occurrences:
        places += occurrence.places
    detail = "\n".join(f"also {place}" for place in places[1:])
    others = tuple(places[1:]) or None
    return Finding(
        change.id, severity, message, places[0], detail=detail or None, next_step=next_step, other_places=others
    )
