"""What a repair comes to: the new archive, what was mended in it, and what was left."""

from dataclasses import dataclass, field
from typing import NamedTuple

from bc_suite import releases
from bc_suite.archive.write import Copy
from bc_suite.changes import wording
from bc_suite.changes.change import Change
from bc_suite.changes.search import Occurrence, are_remote, first_release
from bc_suite.findings import Finding, Severity
from bc_suite.releases import Minor


class Unrepaired(NamedTuple):
    """The places where a change is still met. `severity` and `next_step` hold until a golden has verified the file."""

    change: Change
    occurrences: list[Occurrence]
    severity: Severity
    next_step: str

    def finding(self, *, verified: bool) -> Finding:
        if verified:
            return wording.finding(self.change, self.occurrences, self.lowered)
        return wording.finding(self.change, self.occurrences, self.severity, self.next_step)

    @property
    def lowered(self) -> Severity:
        return "warning" if self.severity == "error" else self.severity


@dataclass
class Repaired:
    """The new archive, with what was done and what was not. `before` and `after` are the code files that differ.

    `mended` has each change that was repaired, with the first release that needs it. `left_out` are those whose
    repair the reader can't load.
    """

    records: dict[str, bytes | Copy] = field(default_factory=dict)
    repairs: list[Finding] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    before: dict[str, str] = field(default_factory=dict)
    after: dict[str, str] = field(default_factory=dict)
    unparsed: list[str] = field(default_factory=list)
    unrepaired: list[Unrepaired] = field(default_factory=list)
    mended: list[tuple[Change, Minor]] = field(default_factory=list)
    left_out: list[Unrepaired] = field(default_factory=list)

    @property
    def left(self) -> list[Finding]:
        return self.remaining(verified=False)

    def remaining(self, *, verified: bool) -> list[Finding]:
        """What could not be repaired. It is no error once a golden has `verified` that it doesn't matter here."""
        findings = []
        for name in self.unparsed:
            message = "this file could not be parsed, so nothing in it was repaired"
            findings.append(Finding("code-unparsed", "warning" if verified else "error", message, place=name))
        for unrepaired in self.unrepaired:
            findings.append(unrepaired.finding(verified=verified))
        for left in self.left_out:
            # A later release will need the repair whatever the golden shows, so the next step stays.
            severity = left.lowered if verified else left.severity
            findings.append(wording.finding(left.change, left.occurrences, severity, left.next_step))
        return findings

    def note_mended(self, change: Change, occurrences: list[Occurrence]) -> None:
        self.repairs.append(wording.repaired(change, occurrences))
        self.mended.append((change, first_release(occurrences)))

    def note_undecided(self, change: Change, occurrences: list[Occurrence]) -> None:
        """They have a repair, but the file may have been written after the change."""
        severity: Severity = "note" if _is_slight(change, occurrences) else "warning"
        self.unrepaired.append(Unrepaired(change, occurrences, severity, wording.SAY_THE_WRITER))

    def note_unrepairable(self, change: Change, occurrences: list[Occurrence]) -> None:
        severity: Severity
        if not _is_slight(change, occurrences):
            severity = "error"
        elif any(occurrence.obstacle for occurrence in occurrences):
            severity = "warning"
        else:
            severity = "note"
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
        self.left_out.append(Unrepaired(change, occurrences, severity, f"torch {releases.show(reader)} {step}"))


def _is_slight(change: Change, occurrences: list[Occurrence]) -> bool:
    return change.effect == "order" or are_remote(occurrences)
