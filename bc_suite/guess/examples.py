"""Examples for the public methods of an archive."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field

from bc_suite.archive.read import Archive
from bc_suite.guess import follow
from bc_suite.guess.calls import GuessedCall, GuessedExample, written
from bc_suite.guess.candidate import Candidate
from bc_suite.guess.neighbours import Failure
from bc_suite.guess.rejections import Rejection, Unusable
from bc_suite.guess.search import TryInputs, search
from bc_suite.guess.space import InputSpace
from bc_suite.guess.variants import varied

# The first few methods get most tries.
_MAIN_METHODS = 3
MOST_TRIALS = 300
_LESSER_TRIALS = 40
_MOST_METHODS = 40
_CALLS_WITH_STATE = 3

# Calls the named method on these inputs, written as `record` takes them.
# The answer is None if that gave a usable result.
TryCall = Callable[[str, list[object]], Rejection | None]


@dataclass(frozen=True)
class Unguessed:
    """A method for which nothing ran. `closest` are the inputs that got furthest, if any could be written."""

    method: str
    closest: list[object] | None
    rejection: Rejection


@dataclass(frozen=True)
class Study:
    """The inputs that a method might take, and those among them that ran or else are the likeliest."""

    space: InputSpace
    candidate: Candidate


@dataclass
class Guess:
    """What was found for an archive's methods. `studies` has each one that inputs could be written for."""

    examples: list[GuessedExample] = field(default_factory=list)
    studies: dict[str, Study] = field(default_factory=dict)
    unguessed: list[Unguessed] = field(default_factory=list)

    @property
    def keeps_state(self) -> bool:
        return any(study.space.needs.keeps_state for study in self.studies.values())


def public_methods(archive: Archive) -> list[str]:
    """`forward` first."""
    public = [name for name in archive.root.functions if not name.startswith("_")]
    return sorted(public, key=lambda name: name != "forward")


def suggest(archive: Archive, method: str = "forward") -> list[object] | None:
    """The likeliest inputs, from the code alone. None if the method takes something that no spec can give."""
    needs = follow.needs(archive, method)
    if needs is None:
        return None
    space = InputSpace(needs)
    inputs = space.inputs(space.likeliest)
    return None if inputs is None else written(inputs)


def record_command(archive: str, method: str, inputs: list[object]) -> str:
    """The command line that records one call."""
    words = ["bc-suite", "record", archive]
    if method != "forward":
        words += ["--method", method]
    for value in inputs:
        words += ["--input", value if isinstance(value, str) else json.dumps(value)]
    return shlex.join(words)


def guess(archive: Archive, try_call: TryCall, methods: list[str]) -> Guess:
    guessed = Guess()
    for position, method in enumerate(methods[:_MOST_METHODS]):
        most_tries = MOST_TRIALS if position < _MAIN_METHODS else _LESSER_TRIALS
        _add_method(guessed, archive, method, try_call, most_tries)
    for method in methods[_MOST_METHODS:]:
        guessed.unguessed.append(Unguessed(method, None, Unusable(f"only {_MOST_METHODS} methods are tried")))
    return guessed


def _add_method(guessed: Guess, archive: Archive, method: str, try_call: TryCall, most_tries: int) -> None:
    def try_inputs(inputs: list[object]) -> Rejection | None:
        return try_call(method, written(inputs))

    needs = follow.needs(archive, method)
    if needs is None:
        guessed.unguessed.append(Unguessed(method, None, Unusable("its code can't be parsed")))
        return
    space = InputSpace(needs)
    outcome = search(space, space.likeliest, try_inputs, most_tries)
    if outcome is None:
        rejection = Unusable("no input spec gives a value of the type that it takes")
        guessed.unguessed.append(Unguessed(method, None, rejection))
    elif isinstance(outcome, Failure):
        guessed.unguessed.append(Unguessed(method, written(outcome.inputs), outcome.rejection))
        guessed.studies[method] = Study(space, space.likeliest)
    else:
        variants = varied(space, outcome, try_inputs)
        examples = [[GuessedCall(method, inputs)] for inputs in variants]
        if needs.keeps_state and _can_be_repeated(variants[0], try_inputs):
            examples[0] *= _CALLS_WITH_STATE
        guessed.examples += examples
        guessed.studies[method] = Study(space, outcome)


def _can_be_repeated(inputs: list[object], try_inputs: TryInputs) -> bool:
    if not inputs:
        return False
    return all(try_inputs(inputs) is None for _ in range(_CALLS_WITH_STATE))
