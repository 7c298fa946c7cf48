"""Checking a corpus's fixture: against its golden and snapshot, then against its twin."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bc_suite.archive.read import CURRENT, LEGACY, Archive
from bc_suite.compare import runs, twins
from bc_suite.findings import BcSuiteError, Finding, errors, make
from bc_suite.golden import store
from bc_suite.golden.corpus import Corpus
from bc_suite.jobs.check.examination import Examination
from bc_suite.jobs.check.options import CheckOptions
from bc_suite.jobs.check.subjects import Fixture
from bc_suite.known_breaks import KnownBreaks
from bc_suite.readers.observation import Observation, WorkerDied
from bc_suite.readers.workers import Worker
from bc_suite.steps.lifting import observe_all

_RECENT_KEPT = 256


@dataclass
class Fixtures:
    """Shared by the threads of a run. Twins are neighbours in a corpus, so `recent` spares most second replays."""

    options: CheckOptions
    recent: dict[Path, Examination] = field(default_factory=dict)
    _breaks: dict[Path, KnownBreaks] = field(default_factory=dict)

    def replay_together(self, worker: Worker, fixtures: list[Fixture]) -> dict[Path, Examination]:
        """Begins their examinations with one request, which is far cheaper than taking turns with the worker.

        A fixture that can't be read is left out, and all are if the request fails: alone, each shows its own fault.
        """
        examinations = []
        for fixture in fixtures:
            with suppress(BcSuiteError):
                examination = Examination(worker, fixture.path, self.options)
                _read(examination)
                examinations.append(examination)
        try:
            observations = observe_all(worker, [each.trial.replay(graph=True) for each in examinations])
        except (WorkerDied, BcSuiteError):
            return {}
        for examination, seen in zip(examinations, observations, strict=True):
            examination.seen = seen
        return {examination.path: examination for examination in examinations}

    def examine(
        self, worker: Worker, fixture: Fixture, begun: Examination | None = None, *, afresh: bool
    ) -> Examination:
        """With `afresh`, nothing that was seen earlier is relied on."""
        examination = self._alone(worker, fixture, begun)
        twin, anchor, seen = fixture.twin, fixture.anchor, examination.seen
        examination.twin = anchor.name if anchor else None
        examination.spells = twins.spelling(twin.field, seen.graph) if twin and seen else None
        if not (twin and anchor and seen and seen.load_error is None):
            return examination
        if other := self._sound(worker, anchor, afresh=afresh):
            examination.findings += twins.compare(twin, anchor.name, other, seen, examination.trial.comparison)
            examination.compared.append("twin")
        else:
            examination.findings.append(make("twin-not-compared", f"its twin {anchor.name} does not pass by itself"))
            # A pinned run has no golden, so without its twin only an error can count against it.
            if examination.golden and examination.golden.needs_accelerator and seen.examples and seen.first.error:
                examination.findings.append(runs.raised("run-error", "forward raises", seen.first.error).finding())
        return examination

    def _sound(self, worker: Worker, anchor: Fixture, *, afresh: bool) -> Observation | None:
        """What was seen of a twin, if it passes by itself. `recent` is read once: another thread may clear it."""
        examination = (None if afresh else self.recent.get(anchor.path)) or self._alone(worker, anchor)
        excused = {id for entry in examination.known_breaks for id in entry.findings}
        # What its own twin says of it is no fault of its replay.
        excused |= twins.IDS
        if self.options.accept_graphs:
            excused.add("graph-changed")
        return examination.seen if all(finding.id in excused for finding in errors(examination.findings)) else None

    def _alone(self, worker: Worker, fixture: Fixture, begun: Examination | None = None) -> Examination:
        examination = begun or Examination(worker, fixture.path, self.options)
        try:
            if not begun:
                _read(examination)
                examination.replay()
            _compare(examination)
            if not fixture.corpus.index.cases[fixture.case].changed_by_saving:
                examination.compare_round_trip()
            if fixture.path.suffix == ".ptl":
                with Archive.open(fixture.path) as archive:
                    examination.compare_bytecode(archive)
        except BcSuiteError as error:
            if error.id == "no-torch":
                raise
            id = "fixture-altered" if error.id == "bad-golden" else error.id
            examination.findings.append(Finding(id, "error", str(error), next_step=error.next_step))
        examination.known_breaks = self._declared(fixture.corpus).covering(
            [fixture.case, fixture.name], examination.container, fixture.writers, worker.torch.build.version
        )
        if len(self.recent) > _RECENT_KEPT:
            self.recent.clear()
        self.recent[fixture.path] = examination
        return examination

    def _declared(self, corpus: Corpus) -> KnownBreaks:
        if corpus.folder not in self._breaks:
            self._breaks[corpus.folder] = self.options.known_breaks + KnownBreaks.of(corpus)
        return self._breaks[corpus.folder]


def _read(examination: Examination) -> None:
    needed = [examination.path, store.golden_path(examination.path)]
    if not examination.options.accept_graphs:
        needed.append(store.graph_path(examination.path))
    for path in needed:
        if not path.is_file():
            raise BcSuiteError(f"{path.name} is missing", id="fixture-missing", next_step="Restore it from git.")
    examination.read_expectations(if_altered="Restore it from git: fixtures are frozen.")
    # Its hash vouches for it, so a record's name need only be found, which is quicker than opening the zip.
    examination.container = CURRENT if f"/{CURRENT}".encode() in examination.path.read_bytes() else LEGACY


def _compare(examination: Examination) -> None:
    seen = examination.seen
    if seen is None:
        return
    examination.findings += [*runs.container(seen), *runs.load(examination.golden, seen)]
    if examination.golden and examination.loaded:
        examination.compare_graph(seen)
        examination.compare_outputs(examination.golden, runs.as_findings(examination.trial.differences(seen)))
        if not examination.trial.can_run:
            examination.not_compared.append("outputs")
