"""Taking each model as far as it is not yet done: reading it, getting its golden, judging it, and writing it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

from bc_suite import files, releases
from bc_suite.findings import BcSuiteError, Step, count
from bc_suite.findings.catalogue import KINDS
from bc_suite.jobs.migrate import baseline, setbacks, usage
from bc_suite.jobs.migrate.baseline import Baseline
from bc_suite.jobs.migrate.cache import Cache
from bc_suite.jobs.migrate.entry import ModelEntry
from bc_suite.jobs.migrate.judge import Judge
from bc_suite.jobs.migrate.options import MigrateOptions
from bc_suite.jobs.migrate.output import Place
from bc_suite.jobs.migrate.results import Migrated
from bc_suite.jobs.migrate.rows import Rows, refused_row, with_detours
from bc_suite.jobs.migrate.schedule import Releases, Turns
from bc_suite.jobs.migrate.setbacks import Setback
from bc_suite.jobs.migrate.state import State
from bc_suite.jobs.migrate.survey import Survey, survey
from bc_suite.jobs.migrate.task import Task
from bc_suite.jobs.migrate.triton import serving
from bc_suite.ledger import Ledger
from bc_suite.readers.reader import Reader
from bc_suite.steps.model_file import ModelFile, open_model

# The machine may be to blame for these, so a row that has one withdraws nothing, and is tried again next time.
_TRANSIENT = (
    "hang",
    "crash",
    "worker-error",
    "missing-device",
    "device-fault",
    "gpu-not-used",
    "missing-operator",
    "file-in-the-way",
)


@dataclass
class _Pending:
    """A model that has been read, and has no row yet."""

    task: Task
    survey: Survey
    state: State
    place: Place
    turns: Turns = field(default_factory=Turns)


class Migration:
    """One run. `rows` and `entries`, by name, fill as it goes, so that an interrupted one can still save them."""

    def __init__(
        self, target: Reader, ledger: Ledger, cache: Cache, options: MigrateOptions, lifetime: ExitStack
    ) -> None:
        self.rows: dict[str, Migrated] = {}
        self.entries: dict[str, ModelEntry] = {}
        self._target = target
        self._ledger = ledger
        self._cache = cache
        self._production = options.production()
        self._releases = Releases(target, options, lifetime)
        self._total = 0

    def run(self, tasks: list[Task]) -> None:
        self._total = len(tasks)
        models = self._read(tasks)
        # Those that are done count too, so that a rerun chooses the same.
        free = {model.task.name: model.survey.age for model in models if self._wished_release(model) is None}
        chosen = self._releases.chosen_for(free)
        to_record = []
        for model in self._not_done(models):
            wished = self._wished_release(model)
            model.turns.left = [wished] if wished else chosen[model.task.name]
            if not self._finish_without_recording(model, wished):
                to_record.append(model)
        self._record(to_record)

    def _read(self, tasks: list[Task]) -> list[_Pending]:
        models = []
        for done, task in enumerate(tasks):
            self._target.progress(Step(f"Reading {task.name}", done, len(tasks)))
            place = Place.of(self._ledger, task)
            with self._contained(task, place):
                place.require_no_rival()
                if isinstance(task.served_under, BcSuiteError):
                    raise task.served_under
                state = State(task, self._cache, self._target.settings, self._production)
                self._ledger.require_inside(state.recorded)
                self.entries[task.name] = state.entry or task.wishes
                if state.survey is None:
                    with open_model(task.source) as opened:
                        state.survey = survey(opened, gradients=task.wishes.grad)
                models.append(_Pending(task, state.survey, state, place))
        return models

    def _not_done(self, models: list[_Pending]) -> list[_Pending]:
        pending = []
        for model in models:
            task = model.task
            row = model.state.row(self._goal(model))
            if row:
                self.rows[task.name] = replace(row, archive=str(task.source), output=row.output and str(task.target))
            else:
                pending.append(model)
        if len(pending) < len(models):
            self._target.progress(Step(f"{count(len(models) - len(pending), 'model')} done and unchanged"))
        return pending

    def _goal(self, model: _Pending) -> str:
        """What a row depends on, beyond the model's own files and settings."""
        build = self._target.build
        can_try_calls = model.survey.golden_release in self._releases.at_hand
        parts = [build.version, build.build, self._target.torch.python, model.place.origin.path, can_try_calls]
        return files.sha256(ascii(parts))

    def _wished_release(self, model: _Pending) -> str | None:
        task = model.task
        wished = task.own_release or self._releases.production or model.survey.golden_release or task.wishes.release
        return self._releases.named(wished) if wished else None

    def _rows(self, model: _Pending) -> Rows:
        return Rows(model.task, model.survey, self._releases.production, self._target.build.release)

    def _open_question(self, model: _Pending) -> Setback | None:
        """If its possible writers give it different results, and nothing says which is meant."""
        if self._rows(model).release_is_given:
            return None
        for disagreement in model.survey.disagreements:
            if disagreement.since <= releases.minor(self._target.build.release):
                return setbacks.undecided(model.task, model.survey.age, disagreement)
        return None

    def _finish_without_recording(self, model: _Pending, wished: str | None) -> bool:
        """Whether it could be."""
        task = model.task
        question = self._open_question(model)
        adopts = baseline.can_adopt(task, model.survey, wished)
        if model.turns.left and not (question or adopts or model.state.entry):
            return False
        with self._contained(task, model.place), usage.opened_as_wished(task, self._target.torch) as opened:
            own_golden = opened.own_golden() if adopts else None
            if own_golden:
                self._finish(model, opened, baseline.adopted(task, own_golden))
            else:
                kept = None if question else model.state.baseline(opened.archive)
                self._finish(model, opened, question or kept or setbacks.no_release(model.survey.age))
        return True

    def _record(self, models: list[_Pending]) -> None:
        while models:
            firsts = Counter(model.turns.left[0] for model in models)
            in_order = sorted(firsts, key=releases.order)
            for release in in_order:
                self._releases.announce(release, firsts[release])
            self._under(in_order[0], [model for model in models if model.turns.left[0] == in_order[0]])
            models = [model for model in models if model.task.name not in self.rows]

    def _under(self, release: str, due: list[_Pending]) -> None:
        with ExitStack() as stack:
            try:
                trusted: Reader | Setback = stack.enter_context(self._releases.started(release))
            except BcSuiteError as error:
                trusted = setbacks.unavailable(error)
            for model in due:
                task = model.task
                with self._contained(task, model.place), usage.opened_as_wished(task, self._target.torch) as opened:
                    outcome = self._take_turn(model, opened, trusted)
                    if outcome:
                        self._finish(model, opened, outcome)

    def _take_turn(self, model: _Pending, opened: ModelFile, trusted: Reader | Setback) -> Baseline | Setback | None:
        """None if another release is to be tried."""
        turns = model.turns
        if isinstance(trusted, Setback):
            turns.after_absence(trusted, self._target.build.release)
        else:
            self._say(f"Recording {model.task.name} under torch {turns.left[0]}")
            try:
                recorded = baseline.recorded(model.task, opened, model.survey, trusted, self._target)
            except Setback as setback:
                turns.after_failure(setback, self._releases.at_hand)
            else:
                if not recorded.detours:
                    model.state.keep_baseline(recorded)
                return recorded
        return None if turns.left else turns.setback

    def _finish(self, model: _Pending, opened: ModelFile, outcome: Baseline | Setback) -> None:
        task, rows = model.task, self._rows(model)
        self._say(f"Checking {task.name} under torch {self._target.build.release}")
        model.state.forget_row()
        with ExitStack() as lifetime:
            reader = lifetime.enter_context(Reader(task.settings(self._target.settings), parent=self._target))
            judge = Judge(reader, opened, rows, lifetime, self._releases)
            if isinstance(outcome, Setback):
                self.rows[task.name] = judge.without_golden(outcome)
                return
            self.entries[task.name] = outcome.entry
            ruling = judge.with_golden(baseline.for_output(task, outcome))
            row = model.place.fill(ruling.row, ruling.contents) if ruling.contents else ruling.row
        row = with_detours(row, outcome)
        if row.output:
            row = usage.explained(row, task, opened, outcome.golden)
        if task.config:
            row = serving.explained(row, task, task.config, opened.archive, outcome.golden)
        self.rows[task.name] = row
        if row.outcome == "unverified" or any(finding.id in _TRANSIENT for finding in row.findings):
            return
        if row.outcome == "blocked":
            model.place.clear()
        model.state.keep_row(row, self._goal(model))

    def _say(self, text: str) -> None:
        self._target.progress(Step(text, len(self.rows), self._total))

    @contextmanager
    def _contained(self, task: Task, place: Place) -> Iterator[None]:
        """Makes whatever goes wrong with one file its row, so that the rest are still done."""
        try:
            yield
            return
        except BcSuiteError as error:
            refusal = error
        except OSError:
            raise
        except Exception as error:
            message = f"bc-suite failed on it: {type(error).__name__}: {error}"
            refusal = BcSuiteError(message, id="internal-error", next_step=KINDS["internal-error"].next_step)
        self.rows[task.name] = refused_row(task, refusal)
        if self.rows[task.name].outcome == "blocked":
            place.clear()
