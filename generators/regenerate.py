"""The two jobs: regenerating a corpus, and covering a field that a new torch has added."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bc_suite import releases
from bc_suite.archive.read import LEGACY
from bc_suite.findings import BcSuiteError, Finding, Progress, Step, errors
from bc_suite.golden.corpus import Corpus, Twin
from bc_suite.jobs.gate import GateOptions, gate
from bc_suite.keywords import matcher
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings
from bc_suite.schemas import snapshots
from bc_suite.schemas.live import take
from generators import authoring, catalogue
from generators.cases import Case, is_writer
from generators.catalogue import overloads
from generators.freezer import LAST_LEGACY_READER, RECORDERS, Freezer
from generators.operators import planning, writing
from generators.operators.planning import Planner


def _freeze_schemas(freezer: Freezer, release: str) -> None:
    folder = freezer.corpus.folder
    live, path = take(freezer.torches.recorder(release).first), snapshots.path_of(release, folder)
    if path.exists():
        frozen = snapshots.read(path)
        # Other operators come and go with the build, such as those for CUDA or distributed work.
        if set(frozen.options()) != set(live.options()):
            freezer.problems.append(
                Finding("fixture-changed", "error", f"torch {release}'s TensorOptions schemas differ from {path}")
            )
        return
    older = [each for each in snapshots.stored(folder) if releases.order(each) <= releases.order(release)]
    whole = not older or release == releases.REFERENCE
    snapshots.write(path, live, None if whole else snapshots.read(snapshots.path_of(older[-1], folder)))


@dataclass
class Regeneration:
    """One run of `make archives`. With `resume`, what the index already has is not written again to be verified."""

    freezer: Freezer
    progress: Progress
    keyword: str | None = None
    replace: Collection[str] = ()
    resume: bool = False
    _planners: dict[str, Planner] = field(default_factory=dict)

    def run(self, wanted: list[str]) -> None:
        corpus, torches = self.freezer.corpus, self.freezer.torches
        writers = set(wanted or [torches.own])
        for name in self.replace:
            if name not in corpus.index.cases:
                raise BcSuiteError(f"the corpus has no case {name!r} to replace")
        for name in self.replace:
            writers.update(self.freezer.forget(name))
        groups = catalogue.groups(snapshots.baseline(None, corpus).options())
        cases = [case for group, members in groups.items() for case in members if self._is_chosen(case.name, group)]
        try:
            self._craft([case for case in cases if case.how == "craft"], writers)
            for release in sorted(writers, key=releases.order):
                _freeze_schemas(self.freezer, release)
                self._write([case for case in cases if case.how != "craft"], release)
                self._write_operators(release)
                corpus.save()
                if release != releases.REFERENCE:
                    torches.close(release)
        finally:
            for group, members in groups.items():
                for case in members:
                    self._label(case.name, group, case.twin, case.changed_by_saving)

    def _is_chosen(self, case: str, group: str) -> bool:
        if self.replace:
            return case in self.replace
        operators = [word.lower() for word in re.findall(r"op-[\w.-]+", self.keyword or "")]
        return matcher(self.keyword, exact=operators)(case, [case, group])

    def _is_due(self, case: str, release: str) -> bool:
        return not (self.resume and self.freezer.is_settled(case, release))

    def _craft(self, cases: list[Case], at_hand: Collection[str]) -> None:
        for done, case in enumerate(cases, 1):
            recorders = [*RECORDERS, self.freezer.torches.own]
            if case.container == LEGACY:
                recorders = [*RECORDERS[:3], LAST_LEGACY_READER]
            if not (self.resume and case.name in self.freezer.corpus.index.cases):
                self.freezer.craft(case, list(at_hand), list(dict.fromkeys(recorders)))
            self.progress(Step("crafted", done, len(cases)))

    def _write(self, cases: list[Case], release: str) -> None:
        cases = [case for case in cases if is_writer(release, case.writers) and self._is_due(case.name, release)]
        for done, case in enumerate(cases, 1):
            is_new = not self.freezer.is_settled(case.name, release)
            self.freezer.write(case.name, release, partial(authoring.draft, case, is_new=is_new))
            self.progress(Step(f"torch {release}", done, len(cases)))

    def _label(self, case: str, group: str, twin: Twin | None = None, changed_by_saving: bool = False) -> None:
        if entry := self.freezer.corpus.index.cases.get(case):  # One that was refused has none.
            entry.group, entry.twin, entry.changed_by_saving = group, twin, changed_by_saving

    def _planner(self, release: str) -> Planner:
        if release not in self._planners:
            self._planners[release] = Planner(self.freezer.torches.recorder(release).first)
        return self._planners[release]

    def _write_operators(self, release: str) -> None:
        """The reference release chooses the calls, so that they stay the same; a newer one those of what it adds."""
        if not is_writer(release, planning.WRITERS):
            return
        choosers = [releases.REFERENCE]
        if releases.order(release) >= releases.order(releases.REFERENCE):
            choosers.insert(0, release)
        planners = {operator: self._planner(each) for each in choosers for operator in self._planner(each).schemas}
        due = [
            operator
            for operator in sorted(planners)
            if self._is_chosen(planning.case_name(operator), planning.GROUP)
            and self._is_due(planning.case_name(operator), release)
        ]
        for done, operator in enumerate(due, 1):
            if case := planners[operator].case(operator):
                self.freezer.write(case.name, release, partial(writing.draft, case))
                self._label(case.name, planning.GROUP)
            self.progress(Step(f"torch {release}'s operators", done, len(due)))


def cover(freezer: Freezer, baseline: str | None, progress: Progress) -> None:
    """Freezes twins for each field and operator that the corpus lacks, then makes this torch the baseline."""
    corpus: Corpus = freezer.corpus
    own = freezer.torches.own
    worker = freezer.torches.recorder(own).first
    live = take(worker)
    cases = [
        case for schema in live.options() for case in overloads.twins(schema) if case.name not in corpus.index.cases
    ]
    for done, case in enumerate(cases, 1):
        freezer.craft(case, [own], [own])
        freezer.entry(case.name).group = "overloads"
        progress(Step("twins", done, len(cases)))
    corpus.save()
    with Reader(RunSettings(python=worker.torch.python)) as reader:
        report = gate(reader, GateOptions(baseline=baseline, corpus=corpus.folder))
    if broken := errors(report.findings):
        # Moving the baseline now would hide them for good.
        freezer.problems += [
            *broken,
            Finding("baseline-kept", "error", "the gate still fails, so the baseline was not updated"),
        ]
    elif (
        baseline
        and Path(baseline).is_file()
        and Path(baseline).parent.resolve() != (corpus.folder / snapshots.FOLDER).resolve()
    ):
        snapshots.write(Path(baseline), live)
    else:
        _freeze_schemas(freezer, own)
        corpus.index.baseline = own
