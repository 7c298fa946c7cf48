"""The `[[operator]]` entries of known-breaks files: applying them, and writing those that would accept the errors."""

import datetime
import difflib
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

from bc_suite.findings import Finding, errors
from bc_suite.jobs.gate.comparison import SchemaComparison
from bc_suite.jobs.gate.ruling import about
from bc_suite.jobs.gate.scope import area
from bc_suite.known_breaks import PLACEHOLDER, OperatorBreak, as_toml
from bc_suite.schemas import snapshots

_FORWARD = "baseline-cannot-load"
# These say that the question was put wrongly, not that something broke.
_NEVER_MEANT = ("stale-known-break", "no-baseline")


@dataclass(frozen=True)
class Waivers:
    """The entries that apply to this torch."""

    entries: list[OperatorBreak]
    comparison: SchemaComparison
    forward: bool

    @cached_property
    def _compared(self) -> set[str]:
        return {schema.full_name for schema in self.comparison.compared + self.comparison.additions}

    @cached_property
    def _existing(self) -> set[str]:
        return {schema.full_name for schema in self.comparison.baseline.schemas + self.comparison.candidate.schemas}

    def _is_unlisted(self, name: str) -> bool:
        """Whether some release has this operator, in an area of which one side says nothing."""
        history = snapshots.through_time(name.partition(".")[0])
        return any(schema.full_name == name and not self.comparison.is_shared(area(schema)) for schema in history)

    def apply(self, findings: list[Finding]) -> list[Finding]:
        """Errors that an entry accepts become notes, and each fault of an entry is a finding."""
        failing = {(finding.operator, finding.id) for finding in errors(findings)}
        excused: set[tuple[str | None, str]] = set()
        faults = []
        for entry in self.entries:
            for name in entry.names:
                hits = failing & {(name, id) for id in entry.findings}
                if entry.expires and entry.expires < datetime.date.today():
                    faults.append(_expired(name, entry.expires, bool(hits)))
                elif hits:
                    excused |= hits
                elif fault := self._unused(entry, name):
                    faults.append(fault)
        kept = []
        for finding in findings:
            is_excused = finding.severity == "error" and (finding.operator, finding.id) in excused
            kept.append(_excused(finding) if is_excused else finding)
        return kept + faults

    def _unused(self, entry: OperatorBreak, name: str) -> Finding | None:
        if name not in self._existing and not self._is_unlisted(name):
            near = difflib.get_close_matches(name, self._existing, n=1)
            step = f"Did you mean {near[0]}? If not, remove the entry." if near else "Remove the entry."
            message = f"the known break {name} names no operator of the baseline or the candidate"
            return about(name, "stale-known-break", message, next_step=step)
        if name not in self._compared or (entry.findings == [_FORWARD] and not self.forward):
            return None
        message = f"the known break {name} expects {' or '.join(entry.findings)} here, and there is none"
        return about(name, "stale-known-break", message)


def _excused(finding: Finding) -> Finding:
    return replace(finding, severity="note", known_break=finding.operator, next_step=None)


def _expired(name: str, day: datetime.date, is_needed: bool) -> Finding:
    message = f"the known break {name} expired after {day}, and accepts nothing now"
    step = "Mend the break, or give the entry a later date." if is_needed else "Remove the entry."
    return about(name, "expired-known-break", message, next_step=step)


def accepting(findings: list[Finding]) -> str:
    """Entries that would accept the errors: one for all the operators that have the same ones."""
    ids_of = defaultdict(set)
    for finding in errors(findings):
        if finding.operator and finding.id not in _NEVER_MEANT:
            ids_of[finding.operator].add(finding.id)
    names_of = defaultdict(list)
    for name, ids in sorted(ids_of.items()):
        names_of[tuple(sorted(ids))].append(name)
    return "\n".join(
        f'[[operator]]\nname = {as_toml(names)}\nfinding = {as_toml(ids)}\nreason = "{PLACEHOLDER}"\n'
        for ids, names in sorted(names_of.items())
    )
