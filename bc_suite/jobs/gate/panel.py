"""Setting up the judges of one comparison, and putting each changed and each new schema before them."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

from bc_suite import releases
from bc_suite.findings import Finding, Severity, Step, count
from bc_suite.jobs.gate import candidates
from bc_suite.jobs.gate.bytecode import BytecodeJudge
from bc_suite.jobs.gate.comparison import SchemaComparison
from bc_suite.jobs.gate.defaults import DefaultsJudge
from bc_suite.jobs.gate.evidence import Evidence
from bc_suite.jobs.gate.forward import ForwardJudge
from bc_suite.jobs.gate.judge import SchemaJudge, is_never_saved
from bc_suite.jobs.gate.loader import Loader, ScratchLoader
from bc_suite.jobs.gate.rivals import RivalJudge
from bc_suite.jobs.gate.ruling import SchemaRuling, about, public_first
from bc_suite.jobs.gate.scratch import SCRATCH_SINCE
from bc_suite.jobs.gate.source import SourceJudge
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Worker
from bc_suite.schemas import difference, witnesses
from bc_suite.schemas.schema import Schema


def _scratch_worker(reader: Reader, stack: ExitStack) -> Worker:
    """A fresh worker of a torch with scratch namespaces: the chosen one, the running one or the reference."""
    for settings in (RunSettings(python=sys.executable), RunSettings(torch=releases.REFERENCE)):
        if releases.minor(reader.build.version) < SCRATCH_SINCE:
            reader = stack.enter_context(Reader(settings, reader.progress))
    return stack.enter_context(Worker(reader.torch))


def _by_name(schemas: Iterable[Schema]) -> list[Schema]:
    """The first overload that fits takes a call, so both sides must have theirs in one order."""
    return sorted(schemas, key=lambda schema: schema.full_name)


def _acceptance(rulings: list[SchemaRuling], release: str) -> Iterator[Finding]:
    whole = [ruling for ruling in rulings if ruling.accepted and not ruling.rejected]
    if whole:
        loaded = count(sum(ruling.accepted for ruling in whole), "witness")
        message = (
            f"source as torch {release} saved it is still accepted: "
            f"{loaded} of {count(len(whole), 'changed schema')} load"
        )
        first = min((ruling.change.old.full_name for ruling in whole), key=public_first)
        yield about(first, "calls-accepted", message)


@dataclass(frozen=True)
class _Panel:
    reader: Reader
    scratch: Worker
    comparison: SchemaComparison
    evidence: Evidence

    @property
    def release(self) -> str:
        return self.comparison.baseline.release

    @cached_property
    def baseline(self) -> dict[str, list[Schema]]:
        return difference.by_operator(self.comparison.baseline.schemas)

    @cached_property
    def version(self) -> int:
        return witnesses.format_version(self.release, self.comparison.snapshot.operator_version)

    @cached_property
    def control(self) -> Loader:
        touched = [change.old for change in self.comparison.changes] + self.comparison.additions
        olds = [old for schema in touched if not schema.is_method for old in self.baseline.get(schema.operator, [])]
        return ScratchLoader(self.scratch, self.version, "bc_baseline", _by_name(olds))

    def _candidate(self, prefix: str, schemas: list[Schema]) -> Loader:
        """The live torch, if that is the candidate, and else a scratch namespace with these of its schemas."""
        if self.comparison.described:
            return ScratchLoader(self.scratch, self.version, prefix, schemas)
        return Loader(self.reader.worker, self.version)

    def changed(self) -> Iterator[Finding]:
        changes = self.comparison.changes
        news = [schema for change in changes if not change.old.is_method for schema in change.overloads]
        judge = SchemaJudge(
            baseline=self.baseline,
            oldest=min(releases.minor(self.release), releases.minor(self.comparison.candidate.release)),
            worker=self.scratch,
            source=SourceJudge(
                self.release, self.control, self._candidate("bc_candidate", _by_name(news)), self.evidence
            ),
            bytecode=BytecodeJudge(self.scratch, self.release, self.evidence),
            defaults=DefaultsJudge(self.reader.worker, self.release),
        )
        rulings = []
        for done, change in enumerate(changes, 1):
            rulings.append(judge.judge(change))
            yield from rulings[-1].findings
            self.reader.progress(Step("changed schemas", done, len(changes)))
        yield from _acceptance(rulings, self.release)

    def rivalled(self) -> Iterator[Finding]:
        changed = {change.old for change in self.comparison.changes}
        successors = {change.new for change in self.comparison.changes}
        added = [schema for schema in self.comparison.additions if schema not in successors and not schema.is_method]
        rivals = difference.by_operator(schema for schema in added if schema.operator in self.baseline)
        kept = [old for operator in rivals for old in self.baseline[operator] if old not in changed]
        ordered = [rival for overloads in rivals.values() for rival in overloads] + _by_name(kept)
        judge = RivalJudge(self.release, self.control, self._candidate("bc_rival", ordered))
        for old in kept:
            if not is_never_saved(old):
                yield from judge.judge(old, rivals[old.operator])

    def added(self, severity: Severity) -> Iterator[Finding]:
        additions = self.comparison.additions
        judge = ForwardJudge(self.baseline, self.control, self.release, self.comparison.candidate.release, severity)
        for done, schema in enumerate(additions, 1):
            if not is_never_saved(schema) and (finding := judge.judge(schema)):
                yield finding
            self.reader.progress(Step("new schemas", done, len(additions)))


def judge(reader: Reader, comparison: SchemaComparison, evidence: Evidence, *, forward: bool) -> list[Finding]:
    with ExitStack() as stack:
        scratch = _scratch_worker(reader, stack)
        if comparison.described:
            candidates.validate(scratch, comparison.described, comparison.additions)
        panel = _Panel(reader, scratch, comparison, evidence)
        return [*panel.changed(), *panel.rivalled(), *panel.added("error" if forward else "note")]
