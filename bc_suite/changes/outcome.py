"""What a repair comes to: the new archive, what was mended in it, and what was left."""

from dataclasses import dataclass, field
from typing import NamedTuple

from bc_suite import releases
from bc_suite.archive.write import Copy
from bc_suite.changes import wording
from bc_suite.changes.call_repairs import CallRepairs
from bc_suite.changes.change import Change
from bc_suite.changes.provenance import AlikeCalls
from bc_suite.changes.search import Occurrence, are_remote, first_release
from bc_suite.changes.writers import FIRST
from bc_suite.findings import Finding, Severity
from bc_suite.releases import Minor
from bc_suite.script.source import Invocation


class Hazard(NamedTuple):
    """Something that is not repaired, and that some input can meet. `calls` are those that it lies in."""

    finding: Finding
    calls: tuple[Invocation, ...] = ()


class Unrepaired(NamedTuple):
    """The places where a change is still met. `severity` is for a file whose outputs were not compared."""

    change: Change
    occurrences: list[Occurrence]
    severity: Severity
    next_step: str

    def finding(self, *, verified: bool) -> Finding:
        severity = "warning" if verified and self.severity == "error" else self.severity
        return wording.finding(self.change, self.occurrences, severity, self.next_step)

    def hazard(self, meant: Minor, reader: Minor) -> Hazard | None:
        """None if no input can make the two releases differ here."""
        reaching = []
        for occurrence in self.occurrences:
            # Strides alone are no result, and a `view` that they could spoil makes the change more than remote.
            only_strides = self.change.effect == "order" and occurrence.is_remote
            is_between = min(meant, reader) < occurrence.since <= max(meant, reader)
            if is_between and not occurrence.is_idle and not only_strides:
                reaching.append(occurrence)
        if not reaching:
            return None
        calls = tuple(occurrence.at for occurrence in reaching if occurrence.at)
        return Hazard(wording.finding(self.change, reaching, "error", self.next_step), calls)


@dataclass
class Repaired:
    """The new archive, with what was done and what was not. `before` and `after` are the code files that differ.

    `mended` has each change that was repaired, with the first release that needs it. `meant` is the oldest release
    whose results the archive may be meant to give. `mended_calls` tells the repaired calls apart by their forms.
    """

    records: dict[str, bytes | Copy] = field(default_factory=dict)
    repairs: list[Finding] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    before: dict[str, str] = field(default_factory=dict)
    after: dict[str, str] = field(default_factory=dict)
    unparsed: list[str] = field(default_factory=list)
    unrepaired: list[Unrepaired] = field(default_factory=list)
    mended: list[tuple[Change, Minor]] = field(default_factory=list)
    mended_calls: set[AlikeCalls] = field(default_factory=set)
    meant: Minor = FIRST
    call_repairs: CallRepairs = field(default_factory=CallRepairs)

    @property
    def left(self) -> list[Finding]:
        return self.remaining(verified=False)

    def remaining(self, *, verified: bool) -> list[Finding]:
        """What could not be repaired. Once a golden has `verified` the file, its errors are its `hazards`."""
        findings = [_unparsed(name, "warning" if verified else "error") for name in self.unparsed]
        return findings + [unrepaired.finding(verified=verified) for unrepaired in self.unrepaired]

    def hazards(self, reader: Minor) -> list[Hazard]:
        """What can still give other results under `reader`, though a golden's calls agree."""
        hazards = [Hazard(_unparsed(name, "error")) for name in self.unparsed if reader != self.meant]
        for unrepaired in self.unrepaired:
            hazard = unrepaired.hazard(self.meant, reader)
            if hazard:
                hazards.append(hazard)
        return hazards

    def is_needed_by(self, reader: Minor) -> bool:
        """Whether a change that was repaired can reach the archive under that release."""
        return any(since <= reader for _, since in self.mended)

    def note_mended(self, change: Change, occurrences: list[Occurrence]) -> None:
        self.repairs.append(wording.repaired(change, occurrences))
        self.mended.append((change, first_release(occurrences)))
        self.mended_calls.update(occurrence.alike(change) for occurrence in occurrences)
        self.call_repairs.add(change, occurrences)

    def note_undecided(self, change: Change, occurrences: list[Occurrence]) -> None:
        """They have a repair, but the file may have been written after the change."""
        severity: Severity = "note" if _is_slight(change, occurrences) else "warning"
        self.unrepaired.append(Unrepaired(change, occurrences, severity, wording.SAY_THE_WRITER))

    def note_unrepairable(self, change: Change, occurrences: list[Occurrence]) -> None:
        severity: Severity
        if not _is_slight(change, occurrences):
            severity = "error"
        elif change.effect == "order" and not any(occurrence.obstacle for occurrence in occurrences):
            severity = "note"
        else:
            severity = "warning"
        self.unrepaired.append(Unrepaired(change, occurrences, severity, wording.why_unrepaired(occurrences)))

    def note_left_out(self, change: Change, occurrences: list[Occurrence], reader: Minor) -> None:
        """`reader` can't load their repair. That is no error if only later releases need it."""
        is_slight = _is_slight(change, occurrences)
        severity: Severity
        if all(occurrence.since > reader for occurrence in occurrences):
            severity = "note" if is_slight else "warning"
            step = "is not affected, and can't load the repair. Upgrade again when you move to a later release."
        else:
            severity = "warning" if is_slight else "error"
            step = "can't load the repair, so it was left out. Upgrade under a later release."
        self.unrepaired.append(Unrepaired(change, occurrences, severity, f"torch {releases.show(reader)} {step}"))


def _unparsed(name: str, severity: Severity) -> Finding:
    message = "this file could not be parsed, so nothing in it was repaired"
    return Finding("code-unparsed", severity, message, place=name)


def _is_slight(change: Change, occurrences: list[Occurrence]) -> bool:
    return change.effect == "order" or are_remote(occurrences)
