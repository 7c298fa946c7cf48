"""Checking a corpus's fixture: against its golden and snapshot, then against its twin."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from bc_suite import files, releases
from bc_suite.archive.read import CURRENT, LEGACY, Archive
from bc_suite.compare import runs, twins
from bc_suite.findings import BcSuiteError, Finding, errors, make
from bc_suite.golden import snapshot, store
from bc_suite.golden.corpus import Corpus, Twin
from bc_suite.golden.record import Expected
from bc_suite.golden.values import map_tensors
from bc_suite.jobs.check.as_seen import golden_as_seen
from bc_suite.jobs.check.coverage import Gap
from bc_suite.jobs.check.examination import Examination
from bc_suite.jobs.check.options import CheckOptions
from bc_suite.jobs.check.repro import Failures
from bc_suite.jobs.check.subjects import Fixture
from bc_suite.known_breaks import KnownBreaks
from bc_suite.readers.observation import Observation, WorkerDied
from bc_suite.readers.replay import Replay
from bc_suite.readers.stand_in import NoStandIn, StandIn
from bc_suite.readers.workers import Worker
from bc_suite.steps import cpu_only, placement
from bc_suite.steps.lifting import observe_all
from bc_suite.steps.trial import Trial

_RECENT_KEPT = 256
_RESTORE = "Restore it from git: fixtures are frozen."


@dataclass
class Fixtures:
    """Shared by the threads of a run. Twins are neighbours in a corpus, so `recent` spares most second replays."""

    options: CheckOptions
    recent: dict[Path, Examination] = field(default_factory=dict)
    _breaks: dict[Path, KnownBreaks] = field(default_factory=dict)
    _stand_in: StandIn = field(default_factory=StandIn)

    def replay_together(self, worker: Worker, fixtures: list[Fixture]) -> dict[Path, Examination]:
        """Begins their examinations with one request, which is far cheaper than taking turns with the worker.

        A fixture that can't be read is left out, and all are if the request fails: alone, each shows its own fault.
        """
        by_worker: dict[Worker, list[tuple[Examination, Replay]]] = defaultdict(list)
        for fixture in fixtures:
            with suppress(BcSuiteError):
                examination = self.prepared(worker, fixture)
                by_worker[examination.trial.worker].append((examination, _first_look(examination, fixture)))
        begun = {}
        for runner, looks in by_worker.items():
            with suppress(WorkerDied, BcSuiteError):
                observations = observe_all(runner, [replay for _, replay in looks])
                for (examination, _), seen in zip(looks, observations, strict=True):
                    examination.seen = seen
                    begun[examination.trial.path] = examination
        return begun

    def prepared(self, worker: Worker, fixture: Fixture) -> Examination:
        """With its files read, and nothing run. Raises BcSuiteError if they are not as they were frozen."""
        examination = self._blank(worker, fixture)
        _read(examination, fixture, self.declared(fixture.corpus))
        return examination

    def examine(
        self, worker: Worker, fixture: Fixture, begun: Examination | None = None, *, afresh: bool
    ) -> Examination:
        """With `afresh`, nothing that was seen earlier is relied on."""
        examination = self._alone(worker, fixture, begun)
        twin, anchor, seen = fixture.twin, fixture.anchor, examination.seen
        if twin and seen:
            examination.spells = twins.spelling(twin.field, seen.graph)
        if anchor:
            examination.twin = anchor.name
        if twin and anchor and seen and examination.loaded and not self.options.load_only:
            seen_of_anchor = self._sound(worker, anchor, afresh=afresh)
            if seen_of_anchor:
                comparison = examination.trial.comparison_of_replays
                findings = twins.compare(twin, anchor.name, seen_of_anchor, seen, comparison)
                expected = _expected_of_twin(twin, seen_of_anchor)
                examination.findings += _failures(examination, fixture).of_twin(findings, expected, seen)
                examination.compared.append("twin")
            else:
                message = f"its twin {anchor.name} does not pass by itself"
                examination.findings.append(make("twin-not-compared", message))
        self._settle_pinned_run(worker, examination)
        return examination

    def _settle_pinned_run(self, worker: Worker, examination: Examination) -> None:
        """Such a run has no recorded result, so it counts as compared only if it was made and had a twin."""
        golden, seen = examination.trial.golden, examination.seen
        if not (golden and golden.needs_accelerator and seen and examination.loaded):
            return
        if not examination.trial.can_run:
            examination.findings.append(self.not_run(worker))
        elif "twin" in examination.compared:
            return
        elif seen.first.error:
            examination.findings.append(runs.raised("run-error", "forward raises", seen.first.error).finding())
        examination.gaps.append(Gap("outputs"))

    def not_run(self, worker: Worker) -> Finding:
        """Why this worker makes no pinned run."""
        obstacle = None if self.options.require_accelerator else self._stand_in.beside(worker)
        if isinstance(obstacle, NoStandIn):
            message = f"pinned runs skipped: no GPU, and {obstacle.reason}"
            return make("run-not-done", message, next_step=obstacle.next_step)
        return make("missing-device", "the run was not done: pinned memory needs a real accelerator")

    def _blank(self, worker: Worker, fixture: Fixture) -> Examination:
        runner = self._runner(worker, fixture)
        trial = Trial(runner, fixture.path, None, self.options.tolerance)
        return Examination(trial, self.options, stand_in=runner.torch is not worker.torch)

    def _runner(self, worker: Worker, fixture: Fixture) -> Worker:
        """Only a torch with an accelerator can show that a result is pinned, or that it is not."""
        if worker.can_pin or self.options.load_only or fixture.case not in fixture.corpus.pinning_cases:
            return worker
        gpu = placement.for_pinning(worker.torch)
        if gpu or self.options.require_accelerator:
            return worker.on(gpu)
        sibling = self._stand_in.beside(worker)
        return sibling if isinstance(sibling, Worker) else worker

    def _sound(self, worker: Worker, anchor: Fixture, *, afresh: bool) -> Observation | None:
        """What was seen of a twin, if it passes by itself."""
        # `recent` is read once: another thread may clear it.
        examination = None if afresh else self.recent.get(anchor.path)
        if examination is None:
            examination = self._alone(worker, anchor)
        for finding in errors(examination.findings):
            # What its own twin says of it is no fault of its replay.
            is_about_twin = finding.id in twins.IDS
            is_accepted = finding.id == "graph-changed" and self.options.accept_graphs
            if not (is_about_twin or is_accepted or examination.is_declared(finding.id)):
                return None
        return examination.seen

    def _alone(self, worker: Worker, fixture: Fixture, begun: Examination | None = None) -> Examination:
        examination = begun or self._blank(worker, fixture)
        declared = self.declared(fixture.corpus)
        try:
            if not begun:
                _read(examination, fixture, declared)
                examination.seen = examination.trial.observe(graph=True)
            if examination.seen:
                examination.trial, examination.seen = cpu_only.settled(
                    examination.trial, examination.seen, examination.known_breaks
                )
            _compare(examination, fixture)
        except WorkerDied as died:
            examination.findings.append(_failures(examination, fixture).of_death(died))
        except BcSuiteError as error:
            if error.id == "no-torch":
                raise
            id = "fixture-altered" if error.id == "bad-golden" else error.id
            examination.findings.append(Finding(id, "error", str(error), next_step=error.next_step))
        if len(self.recent) > _RECENT_KEPT:
            self.recent.clear()
        self.recent[fixture.path] = examination
        return examination

    def declared(self, corpus: Corpus) -> list[KnownBreaks]:
        """The user's own known breaks, then the corpus's."""
        if corpus.folder not in self._breaks:
            self._breaks.setdefault(corpus.folder, KnownBreaks.of(corpus))
        return [self.options.known_breaks, self._breaks[corpus.folder]]


def _first_look(examination: Examination, fixture: Fixture) -> Replay:
    """The replay that costs least. If it fails, the fixture is replayed alone, and every element is seen."""
    # A checksum in place of a result serves only a comparison with the golden.
    has_other_uses = (
        examination.known_breaks or examination.options.round_trip or fixture.case in fixture.corpus.twinned_cases
    )
    return replace(examination.trial.replay(graph=True), as_bytes=True, abridged=not has_other_uses)


def _read(examination: Examination, fixture: Fixture, declared: list[KnownBreaks]) -> None:
    path, options = examination.trial.path, examination.options
    try:
        content = files.read_bytes(path)
        golden = store.load_for(path, files.sha256(content), if_altered=_RESTORE)
        if not options.accept_graphs or store.graph_path(path).exists():
            examination.snapshot = snapshot.load(path)
    except BcSuiteError:
        # Only now, since looking for each file first takes as long as reading it.
        _refuse_missing(path, needs_snapshot=not options.accept_graphs)
        raise
    # Whether a file must be rejected is a question about loading too.
    if golden.rejected or not options.load_only:
        examination.trial = Trial(examination.trial.worker, path, golden, options.tolerance)
    # Its hash vouches for it, so a record's name need only be found, which is quicker than opening the zip.
    examination.container = CURRENT if f"/{CURRENT}".encode() in content else LEGACY
    reader = examination.trial.worker.torch.build.version
    for breaks in declared:
        examination.known_breaks += breaks.covering(fixture.known_as, examination.container, fixture.writers, reader)


def _refuse_missing(archive: Path, *, needs_snapshot: bool) -> None:
    needed = [archive, store.golden_path(archive)]
    if needs_snapshot:
        needed.append(store.graph_path(archive))
    for file in needed:
        if not file.is_file():
            raise BcSuiteError(f"{file.name} is missing", id="fixture-missing", next_step=_RESTORE)


def _failures(examination: Examination, fixture: Fixture) -> Failures:
    """What a known break excuses is no failure, and nor is what a reader makes of a fixture from a later release."""
    trial = examination.trial
    reader = releases.order(trial.worker.torch.build.version)
    if all(releases.order(writer) > reader for writer in fixture.writers):
        return Failures(trial)
    excused = frozenset(id for entry in examination.known_breaks for id in entry.findings)
    return Failures(trial, fixture, excused)


def _expected_of_twin(twin: Twin, seen_of_anchor: Observation) -> Expected:
    """What the anchor's first call says that its twin's must give."""
    if not seen_of_anchor.examples:
        return Expected()
    output = seen_of_anchor.first.output
    if twin.kind == "pinned":
        output = map_tensors(output, lambda tensor: structs.replace(tensor, pinned=True))
    return Expected(output=output, mutated=seen_of_anchor.first.mutated)


def _compare(examination: Examination, fixture: Fixture) -> None:
    trial, seen = examination.trial, examination.seen
    if seen is None:
        return
    failures = _failures(examination, fixture)
    examination.findings += failures.of_load([*runs.container(seen), *runs.load(trial.golden, seen)], seen)
    if trial.golden is None:
        examination.gaps.append(Gap("outputs"))
    elif examination.loaded:
        examination.compare_graph(seen)
        if not trial.golden.needs_accelerator:
            differences, examination.rules = trial.judge(seen)
            examination.note_outputs(failures.of_calls(differences, seen))
    if not fixture.corpus.index.cases[fixture.case].changed_by_saving:
        examination.compare_round_trip(failures)
    if fixture.path.suffix == ".ptl":
        with Archive.open(fixture.path) as archive:
            examination.compare_bytecode(archive, _for_bytecode(failures, seen))


def _for_bytecode(failures: Failures, seen: Observation) -> Failures:
    """A pinned run has no recorded result. Its bytecode is held to its source, which is held to the twin."""
    golden = failures.trial.golden
    if golden and golden.needs_accelerator and seen.examples:
        return failures.held_to(golden_as_seen(golden, seen))
    return failures
