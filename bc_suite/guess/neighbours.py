"""What to try after a candidate has failed, led by the numbers in torch's error."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from bc_suite.guess.candidate import USUAL_SIZES, Candidate
from bc_suite.guess.rejections import Raised, Rejection, Uninformative
from bc_suite.guess.slots import FEATURES
from bc_suite.guess.space import InputSpace

_LINE = re.compile(r'code/[^\n"]*?\.py(?:", line |:)(\d+)')
_IN_CODE_OR_BEFORE = re.compile(r"code/|interpreter|argument|Unable to cast")
_NUMBER = re.compile(r"(?<![#\d.-])\d{1,12}")
_MOST_IN_ERROR = 12
_MOST_IN_CODE = 8

# The lines of the calls that were under way, the outermost first. A greater one is further on.
Progress = tuple[float, ...]


@dataclass(frozen=True)
class Failure:
    """A candidate that was tried, and rejected."""

    candidate: Candidate
    inputs: list[object]
    rejection: Rejection

    @cached_property
    def progress(self) -> Progress:
        match self.rejection:
            case Raised(error) if not _IN_CODE_OR_BEFORE.search(error):
                # The method ran to its end, and its result could not be handed over.
                return (math.inf,)
            case Raised(error):
                return tuple(map(int, _LINE.findall(error)))
            case Uninformative():
                return (math.inf,)
        return ()

    @cached_property
    def numbers(self) -> list[int]:
        """Those in the error's own sentence, which old releases put before the code and new ones after it."""
        if not isinstance(self.rejection, Raised):
            return []
        after_traceback = self.rejection.error.rpartition("Error: ")[2]
        sentence = after_traceback.strip().partition("\n")[0]
        return list(map(int, _NUMBER.findall(sentence)[:_MOST_IN_ERROR]))


class Neighbour(NamedTuple):
    """A candidate that differs in one thing. Its cost is higher the less likely that is to help."""

    cost: float
    candidate: Candidate


def other_choices(space: InputSpace, candidate: Candidate, leaves: list[int]) -> Iterator[Neighbour]:
    for leaf in leaves:
        for choice in range(len(space.options(candidate, leaf))):
            yield Neighbour(2 + choice / 4, candidate.choosing(leaf, choice))


def all_neighbours(space: InputSpace, failure: Failure, parent: Failure | None) -> Iterator[Neighbour]:
    """`parent` is the failure that led to this one."""
    candidate = failure.candidate
    yield from other_choices(space, candidate, space.in_use(candidate))
    if not candidate.spread:
        # A NaN most often comes from a negative input.
        cost = 0.5 if isinstance(failure.rejection, Uninformative) else 4
        yield Neighbour(cost, replace(candidate, spread="0.1..0.9"))
    if space.has_more_parameters(candidate):
        yield Neighbour(3, candidate.with_next_parameter())
    for name in space.size_names(candidate):
        if parent:
            yield from _extrapolated(name, parent, failure)
        yield from _named_in_error(name, failure)
        yield from _listed(name, candidate, space.needs.numbers)


def _listed(name: str, candidate: Candidate, in_code: list[int]) -> Iterator[Neighbour]:
    """With the sizes that the code names, and the usual ones."""
    distinct = list(dict.fromkeys(in_code))
    for position, size in enumerate(distinct[:_MOST_IN_CODE]):
        yield Neighbour(2.5 + position / 4, candidate.resized(name, size))
    for position, size in enumerate(USUAL_SIZES[name]):
        yield Neighbour(2 + position / 4, candidate.resized(name, size))


def _named_in_error(name: str, failure: Failure) -> Iterator[Neighbour]:
    """Takes each pair of the error's numbers as what torch saw and what it wanted."""
    candidate = failure.candidate
    size = candidate.size(name)
    distinct = dict.fromkeys(number for number in failure.numbers if number != 0)
    for seen, wanted in itertools.permutations(distinct, 2):
        if seen == size:
            # A size of one fits anything, and tests little.
            cost = 1.5 if wanted > 1 else 5
            yield Neighbour(cost, candidate.resized(name, wanted))
        elif seen % size == 0 and size > 1 and size * wanted % seen == 0 and wanted > 8:
            in_proportion = size * wanted // seen
            yield Neighbour(2.5, candidate.resized(name, in_proportion))
        elif min(seen, wanted) > 8 and size > 1:
            side_of_area = round(size * math.sqrt(wanted / seen))
            yield Neighbour(3.5, candidate.resized(name, side_of_area))
        if name == FEATURES and wanted > seen > size:
            rest_of_join = size + wanted - seen
            yield Neighbour(2, candidate.resized(name, rest_of_join))


def _extrapolated(name: str, parent: Failure, failure: Failure) -> Iterator[Neighbour]:
    """With sizes at which a number in the error that moved with this size would reach one that stayed.

    The moving number is a length or an area, so it is taken as linear in the size, and then its root is.
    """
    size = failure.candidate.size(name)
    size_before = parent.candidate.size(name)
    is_same_error = parent.progress == failure.progress and len(parent.numbers) == len(failure.numbers)
    if not is_same_error or size == size_before:
        return
    moved = []
    stayed = set()
    for old, new in zip(parent.numbers, failure.numbers, strict=True):
        if old != new:
            moved.append((old, new))
        elif new > 1:
            stayed.add(new)
    largest_stayed = sorted(stayed, reverse=True)[:4]
    for (old, new), wanted, power in itertools.product(moved[:2], largest_stayed, (1, 0.5)):
        share = (wanted**power - new**power) / (old**power - new**power)
        reaching = round(size + share * (size_before - size))
        yield Neighbour(0.25, failure.candidate.resized(name, reaching))
