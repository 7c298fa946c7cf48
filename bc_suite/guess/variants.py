"""More inputs for a method, once one candidate runs."""

from collections.abc import Iterator
from dataclasses import replace

from bc_suite.guess.candidate import Candidate
from bc_suite.guess.search import TryInputs, search
from bc_suite.guess.slots import BATCH, HEIGHT, WIDTH, InputSlot
from bc_suite.guess.space import InputSpace

_MOST_VARIANTS = 6
_TRIES_FOR_AN_OPTIONAL = 20


def varied(space: InputSpace, working: Candidate, try_inputs: TryInputs) -> list[list[object]]:
    """The inputs that work, then those that run with other sizes, padding, dtypes, options and values."""
    variants = [space.inputs(working) or []]

    def add_if_it_runs(inputs: list[object] | None) -> bool:
        if inputs is None or inputs in variants or try_inputs(inputs) is not None:
            return False
        variants.append(inputs)
        return True

    second_shape = working
    for candidate in _resized(space, working):
        if add_if_it_runs(space.inputs(candidate)):
            second_shape = candidate
            break
    add_if_it_runs(space.inputs(second_shape, padded=True))
    if _may_divide_integers(list(space.forms(working))):
        add_if_it_runs(space.inputs(working, integers=True))
    for candidate in [*_with_optionals(space, working, try_inputs), *_with_other_values(space, working)]:
        if len(variants) < _MOST_VARIANTS:
            add_if_it_runs(space.inputs(candidate))
    return variants


def _may_divide_integers(tensors: list[InputSlot]) -> bool:
    """Unless a tensor meets a weight nothing says that it holds floats, and the division of integers has changed."""
    if any(slot.forms or slot.weak_forms for slot in tensors):
        return False
    return any(slot.is_divided for slot in tensors)


def _resized(space: InputSpace, working: Candidate) -> Iterator[Candidate]:
    """Second shapes, the most different first, with a wider range of values."""
    wider = replace(working, spread=working.spread or "-4..4")
    smaller = wider
    for name in space.size_names(working):
        if name != BATCH:
            divisor = 3 if name == HEIGHT else 2
            # Odd sizes bring out rounding.
            odd_size = (working.size(name) // divisor) | 1
            smaller = smaller.resized(name, odd_size)
    aligned = wider.resized(HEIGHT, 64).resized(WIDTH, 96)
    other_batch = 3 if working.size(BATCH) == 2 else 2
    for shaped in (smaller, aligned, wider):
        yield shaped.resized(BATCH, other_batch)
        yield shaped


def _with_optionals(space: InputSpace, working: Candidate, try_inputs: TryInputs) -> Iterator[Candidate]:
    """With one more of the parameters that have defaults, for as long as a value can be found."""
    while space.has_more_parameters(working):
        longer = working.with_next_parameter()
        added = space.in_use(longer)[len(space.in_use(working)) :]
        outcome = search(space, longer, try_inputs, _TRIES_FOR_AN_OPTIONAL, only=added)
        if not isinstance(outcome, Candidate):
            return
        working = outcome
        yield working


def _with_other_values(space: InputSpace, working: Candidate) -> Iterator[Candidate]:
    for leaf in space.in_use(working):
        for choice, value in enumerate(space.options(working, leaf)):
            if _is_telling(value, space.leaves[leaf]):
                yield working.choosing(leaf, choice)


def _is_telling(value: object, slot: InputSlot) -> bool:
    """Whether it is a value that the code compares the input with, the other flag, or the usual negative number."""
    if not isinstance(value, str | int | float):
        return False
    return value in slot.literals or value is True or value in (-1, -1.5)
