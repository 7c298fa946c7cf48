"""Holding a replacement to a golden: putting the calls to it, and comparing what it gives."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from bc_suite.compare import figures, runs
from bc_suite.compare.difference import CallAt, Difference, Rule
from bc_suite.compare.figures import Figures
from bc_suite.compare.other_kernels import OtherKernels, with_typical_rounding
from bc_suite.golden.record import Example, Expected, Golden, RecordedCall, Tolerance
from bc_suite.golden.values import Tensor
from bc_suite.jobs.check.replacement.adapter import Adapter, Unfit
from bc_suite.jobs.check.replacement.opening import unusable
from bc_suite.jobs.check.replacement.own_rounding import with_estimates
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation, Played
from bc_suite.readers.replay import Replay, replay_all
from bc_suite.readers.workers import Worker
from bc_suite.steps.trial import Trial


class Refusal(NamedTuple):
    """A call that has no result to compare. It has a `next_step` if it could not even be made."""

    at: CallAt
    call: RecordedCall
    why: str
    next_step: str | None = None


@dataclass(frozen=True)
class Held:
    """What came of it. `golden` has only the modes, and the results, that were compared.

    It has `lost_state` if the old model keeps some, and the differences start after each load's first call.
    """

    golden: Golden
    refusals: list[Refusal]
    differences: list[Difference]
    rules: frozenset[Rule]
    figures: Figures | None
    ungiven_gradients: list[str]
    lost_state: bool

    @property
    def compared_calls(self) -> int:
        return _distinct([call for call in self.golden.calls if any(call.results)])

    @property
    def refused_calls(self) -> int:
        return _distinct([refusal.call for refusal in self.refusals])


@dataclass(frozen=True)
class Replacement:
    """One that is open in its worker, for the model at `old`. What `tolerance` states goes before a golden's own."""

    worker: Worker
    path: Path
    old: Path
    adapter: Adapter
    tolerance: Tolerance | None

    def trial(self, golden: Golden) -> Trial:
        """The old model's, in the conditions that the replacement is run in."""
        usual = Trial(self.worker, self.old, golden, self.tolerance)
        return usual.under(self.adapter.conditions(usual.conditions), *usual.placement.notes)

    def hold(self, golden: Golden) -> Held:
        """Raises BcSuiteError if it does not load, and WorkerDied."""
        trial = self.trial(golden)
        refusals: list[Refusal] = []
        asked, put = [], []
        for number, recorded in enumerate(golden.examples):
            example = self._in_its_modes(recorded, trial)
            calls = self._put(number, example, refusals)
            asked.append(example if calls else replace(example, calls=[]))
            put.append(replace(example, calls=calls))
        golden = replace(golden, examples=asked).with_tensors(_without_layout)

        replay = dataclasses.replace(trial.replay(put, loader=self.adapter.loader), path=self.path)
        raw = self._observed(replay)
        seen = self._taken(golden, raw)
        refusals += _raised(golden, seen)
        ungiven = _ungiven_gradients(golden, seen)
        golden = with_typical_rounding(_comparable(golden, refusals, ungiven))

        differences, rules = _compared(trial, golden, seen)
        if trial.comparison.floats.heeds_float64 and golden.has_float64 and _may_be_rounding(differences):
            seen = self._taken(golden, with_estimates(self.worker, replay, raw))
            differences, rules = _compared(trial, golden, seen)
        lost_state = bool(differences) and golden.keeps_state and _starts_alike(trial, golden, seen)
        return Held(golden, refusals, differences, rules, figures.of(golden, seen, differences), ungiven, lost_state)

    def _in_its_modes(self, example: Example, trial: Trial) -> Example:
        modes = self.adapter.modes(example, trial.conditions)
        return example if modes == example.modes else example.in_mode(modes[0])

    def _put(self, number: int, example: Example, refusals: list[Refusal]) -> list[RecordedCall]:
        """All of the example's calls or none, since each may depend on those before it."""
        calls = []
        for step, call in enumerate(example.calls):
            try:
                calls.append(self.adapter.put(call))
            except Unfit as unfit:
                refusals.append(Refusal(CallAt(number, step), call, str(unfit), unfit.next_step))
        return calls if len(calls) == len(example.calls) else []

    def _observed(self, replay: Replay) -> Observation:
        (seen,) = replay_all(self.worker, [replay])
        if seen.load_error is not None:
            why = f"torch {self.worker.torch.build.version} does not load it: {messages.reason(seen.load_error)}"
            raise unusable(self.path, why, "bc-suite check --load-only says more about the file by itself.")
        return seen

    def _taken(self, golden: Golden, seen: Observation) -> Observation:
        """With each result in the old model's form."""
        examples = [example.in_mode(mode) for example in golden.examples for mode in example.modes]
        plays = []
        for example, played in zip(examples, seen.examples, strict=True):
            rounds = []
            for turn, outcomes in enumerate(played.rounds):
                expected = [call.results[turn % len(call.results)] or call.first for call in example.calls]
                rounds.append(list(map(self.adapter.taken, outcomes, expected)))
            plays.append(Played(rounds))
        return dataclasses.replace(seen, examples=plays).with_tensors(_without_layout)


def _distinct(calls: list[RecordedCall]) -> int:
    """The first few requests are in two examples, and count once."""
    return len({call.request.name if call.request else id(call) for call in calls})


def _without_layout(tensor: Tensor) -> Tensor:
    """Where and how a result lies in memory is its runtime's own affair."""
    return replace(tensor, strides=None, requires_grad=False, shares=None, pinned=False)


def _raised(golden: Golden, seen: Observation) -> list[Refusal]:
    refusals: dict[CallAt, Refusal] = {}
    for play in runs.plays(golden, seen):
        if play.outcome.error is not None and not play.expected.raises:
            refusals.setdefault(play.at, Refusal(play.at, play.call, messages.reason(play.outcome.error)))
    return list(refusals.values())


def _ungiven_gradients(golden: Golden, seen: Observation) -> list[str]:
    """The names of those that were recorded, and that the replacement knows nothing of."""
    names = []
    for play in runs.plays(golden, seen):
        if play.outcome.error is None:
            names += [name for name in play.expected.gradients if name not in play.outcome.gradients]
    return list(dict.fromkeys(names))


def _comparable(golden: Golden, refusals: list[Refusal], ungiven: list[str]) -> Golden:
    """Without what the replacement did not give. A refusal spoils its whole example, if the model keeps state."""
    refused = {refusal.at for refusal in refusals}
    spoilt = {at.example for at in refused} if golden.keeps_state else set()
    examples = []
    for number, example in enumerate(golden.examples):
        calls = []
        for step, call in enumerate(example.calls):
            if number in spoilt or CallAt(number, step) in refused:
                calls.append(replace(call, results=[None], no_grad_results=[]))
            else:
                results = [_asked_of_it(result, ungiven) for result in call.results]
                without_grad = [_asked_of_it(result, ungiven) for result in call.no_grad_results]
                calls.append(replace(call, results=results, no_grad_results=without_grad))
        examples.append(replace(example, calls=calls))
    return replace(golden, examples=examples)


def _asked_of_it(result: Expected | None, ungiven: list[str]) -> Expected | None:
    """Where the old model raised it must raise too, but in its own words."""
    if result is None:
        return None
    gradients = {name: value for name, value in result.gradients.items() if name not in ungiven}
    return replace(result, gradients=gradients, raises=[messages.ANY_WORDS] if result.raises else [])


def _comparison(trial: Trial) -> OtherKernels:
    return OtherKernels(**vars(dataclasses.replace(trial.comparison, applied=set())))


def _compared(trial: Trial, golden: Golden, seen: Observation) -> tuple[list[Difference], frozenset[Rule]]:
    comparison = _comparison(trial)
    return runs.differences(golden, seen, comparison), frozenset(comparison.applied)


def _starts_alike(trial: Trial, golden: Golden, seen: Observation) -> bool:
    for play in runs.plays(golden, seen):
        is_first = play.turn == 0 and play.at.step == 0
        if is_first and any(runs.outcome(play.call, play.expected, play.outcome, _comparison(trial))):
            return False
    return True


def _may_be_rounding(differences: list[Difference]) -> bool:
    return any(difference.rule in ("float64", "scaled-tolerance") for difference in differences)
