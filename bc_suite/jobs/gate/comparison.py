"""The two sides of the gate, and the differences between them that are in its scope."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bc_suite import releases
from bc_suite.findings import BcSuiteError
from bc_suite.golden.corpus import Corpus
from bc_suite.jobs.gate import candidates
from bc_suite.jobs.gate.candidates import Described
from bc_suite.jobs.gate.options import GateOptions
from bc_suite.jobs.gate.scope import Side, area
from bc_suite.readers.reader import Reader
from bc_suite.schemas import difference, native_yaml, snapshots
from bc_suite.schemas.difference import SchemaChange
from bc_suite.schemas.live import take
from bc_suite.schemas.schema import Schema
from bc_suite.schemas.snapshots import Snapshot


@dataclass(frozen=True)
class SchemaComparison:
    """Each side has at least the operators in scope. `described` is the candidate, unless that is a live torch."""

    baseline: Side
    candidate: Side
    snapshot: Snapshot
    described: Described | None
    all_ops: bool

    def is_shared(self, name: str) -> bool:
        """Whether both sides cover an area."""
        return self.baseline.covers(name) and self.candidate.covers(name)

    def _in_scope(self, schema: Schema) -> bool:
        return self.is_shared(area(schema)) if self.all_ops else schema.takes_options

    @cached_property
    def _differences(self) -> list[SchemaChange]:
        changes = difference.changes(self.baseline.schemas, self.candidate.schemas)
        return [change for change in changes if self._in_scope(change.old)]

    @cached_property
    def unavailable(self) -> dict[Schema, None]:
        """The baseline's schemas, in order, that the candidate's build or imports leave out."""
        missing = [change.old for change in self._differences if not change.new and not change.namesakes]
        return dict.fromkeys(filter(self.candidate.only_leaves_out, missing))

    @cached_property
    def compared(self) -> list[Schema]:
        return [each for each in self.baseline.schemas if self._in_scope(each) and each not in self.unavailable]

    @cached_property
    def changes(self) -> list[SchemaChange]:
        return [change for change in self._differences if change.old not in self.unavailable]

    @cached_property
    def additions(self) -> list[Schema]:
        """The candidate's new and changed schemas."""
        known = {schema.full_name for schema in self.baseline.schemas}
        added = filter(self._in_scope, difference.additions(self.baseline.schemas, self.candidate.schemas))
        return [schema for schema in added if schema.full_name in known or not self.baseline.only_leaves_out(schema)]

    @property
    def not_compared(self) -> list[str]:
        areas = self.baseline.areas | self.candidate.areas if self.all_ops else set()
        return sorted(name for name in areas if not self.is_shared(name))


def _baseline(reader: Reader, choice: str | None, corpus: Corpus) -> Snapshot:
    if choice and Path(choice).is_file() and native_yaml.is_yaml(Path(choice)):
        return candidates.yaml_baseline(Path(choice), corpus, reader.worker)
    return snapshots.baseline(choice, corpus)


def _describe(
    reader: Reader, options: GateOptions, snapshot: Snapshot, old: list[Schema], corpus: Corpus
) -> Described | None:
    if options.schemas is not None:
        return candidates.from_file(Path(options.schemas), snapshot, corpus, reader.worker)
    if options.add_field is not None:
        return candidates.with_field(options.add_field, options.after, old)
    return None


def compare(reader: Reader, options: GateOptions, corpus: Corpus, *, whole: bool) -> SchemaComparison:
    """Unless every schema is wanted, only the operators that can take TensorOptions are parsed."""
    snapshot = _baseline(reader, options.baseline, corpus)
    release = snapshot.likely_release() or releases.REFERENCE
    is_stored = snapshot.release is not None and not Path(options.baseline or "").is_file()
    operators = snapshot.option_operators() if is_stored and not whole and options.schemas is None else None
    old = snapshot.parsed(operators)
    described = _describe(reader, options, snapshot, old, corpus)
    if described:
        candidate = Side(described.label, described.release or release, list(described.places))
    else:
        live = take(reader.worker, with_yaml=False)
        if operators is not None:
            gained = live.option_operators() - operators
            old += snapshot.parsed(gained)
            operators |= gained
        candidate = Side(f"torch {live.release}", reader.build.release, live.parsed(operators), is_live=True)
    baseline = Side(snapshot.release or str(options.baseline), release, old)
    comparison = SchemaComparison(baseline, candidate, snapshot, described, options.all_ops)
    if comparison.compared or comparison.unavailable:
        return comparison
    if options.all_ops:
        raise BcSuiteError("the baseline and the candidate have no namespace in common")
    raise BcSuiteError("the baseline has no TensorOptions operator", next_step="Use --all-ops to compare every schema.")
