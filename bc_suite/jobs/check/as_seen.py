"""Turning one replay into the expectation of another: for a file that is held to itself, or to another build."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from bc_suite.golden.record import Example, Expected, Golden
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation, Outcome, Played

# From the phrases that a golden has for an error, if any, and the error that was seen, to those that another must have.
Phrasing = Callable[[list[str], str], list[str]]
# A sentence's end, a path or an address. What follows may differ between two builds that mean the same.
_UNSTABLE = re.compile(r"\. |[\s\"'(]/|\.\./|0x[0-9a-f]{4}")
# The same for any call that fits no overload: the sentence after it says why.
_NO_OVERLOAD = "Arguments for call are not valid. "


def any_error(recorded: list[str], error: str) -> list[str]:
    """For a file that was saved again: an error's text quotes the code, which may be printed anew."""
    return messages.faults_in(error) or [messages.ANY_WORDS]


def same_error(recorded: list[str], error: str) -> list[str]:
    if messages.mentions(error, recorded):
        return recorded
    return _UNSTABLE.split(messages.reason(error).removeprefix(_NO_OVERLOAD))[:1]


def golden_as_seen(golden: Golden, seen: Observation, phrasing: Phrasing = any_error) -> Golden:
    """The golden's calls, with the results that `seen` has for them."""
    plays = iter(seen.examples)
    examples = [_example(example, [next(plays) for _ in example.modes], phrasing) for example in golden.examples]
    return replace(golden, examples=examples, needs_accelerator=False)


def _example(example: Example, in_each_mode: list[Played], phrasing: Phrasing) -> Example:
    calls = []
    for step, call in enumerate(example.calls):
        results: list[list[Expected | None]] = [[], []]
        for mode, played in enumerate(in_each_mode):
            results[mode] = [_expected(outcomes[step], call.first, phrasing) for outcomes in played.rounds]
        calls.append(replace(call, results=results[0], no_grad_results=results[1]))
    return replace(example, calls=calls)


def _expected(outcome: Outcome, recorded: Expected, phrasing: Phrasing) -> Expected:
    if outcome.error is not None:
        return Expected(raises=phrasing(recorded.raises, outcome.error))
    return Expected(output=outcome.output, mutated=outcome.mutated, gradients=outcome.gradients)
