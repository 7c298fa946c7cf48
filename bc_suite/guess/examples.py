"""Examples for every public method of an archive, found by trial."""

import json
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from bc_suite.archive.read import Archive
from bc_suite.guess import follow
from bc_suite.guess.candidates import Candidate, Candidates
from bc_suite.guess.search import MOST_TRIALS, Failure, Trial, search
from bc_suite.guess.slots import BATCH, HEIGHT, WIDTH

_MOST_METHODS = 40
_MOST_VARIANTS = 6
_LESSER_TRIALS = 40
_STEPS = 3


@dataclass(frozen=True)
class GuessedCall:
    method: str
    inputs: list[object]


@dataclass(frozen=True)
class Unguessed:
    """A method for which nothing ran. `closest` are the inputs that got furthest, if any could be written."""

    method: str
    closest: list[object] | None
    error: str


@dataclass
class Guess:
    """Each example is a sequence of calls on one load."""

    examples: list[list[GuessedCall]] = field(default_factory=list)
    unguessed: list[Unguessed] = field(default_factory=list)


def public_methods(archive: Archive) -> list[str]:
    """`forward` first."""
    return sorted((name for name in archive.root.methods if not name.startswith("_")), key="forward".__ne__)


def suggest(archive: Archive, method: str = "forward") -> list[object] | None:
    """The likeliest inputs, from the code alone. None if the method takes something that no spec can give."""
    needs = follow.needs(archive, method)
    if needs is None:
        return None
    candidates = Candidates(needs)
    return candidates.inputs(candidates.first)


def record_command(archive: str, method: str, inputs: list[object]) -> str:
    """The command line that records one call."""
    words = ["bc-suite", "record", archive, *([] if method == "forward" else ["--method", method])]
    for value in inputs:
        words += ["--input", value if isinstance(value, str) else json.dumps(value)]
    return shlex.join(words)


def guess(archive: Archive, trial: Callable[[str, list[object]], str | None], methods: list[str]) -> Guess:
    """`trial(method, inputs)` gives None if the call has a usable result, or else its error."""
    guessed = Guess()
    for position, method in enumerate(methods):
        needs = follow.needs(archive, method) if position < _MOST_METHODS else None
        if needs is None:
            why = "its code can't be parsed" if position < _MOST_METHODS else f"only {_MOST_METHODS} methods are tried"
            guessed.unguessed.append(Unguessed(method, None, why))
            continue
        candidates, attempt = Candidates(needs), partial(trial, method)
        found = search(candidates, candidates.first, attempt, MOST_TRIALS if position < 3 else _LESSER_TRIALS)
        if found is None:
            guessed.unguessed.append(Unguessed(method, None, "no input spec gives a value of the type that it takes"))
        elif isinstance(found, Failure):
            guessed.unguessed.append(Unguessed(method, found.inputs, found.error))
        else:
            first, *others = (GuessedCall(method, inputs) for inputs in _varied(candidates, found, attempt))
            repeats = needs.keeps_state and first.inputs and all(attempt(first.inputs) is None for _ in range(_STEPS))
            guessed.examples += [[first] * (_STEPS if repeats else 1), *([call] for call in others)]
    return guessed


def _varied(candidates: Candidates, found: Candidate, trial: Trial) -> list[list[object]]:
    """The inputs that were found, then those that run with other sizes, padding, values, dtypes and options."""
    varied = [candidates.inputs(found) or []]

    def add(inputs: list[object] | None) -> bool:
        runs = inputs is not None and inputs not in varied and trial(inputs) is None
        if runs:
            varied.append(inputs or [])
        return runs

    second = next((each for each in _resized(candidates, found) if add(candidates.inputs(each))), found)
    add(candidates.inputs(second, padded=True))
    tensors = [candidates.leaves[leaf] for leaf in candidates.forms(found)]
    # Nothing says whether such a tensor holds floats, and the division of integers has changed.
    if any(slot.divided for slot in tensors) and not any(slot.forms or slot.weak_forms for slot in tensors):
        add(candidates.inputs(found, integers=True))
    for candidate in [*_with_optional(candidates, found, trial), *_other_values(candidates, found)]:
        if len(varied) < _MOST_VARIANTS:
            add(candidates.inputs(candidate))
    return varied


def _resized(candidates: Candidates, found: Candidate) -> Iterator[Candidate]:
    """Second shapes, the most different first, with a wider range of values. Odd sizes bring out rounding."""
    names = candidates.size_names(found)
    smaller = found
    for name in names:
        if name != BATCH:
            smaller = smaller.resized(name, found.size(name) // (3 if name == HEIGHT else 2) | 1)
    aligned = found.resized(HEIGHT, 64).resized(WIDTH, 96)
    batch = 2 if found.size(BATCH) != 2 else 3
    for shaped in (smaller, aligned, found):
        for candidate in (shaped.resized(BATCH, batch), shaped):
            yield replace(candidate, spread=found.spread or "-4..4")


def _with_optional(candidates: Candidates, found: Candidate, trial: Trial) -> Iterator[Candidate]:
    """With one more of the parameters that have defaults, for as long as a value can be found."""
    while found.given < len(candidates.needs.parameters):
        longer = replace(found, given=found.given + 1)
        added = [leaf for leaf in candidates.in_use(longer) if leaf not in candidates.in_use(found)]
        outcome = search(candidates, longer, trial, _LESSER_TRIALS // 2, only=added)
        if not isinstance(outcome, Candidate):
            return
        found = outcome
        yield found


def _other_values(candidates: Candidates, found: Candidate) -> Iterator[Candidate]:
    """With each other value that the code compares a plain input with, and with a negative number or the other flag."""
    for leaf in candidates.in_use(found):
        slot = candidates.leaves[leaf]
        for choice, value in enumerate(candidates.options(found, leaf)):
            if isinstance(value, str | int | float) and (
                value in slot.literals or value is True or value in (-1, -1.5)
            ):
                yield found.choosing(leaf, choice)
