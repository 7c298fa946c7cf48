"""A model's place in the output folder: filling it, clearing it, and saying what else stands there."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from bc_suite import files
from bc_suite.archive.read import Archive
from bc_suite.changes.provenance import differ_only_in_record
from bc_suite.files import Content
from bc_suite.findings import BcSuiteError, Finding, make
from bc_suite.jobs.migrate.results import Migrated
from bc_suite.jobs.migrate.task import Task
from bc_suite.ledger import Ledger, Origin

# The page tells of the last run, whatever that was given.
PAGE_ORIGIN = Origin("", "")


@dataclass(frozen=True)
class Place:
    ledger: Ledger
    task: Task
    origin: Origin

    @classmethod
    def of(cls, ledger: Ledger, task: Task, sha256: str | None = None) -> "Place":
        if sha256 is None:
            try:
                sha256 = files.sha256(task.source)
            except BcSuiteError:
                sha256 = "unreadable"
        return cls(ledger, task, ledger.origin_of(task.source, sha256))

    @property
    def _name(self) -> str:
        return self.task.relative.as_posix()

    def require_no_rival(self) -> None:
        rival = self.ledger.rival(self._name, self.origin)
        if rival:
            source = os.path.normpath(self.ledger.folder / rival.path)
            message = f"{self.task.target} was migrated from another file, {source}"
            step = "Give -o a folder of its own; or remove that output, with its golden and snapshot."
            raise BcSuiteError(message, id="file-in-the-way", next_step=step)

    def fill(self, row: Migrated, contents: dict[Path, Content]) -> Migrated:
        """The row of a model that has passed, as it is once writing has been tried."""
        target = self.task.target
        obstacles = self.ledger.put(self._name, self.origin, contents, self.task.mode)
        if not obstacles:
            return replace(row, output=str(target))
        finding = in_the_way(obstacles)
        is_there = target.is_file() and not self.ledger.link_on_the_way(target)
        if is_there and _is_same_model(target, contents[target]):
            caveats = [*row.caveats, f"{finding.message}, so it has not got this run's golden"]
            return replace(row, output=str(target), caveats=caveats, findings=[*row.findings, finding])
        cause = f"it matches, but was not written: {finding.message}"
        findings = [*row.findings, finding]
        return replace(row, outcome="unverified", cause=cause, next_step=finding.next_step, findings=findings)

    def clear(self) -> None:
        self.ledger.withdraw(self._name, self.origin)


def _is_same_model(path: Path, content: Content) -> bool:
    if files.sha256(path) == files.sha256(content):
        return True
    if not isinstance(content, Path):
        return False
    try:
        with Archive.open(path) as standing, Archive.open(content) as new:
            return differ_only_in_record(standing, new)
    except BcSuiteError:
        return False


def in_the_way(obstacles: list[Path]) -> Finding:
    names = " and ".join(map(str, obstacles))
    if len(obstacles) > 1:
        return make("file-in-the-way", f"{names} exist, and no migration wrote them")
    kind = "is a link" if obstacles[0].is_symlink() else "exists"
    return make("file-in-the-way", f"{names} {kind}, and no migration wrote it")


def remarks(ledger: Ledger, tasks: list[Task], copied: list[Path], rows: list[Migrated]) -> list[Finding]:
    """On the files in the output folder that this run does not vouch for."""
    vouched_for = {row.name for row in rows if row.output}
    verified = {task.relative.as_posix() for task in tasks if task.name in vouched_for}
    current = {*verified, *(path.as_posix() for path in copied)}
    left_over = []
    for entry in ledger.entries():
        if entry.name not in current and entry.origin.path and _holds(ledger, entry.name):
            left_over.append(entry.name)
    findings = []
    if left_over:
        message = f"an earlier run wrote these, and this one did not check them: {', '.join(sorted(left_over))}"
        findings.append(make("output-left-over", message))
    for task in tasks:
        name = task.relative.as_posix()
        if name not in verified and name not in left_over and os.path.lexists(task.target):
            message = f"{task.target} is not verified: no migration wrote it, and it was left as it is"
            findings.append(make("file-in-the-way", message))
    return findings


def _holds(ledger: Ledger, name: str) -> bool:
    return ledger.folder / name in ledger.written(name)
