"""Trying candidates until one runs, led by how far each got and by the numbers in torch's errors."""

import heapq
import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from bc_suite.guess.candidates import USUAL_SIZES, Candidate, Candidates
from bc_suite.guess.slots import FEATURES

MOST_TRIALS = 300
UNINFORMATIVE = "every output is empty or NaN"
_LINE = re.compile(r'code/[^\n"]*?\.py(?:", line |:)(\d+)')
_NUMBER = re.compile(r"(?<![#\d.-])\d{1,12}")

# Calls the method on these inputs. The answer is None if that gave a usable result, or else the error.
Trial = Callable[[list[object]], str | None]
Place = tuple[float, ...]


@dataclass(frozen=True)
class Failure:
    """A candidate that did not run. `lines` are those of the calls that were under way, the outermost first."""

    candidate: Candidate
    inputs: list[object]
    error: str

    @cached_property
    def lines(self) -> Place:
        return (math.inf,) if self.error == UNINFORMATIVE else tuple(map(int, _LINE.findall(self.error)))

    @cached_property
    def numbers(self) -> list[int]:
        """Those in the error's own sentence, which old releases put before the code and new ones after it."""
        sentence = self.error.rpartition("Error: ")[2].strip().partition("\n")[0]
        return [int(number) for number in _NUMBER.findall(sentence)][:12]


@dataclass(frozen=True, order=True)
class _Step:
    cost: float
    order: int
    candidate: Candidate = field(compare=False)
    parent: Failure | None = field(compare=False)


class _Frontier:
    """The candidates still to try, by the place where the one that they came from failed.

    The furthest place gets most trials. It never gets all: old releases give too few lines to be sure which it is.
    """

    def __init__(self, start: Candidate) -> None:
        self._queues: dict[Place, list[_Step]] = {(): [_Step(0, 0, start, None)]}
        self._spent: Counter[Place] = Counter()
        self._order = itertools.count(1)
        self._failures: dict[Place, Failure] = {}

    @property
    def furthest(self) -> Failure | None:
        return self._failures[max(self._failures)] if self._failures else None

    def take(self) -> _Step | None:
        first, furthest = next(iter(self._failures), ()), max(self._failures, default=())
        shares = {first: 3, furthest: 6}
        waiting = [place for place, queue in self._queues.items() if queue]
        if not waiting:
            return None
        place = min(waiting, key=lambda place: (self._spent[place] + 1) / shares.get(place, 1))
        return heapq.heappop(self._queues[place])

    def add(self, failure: Failure, step: _Step, neighbours: Iterator[tuple[float, Candidate]]) -> None:
        if step.parent:
            self._spent[step.parent.lines] += 1
        so_far = step.cost if failure.lines in self._failures else 0
        self._failures.setdefault(failure.lines, failure)
        queue = self._queues.setdefault(failure.lines, [])
        for cost, candidate in neighbours:
            heapq.heappush(queue, _Step(so_far + cost, next(self._order), candidate, failure))


def search(
    candidates: Candidates, start: Candidate, trial: Trial, most: int = MOST_TRIALS, only: list[int] | None = None
) -> Candidate | Failure | None:
    """The first candidate that runs, or else the one that got furthest. None if none can be written.

    With `only`, just the choices of those leaves are changed.
    """
    frontier = _Frontier(start)
    tried: set[str] = set()
    while len(tried) < most and (step := frontier.take()):
        inputs = candidates.inputs(step.candidate)
        if inputs is None or repr(inputs) in tried:
            continue
        tried.add(repr(inputs))
        error = trial(inputs)
        if error is None:
            return step.candidate
        failure = Failure(step.candidate, inputs, error)
        frontier.add(failure, step, _neighbours(candidates, failure, step.parent, only))
    return frontier.furthest


def _neighbours(
    candidates: Candidates, failure: Failure, parent: Failure | None, only: list[int] | None
) -> Iterator[tuple[float, Candidate]]:
    """Each with its cost, which is higher the less likely it is to help."""
    candidate = failure.candidate
    for leaf in candidates.in_use(candidate) if only is None else only:
        for choice in range(len(candidates.options(candidate, leaf))):
            yield 2 + choice / 4, candidate.choosing(leaf, choice)
    if only is not None:
        return
    if not candidate.spread:
        yield 0.5 if failure.error == UNINFORMATIVE else 4, replace(candidate, spread="0.1..0.9")
    if candidate.given < len(candidates.needs.parameters):
        yield 3, replace(candidate, given=candidate.given + 1)
    for name in candidates.size_names(candidate):
        for cost, size in _sizes(name, failure, parent, candidates.needs.numbers):
            yield cost, candidate.resized(name, size)


def _sizes(name: str, failure: Failure, parent: Failure | None, in_code: list[int]) -> Iterator[tuple[float, int]]:
    size, numbers = failure.candidate.size(name), failure.numbers
    if parent and parent.lines == failure.lines and len(parent.numbers) == len(numbers):
        yield from ((0.25, each) for each in _interpolated(parent.candidate.size(name), parent.numbers, size, numbers))
    for seen, wanted in itertools.permutations(dict.fromkeys(filter(None, numbers)), 2):
        if seen == size:
            yield 1.5 if wanted > 1 else 5, wanted  # A size of one fits anything, and tests little.
        elif seen % size == 0 and size > 1 and size * wanted % seen == 0 and wanted > 8:
            yield 2.5, size * wanted // seen
        elif min(seen, wanted) > 8 and size > 1:
            yield 3.5, round(size * math.sqrt(wanted / seen))
        if name == FEATURES and wanted > seen > size:
            yield 2, size + wanted - seen
    for position, each in enumerate(list(dict.fromkeys(in_code))[:8]):
        yield 2.5 + position / 4, each
    for position, each in enumerate(USUAL_SIZES[name]):
        yield 2 + position / 4, each


def _interpolated(before: int, earlier: list[int], size: int, numbers: list[int]) -> Iterator[int]:
    """Sizes at which a number in the error that moves with this size would reach one that does not.

    The moving number is a length or an area, so it is taken as linear in the size, and then its root is.
    """
    moving = [(old, new) for old, new in zip(earlier, numbers, strict=True) if old != new]
    fixed = [new for old, new in zip(earlier, numbers, strict=True) if old == new and new > 1]
    if before == size:
        return
    for (old, new), wanted, power in itertools.product(moving[:2], sorted(set(fixed), reverse=True)[:4], (1, 0.5)):
        share = (wanted**power - new**power) / (old**power - new**power)
        yield round(size + share * (before - size))
