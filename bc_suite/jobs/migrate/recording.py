"""Getting every model's baseline. It goes release by release, so that none is started twice."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from bc_suite import releases
from bc_suite.changes.writers import span_text
from bc_suite.findings import BcSuiteError, Step, count
from bc_suite.jobs.migrate import baseline, trusted
from bc_suite.jobs.migrate.model import Model
from bc_suite.jobs.migrate.options import MigrateOptions
from bc_suite.jobs.migrate.state import Baseline, Survey
from bc_suite.readers import envs
from bc_suite.readers.reader import Reader


@dataclass
class _Waiting:
    """A model without a baseline: the releases still to try, and the most telling failure so far."""

    model: Model
    survey: Survey
    turns: list[str] = field(default_factory=list)
    failure: Baseline | None = None


def record_all(target: Reader, surveyed: list[tuple[Model, Survey]], options: MigrateOptions) -> None:
    waiting = []
    for model, survey in surveyed:
        if model.state.baseline is None and (adopted := baseline.adopt(model)):
            model.settle(adopted)
        if model.state.baseline is None:
            waiting.append(_Waiting(model, survey))
    if waiting:
        settings = replace(target.settings, torch=None, python=options.from_python)
        with Reader(settings, target.progress) as production:
            recordings = _Recordings(target, production if options.from_python else None, options)
            recordings.plan(waiting, {model.name: survey.age for model, survey in surveyed if _is_free(model)})
            recordings.make(waiting)


def _is_free(model: Model) -> bool:
    """Whether its release is ours to choose. Those that are done count too, so that a rerun chooses the same."""
    done = model.state.baseline
    return model.wishes.release is None and not (done and done.inputs == "golden")


class _Recordings:
    def __init__(self, target: Reader, production: Reader | None, options: MigrateOptions) -> None:
        self._target, self._options = target, options
        self._open = {reader.build.release: reader for reader in (target, production) if reader}
        self._named = production.build.release if production else options.production()
        self._announced: set[str] = set()
        self._ready = {*self._open, *(env.release for env in envs.installed()), *filter(None, [envs.own_release()])}

    def plan(self, waiting: list[_Waiting], ages: dict[str, trusted.Age]) -> None:
        chosen = trusted.choose(ages, self._ready, self._target.build.release, install=self._options.install)
        for each in waiting:
            model = each.model
            # An entry that was edited for another key still has the release that an earlier run chose.
            typed = model.wishes.release if model.has_own_release else None
            wished = typed or baseline.own_release(model) or self._named or model.wishes.release
            each.turns = [self._release(wished)] if wished else chosen[model.name]
        firsts = [each.turns[0] for each in waiting if each.turns]
        for release in sorted(set(firsts), key=releases.order):
            self._announce(release, firsts.count(release))

    def _announce(self, release: str, models: int) -> None:
        where = "installed" if release in self._ready else f"not installed, about {trusted.size(release)}"
        self._target.progress(Step(f"Trusting torch {release} for {count(models, 'model')} ({where})"))
        self._announced.add(release)

    def _release(self, wished: str) -> str:
        """`1.12` is the production torch or the target, if either is a 1.12."""
        for release in reversed(self._open):
            if wished in (release, releases.show(releases.minor(release))):
                return release
        try:
            return releases.resolve(wished)
        except BcSuiteError:
            return wished  # A source build, which is refused for this model alone when its turn comes.

    def make(self, waiting: list[_Waiting]) -> None:
        while turns := [each.turns[0] for each in waiting if each.turns]:
            release = min(turns, key=releases.order)
            self._under(release, [each for each in waiting if each.turns[:1] == [release]])
        for each in waiting:
            if each.model.state.baseline is None:
                each.model.settle(each.failure or _no_release(each))

    def _under(self, release: str, due: list[_Waiting]) -> None:
        if release not in self._announced:
            self._announce(release, len(due))
        with ExitStack() as stack:
            try:
                reader = self._reader(release, stack)
            except BcSuiteError as error:
                for each in due:
                    self._unavailable(each, error)
                return
            for done, each in enumerate(due):
                self._target.progress(Step(f"Recording {each.model.name} under torch {release}", done, len(due)))
                self._attempt(each, reader)

    def _reader(self, release: str, stack: ExitStack) -> Reader:
        if release in self._open:
            return self._open[release]
        if release not in self._ready and not self._options.install:
            raise BcSuiteError(f"torch {release} is not installed", next_step=f"bc-suite envs add {release}")
        settings = replace(self._target.settings, torch=release, python=None)
        reader = stack.enter_context(Reader(settings, self._target.progress))
        _ = reader.build
        return reader

    def _unavailable(self, each: _Waiting, error: BcSuiteError) -> None:
        # With nothing older tried, the target's own results would prove nothing.
        target = releases.minor(self._target.build.release)
        each.turns = [turn for turn in each.turns[1:] if each.failure or releases.minor(turn) < target]
        step = error.next_step or "Name a torch that runs it with --from or --from-python."
        unavailable = Baseline(entry=each.model.wishes, problem=str(error), next_step=step, lasting=False)
        each.failure = each.failure or unavailable

    def _attempt(self, each: _Waiting, reader: Reader) -> None:
        outcome = baseline.make(each.model, reader, each.survey)
        del each.turns[0]
        if outcome.problem is None:
            each.turns.clear()
            each.model.settle(outcome)
            return
        if each.failure is None or (each.failure.stage == "load" and outcome.stage != "load"):
            each.failure = outcome
        if outcome.stage == "run":
            # It loads, so the inputs are the likelier fault: one more release is enough to tell.
            each.turns = [turn for turn in each.turns if turn in self._ready][:1] if each.failure is outcome else []
        elif outcome.stage != "load":
            each.turns.clear()
        if not each.turns:
            each.model.settle(each.failure)


def _no_release(each: _Waiting) -> Baseline:
    age = each.survey.age
    problem = f"no installed torch is old enough to trust: it was written by {span_text(age.oldest, age.newest)}"
    step = f"bc-suite envs add {releases.show(age.oldest)}, or name your own torch with --from-python."
    return Baseline(entry=each.model.wishes, problem=problem, next_step=step, lasting=False)
