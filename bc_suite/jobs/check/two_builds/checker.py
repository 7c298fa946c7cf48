"""From one subject to its result under two builds. A known break excuses no difference, and is never stale."""

from dataclasses import dataclass, replace

from bc_suite.archive import bytecode
from bc_suite.archive.read import Archive
from bc_suite.compare import runs
from bc_suite.findings import BcSuiteError, Finding, errors, make
from bc_suite.jobs.check import coverage, locating, user_file
from bc_suite.jobs.check.checker import conclude, orphaned
from bc_suite.jobs.check.coverage import Gap
from bc_suite.jobs.check.examination import Examination
from bc_suite.jobs.check.fixture import Fixtures
from bc_suite.jobs.check.options import CheckOptions
from bc_suite.jobs.check.repro import Failures
from bc_suite.jobs.check.results import Result
from bc_suite.jobs.check.subjects import Fixture, Orphan, Subject
from bc_suite.jobs.check.two_builds.pair import Pair
from bc_suite.jobs.check.ways import BYTECODE, RESAVED, SOURCE
from bc_suite.readers import lacks, messages
from bc_suite.readers.observation import Observation, WorkerDied
from bc_suite.readers.workers import Torch, Worker
from bc_suite.steps.model_file import open_model
from bc_suite.steps.trial import Trial


@dataclass(frozen=True)
class _Workers:
    base: Worker
    new: Worker

    @property
    def are_fresh(self) -> bool:
        return self.base.is_fresh and self.new.is_fresh


class BuildChecker:
    """Shared by the threads of a run, each of which brings a worker of the new build."""

    def __init__(self, base: Torch, options: CheckOptions) -> None:
        self._base = base
        self._options = options
        # One each, since a stand-in accelerator is compiled for its torch.
        self._base_fixtures = Fixtures(options)
        self._new_fixtures = Fixtures(options)

    def check_all(self, worker: Worker, subjects: list[Subject]) -> list[Result]:
        with Worker(self._base) as base_worker:
            workers = _Workers(base_worker, worker)
            fixtures = [subject for subject in subjects if isinstance(subject, Fixture)]
            fixtures = fixtures if len(fixtures) > 1 else []
            under_base = self._base_fixtures.replay_together(base_worker, fixtures)
            under_new = self._new_fixtures.replay_together(worker, fixtures)
            return [
                self._check(workers, subject, under_base.get(subject.path), under_new.get(subject.path))
                for subject in subjects
            ]

    def _check(self, workers: _Workers, subject: Subject, base: Examination | None, new: Examination | None) -> Result:
        """`base` and `new` are given if the subject has been replayed with others."""
        if isinstance(subject, Orphan):
            return orphaned(subject)
        was_fresh = workers.are_fresh and not (base or new)
        result = self._judged(workers, subject, base, new)
        if result.verdict == "fail" and not was_fresh:
            # An earlier archive may have left either process in a bad state.
            workers.base.stop()
            workers.new.stop()
            result = self._judged(workers, subject, None, None)
        return result

    def _judged(self, workers: _Workers, subject: Subject, base: Examination | None, new: Examination | None) -> Result:
        try:
            if isinstance(subject, Fixture):
                examination = self._fixture(workers, subject, base, new)
            else:
                examination = self._user_file(workers, subject)
        except BcSuiteError as error:
            if error.id == "no-torch":
                raise
            examination = Examination(Trial(workers.new, subject.path, None), self._options, findings=[error.finding()])
        # With no writers, no fixture is too new to count.
        return conclude(subject, examination, examination.findings, writers=[])

    def _fixture(
        self, workers: _Workers, fixture: Fixture, base: Examination | None, new: Examination | None
    ) -> Examination:
        base = base or self._base_fixtures.prepared(workers.base, fixture)
        new = new or self._new_fixtures.prepared(workers.new, fixture)
        failures = Failures(new.trial, fixture)
        if base.seen and new.seen:
            pair = Pair(base.trial, failures, SOURCE, base.seen, new.seen)
        else:
            pair = Pair.run(base.trial, failures, SOURCE)
        new.known_breaks += [entry for entry in base.known_breaks if entry not in new.known_breaks]
        _compare(new, pair)
        if fixture.path.suffix == ".ptl":
            with Archive.open(fixture.path) as archive:
                _compare_bytecode(new, pair, archive)
        if not fixture.corpus.index.cases[fixture.case].changed_by_saving:
            _compare_round_trip(new, pair)
        if pair.loaded and not pair.made_calls:
            new.gaps.append(Gap("outputs"))
        if pair.loaded and new.trial.golden and not new.trial.can_run:
            new.findings.append(self._new_fixtures.not_run(workers.new))
        elif pair.loaded and base.trial.golden and not base.trial.can_run:
            new.findings.append(self._base_fixtures.not_run(workers.base))
        new.findings += _remarks(new, pair)
        return new

    def _user_file(self, workers: _Workers, file: Subject) -> Examination:
        options, is_last_look = self._options, workers.are_fresh
        with open_model(file.path) as model:
            golden = None if options.load_only else model.own_golden()
            base = Examination(Trial(workers.base, file.path, golden, options.tolerance), options)
            new = Examination(Trial(workers.new, file.path, golden, options.tolerance), options)
            base.container = new.container = model.archive.kind
            new.known_breaks = user_file.declared(new, file) + user_file.declared(base, file)
            pair = Pair.run(base.trial, Failures(new.trial), SOURCE)
            _compare(new, pair)
            expected = pair.expectation() if errors(new.findings) and is_last_look else None
            if expected:
                new.findings += locating.located_causes(model, replace(new.trial, golden=expected), self._base)
            _compare_bytecode(new, pair, model.archive)
            _compare_round_trip(new, pair)
            new.findings += _remarks(new, pair) + _doubts_of_file(new, pair, file)
            new.conditions = coverage.conditions(new.trial)
            if pair.loaded:
                new.gaps += coverage.gaps(model.archive, golden, new.compared)
        return new


def _compare(examination: Examination, pair: Pair) -> None:
    examination.findings += pair.findings()
    examination.rules = pair.rules
    examination.figures = pair.figures
    golden = examination.trial.golden
    if pair.loaded and all(seen.graph for seen in pair.loaded):
        examination.compared.append("graph")
    if pair.made_calls:
        examination.compared.append("outputs")
    if pair.made_calls and golden and golden.has_gradients:
        examination.compared.append("gradients")
    is_failure_foreseen = bool(examination.known_breaks or (golden and golden.rejected))
    if not pair.loaded and is_failure_foreseen and not _has_hung(pair):
        examination.compared.append("failure")


def _has_hung(pair: Pair) -> bool:
    return isinstance(pair.after, WorkerDied) and pair.after.hung


def _compare_bytecode(examination: Examination, source: Pair, archive: Archive) -> None:
    if bytecode.read(archive) is None:
        return
    for build in (source.base.worker.torch.build, examination.trial.worker.torch.build):
        if not build.has_lite_interpreter:
            examination.gaps.append(Gap("bytecode", f"torch {build.release} has no lite interpreter"))
            return
    examination.findings += Pair.run(source.base, source.failures, BYTECODE).findings()
    examination.compared.append("bytecode")


def _compare_round_trip(examination: Examination, source: Pair) -> None:
    if examination.options.round_trip and source.loaded:
        examination.findings += Pair.run(source.base, source.failures, RESAVED).findings()
        examination.compared.append("round-trip")


def _remarks(examination: Examination, pair: Pair) -> list[Finding]:
    if errors(examination.findings):
        return _on_difference(examination, pair)
    if _has_hung(pair):
        return [make("nothing-compared", f"under both builds, {pair.after}", next_step="Raise --timeout.")]
    if pair.loaded or "failure" in examination.compared:
        return []
    return [make("fails-in-both", f"its outputs were not compared: under both builds, {_failure(pair)}")]


def _failure(pair: Pair) -> str:
    if isinstance(pair.after, WorkerDied):
        return str(pair.after)
    return f"it does not load: {messages.reason(pair.after.load_error or '')}"


def _on_difference(examination: Examination, pair: Pair) -> list[Finding]:
    """Whether it is a mend or a break, as far as the golden and the known breaks can say."""
    remarks = []
    labels = ", ".join(dict.fromkeys(entry.label for entry in examination.known_breaks))
    if labels:
        remarks.append(f"a known break is declared for it ({labels}), which excuses no difference between builds")
    if _gives_golden(examination.trial, pair.after) and not _gives_golden(pair.base, pair.before):
        remarks.append("this build gives the golden's results, and the base build does not")
    return [make("break-moved", remark) for remark in remarks]


def _gives_golden(trial: Trial, seen: Observation | WorkerDied) -> bool:
    if isinstance(seen, WorkerDied) or trial.golden is None or trial.golden.needs_accelerator:
        return False
    return not errors([*runs.load(trial.golden, seen), *runs.as_findings(trial.differences(seen))])


def _doubts_of_file(examination: Examination, pair: Pair, file: Subject) -> list[Finding]:
    """A user's file passes only by its outputs, unless they ask for less or have declared that it fails."""
    if errors(examination.findings) or "failure" in examination.compared:
        return []
    lack = lacks.in_replay(pair.after) if isinstance(pair.after, Observation) else None
    if lack:
        return [lack.finding("Use a machine that has it.")]
    if not pair.loaded:
        return [make("nothing-compared", "neither build can run it")]
    if pair.made_calls or examination.options.load_only:
        return []
    return [user_file.no_golden("both builds load it", examination.trial, file.name)]


def run_findings(base: Torch, new: Torch, results: list[Result], options: CheckOptions) -> list[Finding]:
    """Those on a whole run."""
    findings = []
    if base.python == new.python:
        findings.append(make("same-build", f"both builds are the torch of {new.python}"))
    if not any(_is_telling(result, options) for result in results):
        findings.append(make("nothing-compared", "no archive ran under both builds, so they can't be said to agree"))
    return findings


def _is_telling(result: Result, options: CheckOptions) -> bool:
    """A result that is not green says enough by itself."""
    if result.verdict == "loads":
        return options.load_only
    return result.verdict != "pass" or "outputs" in result.compared or "failure" in result.compared
