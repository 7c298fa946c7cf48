"""Running the old model again, to learn what its golden does not hold."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from bc_suite.archive import code
from bc_suite.compare import runs
from bc_suite.findings import BcSuiteError
from bc_suite.golden.record import Example, Expected, Golden, RecordedCall
from bc_suite.jobs.check.locating import OldTorches
from bc_suite.jobs.check.replacement.variations import VariedCall
from bc_suite.readers.observation import Outcome, Played, WorkerDied
from bc_suite.readers.replay import Replay
from bc_suite.readers.workers import Worker
from bc_suite.steps import float64, reach
from bc_suite.steps.lifting import observe
from bc_suite.steps.model_file import ModelFile
from bc_suite.steps.reach import Reached
from bc_suite.steps.trial import Trial


@dataclass(frozen=True)
class OldModel:
    """It is run under its golden's release if that is installed, and otherwise under the torch of `trial`."""

    model: ModelFile
    golden: Golden
    trial: Trial
    old_torches: OldTorches

    def _trials(self) -> Iterator[Trial]:
        """The golden's release gets no custom operators, so it may fail to load the model."""
        for torch in filter(None, [self.old_torches.for_trial(self.trial), self.trial.worker.torch]):
            with Worker(torch) as worker:
                yield Trial(worker, self.model.path, self.golden)

    @property
    def uncalled_methods(self) -> list[str]:
        """The public ones."""
        called = {call.method for call in self.golden.calls}
        return [name for name in code.unreached_methods(self.model.archive, called) if not name.startswith("_")]

    def reached(self) -> Reached | None:
        """The code that the golden's calls reach. None if that can't be measured."""
        archive = self.model.archive
        branching = reach.branching_of(archive)
        if branching is None:
            return None
        blocks = branching.worth_reaching(frozenset())
        if not self.uncalled_methods and not any(block.parent for block in blocks):
            return Reached(branching, frozenset(blocks))
        for trial in self._trials():
            reached = reach.measure(trial.worker, archive, self.golden.examples, trial.conditions, self.golden.rounds)
            if reached and reached.entered:
                return reached
        return None

    def answers(self, variations: list[VariedCall]) -> Golden | None:
        """A golden with an example for each, up to any call that raises. None if no torch here runs it rightly."""
        recorded = self.golden.examples[0].in_mode(self.golden.examples[0].modes[-1])
        control = replace(recorded, calls=recorded.calls[:1])
        examples = [Example(modes=control.modes, calls=[each.call] * each.times) for each in variations]
        for trial in self._trials():
            under = replace(trial.conditions, gradients=False)
            replay = Replay(self.model.path, [control, *examples], graph=False, rounds=1, conditions=under)
            try:
                seen = observe(trial.worker, replay)
            except (WorkerDied, BcSuiteError):
                continue
            if seen.load_error is not None or not _is_as_recorded(control.calls[0], seen.first, trial):
                continue
            if self.golden.has_float64:
                seen = float64.for_recording(trial.worker, replay, seen)
            answered = list(map(_answered, examples, seen.examples[1:]))
            version = trial.worker.torch.build.version
            return replace(self.golden, torch=version, conditions=under, rounds=1, examples=answered)
        return None


def _is_as_recorded(call: RecordedCall, outcome: Outcome, trial: Trial) -> bool:
    """A torch under which the model is broken would refuse every variation, and so raise no doubt."""
    differences = runs.outcome(call, replace(call.first, gradients={}), outcome, trial.comparison)
    return not any(difference.counts for difference in differences)


def _answered(example: Example, played: Played) -> Example:
    calls = []
    for call, outcome in zip(example.calls, played.first_round, strict=True):
        if outcome.error is not None:
            break
        calls.append(replace(call, results=[Expected(output=outcome.output, mutated=outcome.mutated)]))
    return replace(example, calls=calls)
