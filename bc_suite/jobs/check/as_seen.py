"""Turning one replay into the expectation of another, for when a file is held to itself."""

from msgspec.structs import replace

from bc_suite.golden.record import Example, Expected, Golden
from bc_suite.readers.observation import Observation, Outcome, Played


def golden_as_seen(golden: Golden, seen: Observation) -> Golden:
    """The golden's calls, with the results that `seen` has for them."""
    plays = [example.in_mode(mode) for example in golden.examples for mode in example.modes]
    examples = [_example(example, played) for example, played in zip(plays, seen.examples, strict=True)]
    return replace(golden, examples=examples, needs_accelerator=False)


def _example(example: Example, played: Played) -> Example:
    calls = []
    for step, call in enumerate(example.calls):
        results = [_expected(outcomes[step]) for outcomes in played.rounds]
        calls.append(replace(call, results=results))
    return replace(example, calls=calls)


def _expected(outcome: Outcome) -> Expected:
    if outcome.error is not None:
        return Expected(raises=[""])  # Any error will do: its text quotes the code, which may be printed anew.
    return Expected(output=outcome.output, mutated=outcome.mutated, gradients=outcome.gradients)
