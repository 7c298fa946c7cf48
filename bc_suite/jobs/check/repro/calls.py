"""Which of a golden's calls a replay fails in."""

from collections.abc import Iterator
from dataclasses import dataclass

from bc_suite.compare import runs
from bc_suite.compare.difference import Difference
from bc_suite.compare.outputs import Comparison
from bc_suite.golden.record import Example, Expected, Golden, RecordedCall
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation, Outcome, Played

_NOT_IN_BYTECODE = ("output-requires-grad", "gradient-values", "scales-not-compared", "error-changed")


@dataclass(frozen=True)
class FailedCall:
    """The call at `step` of an example in one mode, as it first differs: in the round `turn`, counted from 0."""

    example: Example
    turn: int
    step: int
    expected: Expected
    outcome: Outcome
    difference: Difference

    @property
    def call(self) -> RecordedCall:
        return self.example.calls[self.step]


def plays(golden: Golden) -> list[Example]:
    """Each example in each of its modes, in the order of a replay."""
    return [example.in_mode(mode) for example in golden.examples for mode in example.modes]


def failing(golden: Golden, seen: Observation, comparison: Comparison, id: str) -> list[FailedCall]:
    """Each call that has a difference with that id, once."""
    failed: list[FailedCall] = []
    for example, played in zip(plays(golden), seen.examples, strict=False):
        firsts: dict[int, FailedCall] = {}
        for failure in _in_order(example, played, comparison):
            if failure.difference.id == id:
                firsts.setdefault(failure.step, failure)
        failed += firsts.values()
    return failed


def first_in_bytecode(golden: Golden, seen: Observation, comparison: Comparison) -> FailedCall | None:
    """The lite interpreter keeps no gradients, words its errors in its own way, and has only some of the methods."""
    for example, played in zip(plays(golden), seen.examples, strict=False):
        for failure in _in_order(example, played, comparison):
            is_absent = messages.lacks_method(failure.outcome.error or "")
            if failure.difference.id not in _NOT_IN_BYTECODE and not is_absent:
                return failure
    return None


def _in_order(example: Example, played: Played, comparison: Comparison) -> Iterator[FailedCall]:
    for turn, outcomes in enumerate(played.rounds):
        for step, (call, outcome) in enumerate(zip(example.calls, outcomes, strict=True)):
            expected = call.results[turn % len(call.results)]
            if expected is None:
                continue
            for difference in runs.outcome(call, expected, outcome, comparison):
                yield FailedCall(example, turn, step, expected, outcome, difference)
