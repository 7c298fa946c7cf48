"""Known changes in torch: spotting them in an archive, explaining them, and repairing them."""

from collections.abc import Iterator
from dataclasses import replace

from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.changes import channel_scales, known
from bc_suite.changes.change import Change
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.search import Occurrence, occurrences
from bc_suite.findings import Finding, Severity
from bc_suite.script.program import Program

_EFFECTS = {
    "load": "does not load",
    "run": "loads, then raises when run",
    "silent": "silently gives other results",
    "order": "gives the same values in another memory order",
}


def finding(change: Change, found: list[Occurrence], severity: Severity | None = None) -> Finding:
    """One finding for all the places where a change is met, the surest first."""
    found = sorted(
        found,
        key=lambda each: (
            not (each.hit.certain and each.settled),
            each.site.function.source.name,
            each.site.node.lineno,
        ),
    )
    first = found[0]
    doubts = ["run-time types or values"] * (not first.hit.certain) + ["which release wrote the file"] * (
        not first.settled
    )
    when = releases.show(min(each.since for each in found))
    message = f"Since torch {when} this {_EFFECTS[change.effect]}" + (
        f", depending on {' and '.join(doubts)}" if doubts else ""
    )
    return Finding(
        change.id,
        severity or ("note" if change.effect == "order" else "warning" if doubts else "error"),
        f"{message}: {change.explanation}",
        place=first.place,
        detail="\n".join(f"also {each.place}" for each in found[1:]) or None,
        next_step=None
        if any(each.hit.rewrite for each in found)
        else "No rewrite restores this; change the model's source.",
    )


def pending(change: Change, program: Program, provenance: Provenance) -> list[Occurrence]:
    """Where the change is met, less the places that an earlier upgrade repaired."""
    found = list(occurrences(change, program, provenance.written, provenance.meant))
    if change.id in provenance.repaired and change.id != "device":
        return [each for each in found if not (each.hit.rewrite and each.settled)]
    return found


def diagnose(
    archive: Archive,
    provenance: Provenance,
    reader: str | None = None,
    *,
    matches_golden: bool = False,
    upgrade_command: str | None = None,
) -> Iterator[Finding]:
    for each in _diagnose(archive, provenance, reader):
        # With every recorded call unchanged, the line is one that those calls never depend on.
        severity = "warning" if matches_golden and each.severity == "error" else each.severity
        yield replace(each, severity=severity, next_step=each.next_step or upgrade_command)


def _diagnose(archive: Archive, provenance: Provenance, reader: str | None) -> Iterator[Finding]:
    """The known changes that the archive meets under `reader`, or under the newest torch."""
    if reader is None or releases.minor(reader) >= channel_scales.SINCE:
        yield from channel_scales.spot(archive)
    program = Program.of(archive)
    for change in known.changes():
        try:
            found = pending(change, program, provenance)
        except RecursionError:
            yield Finding("code-unparsed", "warning", "the code is nested too deeply to look for known changes in it")
            return
        if found := [each for each in found if reader is None or each.since <= releases.minor(reader)]:
            yield finding(change, found)
