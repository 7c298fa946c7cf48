"""Covering what a build or a library has added: twins for each new field, and then a new baseline.

The fixtures are made and checked in a scratch corpus, so that a field which is wrong never makes its own goldens.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from bc_suite.findings import BcSuiteError, Finding, Step, count, errors, make
from bc_suite.golden.corpus import Corpus, Spellings, Twin
from bc_suite.jobs.check import CheckOptions, check_subjects, select
from bc_suite.jobs.gate import GateOptions, fields, gate
from bc_suite.jobs.gate.comparison import SchemaComparison, compare
from bc_suite.readers.reader import Reader
from bc_suite.schemas import snapshots
from bc_suite.schemas.live import take
from bc_suite.schemas.schema import CORE_FIELDS, Argument, Schema
from generators import authoring, staging
from generators.cases import Case
from generators.catalogue import overloads, pinning
from generators.drafts import Inexpressible
from generators.freezer import Freezer
from generators.recording import golden_of, raised
from generators.spellings import Stated

# The corpus's baseline, once that is no release.
_OWN_BASELINE = "baseline.txt"
# Moving the baseline silences these, so they are shown one last time.
_LAST_WARNINGS = ("field-missed", "field-inconsistent")


@dataclass
class Cover:
    """One run of `--cover`. `inert` names the overloads on which a contrast is not meant to show."""

    freezer: Freezer
    reader: Reader
    options: GateOptions
    stated: Stated
    inert: frozenset[str]

    @property
    def corpus(self) -> Corpus:
        return self.freezer.corpus

    def run(self) -> list[Finding]:
        """Returns what the user should know. What went wrong is among the freezer's problems."""
        self._require_known_names()
        findings = gate(self.reader, self.options).findings
        remarks = [finding for finding in findings if finding.id in _LAST_WARNINGS]
        self.freezer.problems += [finding for finding in errors(findings) if finding.id != "field-uncovered"]
        if self.freezer.problems:
            return [*remarks, _kept("the gate fails, so nothing was frozen")]
        self._freeze()
        if self.freezer.problems:
            return [*remarks, _kept("the twins do not pass, so nothing was frozen")]
        if errors(findings):
            self.freezer.problems += errors(gate(self.reader, self.options).findings)
        if self.freezer.problems:
            return [*remarks, _kept("the gate still fails")]
        return [*remarks, self._move_baseline()]

    @cached_property
    def _comparison(self) -> SchemaComparison:
        return compare(self.reader, self.options, self.corpus, whole=True)

    @cached_property
    def _schemas(self) -> list[Schema]:
        """The new and changed ones that get twins."""
        gainers = {schema for field in fields.gained(self._comparison.changes) for schema in field.schemas}
        return [schema for schema in self._comparison.additions if schema.takes_options or schema in gainers]

    @cached_property
    def _new_fields(self) -> dict[str, Argument]:
        """Those that an operator gained, or that came with a new one. A field with no default is the gate's affair."""
        gained = {field.name for field in fields.gained(self._comparison.changes)}
        operators = {schema.operator for schema in self._schemas}
        familiar = set(CORE_FIELDS)
        for schema in self._comparison.baseline.schemas:
            if schema.takes_options or schema.operator in operators:
                familiar.update(schema.by_name)
        declarations: dict[str, Argument] = {}
        for schema in self._schemas:
            for field in overloads.optional_fields(schema):
                if field.name in gained or field.name not in familiar:
                    declarations.setdefault(field.name, field)
        return declarations

    @cached_property
    def _spellings(self) -> dict[str, Spellings]:
        spellings = overloads.spellings_in(self.corpus)
        for name, field in self._new_fields.items():
            if name not in spellings or name in self.stated.fields:
                spellings[name] = self.stated.spellings(field)
        return spellings

    def _require_known_names(self) -> None:
        unknown_fields = self.stated.fields - self._new_fields.keys()
        if unknown_fields:
            new_fields = ", ".join(self._new_fields) or "none"
            raise BcSuiteError(f"{min(unknown_fields)} is not a new field; those are: {new_fields}")
        unknown_overloads = self.inert - set(map(_short_name, self._schemas))
        if unknown_overloads:
            raise BcSuiteError(f"--inert {min(unknown_overloads)}: no overload of that name has a new field")

    def _freeze(self) -> None:
        with staging.scratch_corpus(self.corpus) as scratch:
            drafter = Freezer(scratch, self.freezer.torches)
            schema_of = self._craft(drafter)
            self.freezer.problems += drafter.problems
            if not scratch.index.cases:
                return
            self.freezer.problems += self._check(scratch, schema_of)
            if self.freezer.problems:
                return
            for name in self._new_fields:
                self.corpus.index.fields[name] = self._spellings[name]
            staging.copy_cases(schema_of, scratch, self.corpus)
            self.freezer.added += drafter.added

    def _craft(self, drafter: Freezer) -> dict[str, Schema]:
        """Makes the cases that the corpus lacks, and returns the schema of each."""
        own = self.freezer.torches.own
        schema_of = {}
        for done, schema in enumerate(self._schemas, 1):
            for case in filter(self._is_missing, self._cases(schema)):
                drafter.craft(case, [own], [own])
                drafter.label(case.name, "overloads", case.twin)
                drafter.require_fixture(case)
                schema_of[case.name] = schema
            self.reader.progress(Step("twins", done, len(self._schemas)))
        return schema_of

    def _is_missing(self, case: Case) -> bool:
        return case.name not in self.corpus.index.cases

    def _cases(self, schema: Schema) -> list[Case]:
        anchor, *neutrals = overloads.twins(schema, self._spellings)
        contrasts = list(self._contrasts(schema, anchor))
        cases = [anchor, *neutrals, *contrasts]
        if not any(map(self._is_missing, cases)) or anchor.raises or self._has_stable_values(anchor):
            return cases
        # Its result is uninitialised, so values are compared only where a contrast sets them.
        for case in filter(self._is_missing, neutrals):
            if self._has_stable_values(case):
                message = f"its values are set, and those of its twin {anchor.name} are uninitialised"
                self.freezer.problems.append(make("twin-output", message, place=case.name, detail=case.code))
        cases = [replace(case, metadata_only=True) for case in (anchor, *neutrals)]
        for case in contrasts:
            cases.append(replace(case, metadata_only=case.needs_accelerator or not self._has_stable_values(case)))
        return cases

    def _contrasts(self, schema: Schema, anchor: Case) -> Iterator[Case]:
        for field in overloads.optional_fields(schema):
            if field.name == pinning.FIELD:
                yield from pinning.cases_of(schema)
            elif field.name in self._spellings and not anchor.raises:
                case = overloads.spelled_case(schema, field.name, self._spellings[field.name].contrast)
                twin = Twin(anchor.name, field.name, "inert" if _short_name(schema) in self.inert else "contrast")
                # An operator that can't honour the field may say so.
                yield replace(case, twin=twin, raises=(field.name,), may_raise=True)

    def _has_stable_values(self, case: Case) -> bool:
        recorder = self.freezer.torches.recorder(self.freezer.torches.own)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.pt")
            path.write_bytes(authoring.crafted(case))
            try:
                golden = golden_of(recorder, replace(case, metadata_only=False), path)
            except Inexpressible:
                return False
        return not raised(golden)

    def _check(self, scratch: Corpus, schema_of: dict[str, Schema]) -> list[Finding]:
        """What `check` would say of the new fixtures, beside the frozen ones that they are twins of."""
        anchors = {entry.twin.of for entry in scratch.index.cases.values() if entry.twin}
        staging.copy_cases(anchors & self.corpus.index.cases.keys(), self.corpus, scratch)
        case_of = {entry.crafted_fixture: name for name, entry in scratch.index.cases.items()}
        problems = []
        ignoring = []
        for result in check_subjects(self.reader, select([scratch.folder]), CheckOptions()).results:
            schema = schema_of.get(case_of.get(result.archive, ""))
            for finding in errors(result.findings):
                if schema and finding.id == "field-ignored":
                    ignoring.append(schema)
                else:
                    problems.append(_at_fixture(finding, result.archive))
        if ignoring:
            problems.append(_ignored_by(ignoring))
        return problems

    def _move_baseline(self) -> Finding:
        """Only the one that the gate was held to may move, and only if it is a file of ours that isn't frozen."""
        given = self.options.baseline
        if self.options.from_python or (given and not snapshots.is_replaceable_file(Path(given))):
            return _kept(f"{given or self.options.from_python} is not a snapshot of your own")
        live = take(self.reader.worker)
        if given:
            snapshots.write(Path(given), live)
            return Finding("baseline-moved", "note", f"{given} now holds the schemas of torch {live.release}")
        release = self.freezer.torches.own
        stored = snapshots.nearest_stored(release, self.corpus.folder)
        if stored and stored.release == release and stored.lines.keys() == live.lines.keys():
            self.corpus.index.baseline = release
        else:
            snapshots.write(self.corpus.folder / snapshots.FOLDER / _OWN_BASELINE, live, stored)
            self.corpus.index.baseline = _OWN_BASELINE
        self.corpus.save()
        return Finding("baseline-moved", "note", f"the corpus's baseline is now torch {live.release}")


def _short_name(schema: Schema) -> str:
    return schema.full_name.removeprefix("aten::")


def _at_fixture(finding: Finding, fixture: str) -> Finding:
    return Finding(finding.id, "error", finding.message, fixture, finding.expected, finding.seen, finding.detail)


def _ignored_by(schemas: list[Schema]) -> Finding:
    names = list(dict.fromkeys(map(_short_name, schemas)))
    flags = " ".join(f"--inert {name}" for name in names)
    step = f"Make them honour the field. If it is not meant to show in them, add: {flags}"
    return make("field-ignored", f"the contrast changes nothing in {count(len(names), 'overload')}", next_step=step)


def _kept(reason: str) -> Finding:
    return Finding("baseline-kept", "note", f"the baseline was not moved: {reason}")
