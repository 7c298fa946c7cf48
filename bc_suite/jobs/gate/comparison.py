"""The two sides of the gate, and the differences between them that are in its scope."""

from dataclasses import dataclass, replace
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
        in_scope = filter(self._in_scope, self.baseline.schemas)
        return [schema for schema in in_scope if schema not in self.unavailable]

    @cached_property
    def changes(self) -> list[SchemaChange]:
        return [change for change in self._differences if change.old not in self.unavailable]

    @cached_property
    def additions(self) -> list[Schema]:
        """The candidate's new and changed schemas."""
        known = {schema.full_name for schema in self.baseline.schemas}
        added = filter(self._in_scope, difference.additions(self.baseline.schemas, self.candidate.schemas))
        return [schema for schema in added if schema.full_name in known or not self.baseline.only_leaves_out(schema)]

    @cached_property
    def without_baseline(self) -> list[Schema]:
        """The candidate's schemas in namespaces of which the baseline says nothing.

        A whole dump does say that its torch had none of torch's own, but it knows of no library that wasn't loaded.
        """
        listed = self.snapshot.namespaces() | self.baseline.namespaces
        unlisted = []
        for schema in self.candidate.schemas:
            if schema.namespace in listed or not (self.all_ops or schema.takes_options):
                continue
            if snapshots.is_from_library(schema) or not self.baseline.covers(area(schema)):
                unlisted.append(schema)
        return unlisted

    @property
    def not_compared(self) -> list[str]:
        if not self.all_ops:
            return []
        return sorted(name for name in self.baseline.areas | self.candidate.areas if not self.is_shared(name))


def _baseline(reader: Reader, options: GateOptions, corpus: Corpus) -> Snapshot:
    if options.from_python is not None:
        settings = replace(reader.settings, python=options.from_python, torch=None)
        with Reader(settings, reader.progress) as base:
            return take(base.worker, with_yaml=options.schemas is not None)
    choice = options.baseline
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


def _label(snapshot: Snapshot, options: GateOptions) -> str:
    if options.from_python is not None:
        return f"{snapshot.release} of {options.from_python}"
    return snapshot.release or str(options.baseline)


def compare(reader: Reader, options: GateOptions, corpus: Corpus, *, whole: bool) -> SchemaComparison:
    """Unless every schema is wanted, only the operators that can take TensorOptions are parsed."""
    snapshot = _baseline(reader, options, corpus)
    release = snapshot.likely_release() or releases.REFERENCE
    # A file that someone may have typed is parsed whole, so that each mistake in it is found.
    is_typed = Path(options.baseline or "").is_file() or options.schemas is not None
    operators = None if whole or is_typed else snapshot.option_operators()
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
    baseline = Side(_label(snapshot, options), release, old)
    comparison = SchemaComparison(baseline, candidate, snapshot, described, options.all_ops)
    if comparison.compared or comparison.unavailable:
        return comparison
    if options.all_ops:
        raise BcSuiteError("the baseline and the candidate have no namespace in common")
    raise BcSuiteError("the baseline has no TensorOptions operator", next_step="Use --all-ops to compare every schema.")
