"""Trying candidates until one runs, led by how far each got."""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from bc_suite.guess.candidate import Candidate
from bc_suite.guess.neighbours import Failure, Neighbour, Progress, all_neighbours, other_choices
from bc_suite.guess.rejections import Rejection
from bc_suite.guess.space import InputSpace

# Calls the method on these inputs. The answer is None if that gave a usable result.
TryInputs = Callable[[list[object]], Rejection | None]


@dataclass(frozen=True, order=True)
class _Step:
    """A candidate that waits its turn. `parent` is the failure that suggested it."""

    cost: float
    order: int
    candidate: Candidate = field(compare=False)
    parent: Failure | None = field(compare=False)


class _Frontier:
    """The candidates still to try, by how far the one that they came from got.

    The furthest get most tries. They never get all: old releases give too few lines to be sure which those are.
    """

    def __init__(self, start: Candidate) -> None:
        self._queues: dict[Progress, list[_Step]] = {(): [_Step(0, 0, start, None)]}
        self._spent: Counter[Progress] = Counter()
        self._order = itertools.count(1)
        self._first_failures: dict[Progress, Failure] = {}

    @property
    def furthest(self) -> Failure | None:
        if not self._first_failures:
            return None
        return self._first_failures[max(self._first_failures)]

    def take(self) -> _Step | None:
        waiting = [progress for progress, queue in self._queues.items() if queue]
        if not waiting:
            return None
        earliest = next(iter(self._first_failures), ())
        furthest = max(self._first_failures, default=())
        shares = {earliest: 3, furthest: 6}
        least_served = min(waiting, key=lambda progress: (self._spent[progress] + 1) / shares.get(progress, 1))
        return heapq.heappop(self._queues[least_served])

    def add(self, failure: Failure, step: _Step, neighbours: Iterator[Neighbour]) -> None:
        if step.parent:
            self._spent[step.parent.progress] += 1
        cost_so_far = step.cost
        if failure.progress not in self._first_failures:
            self._first_failures[failure.progress] = failure
            cost_so_far = 0
        queue = self._queues.setdefault(failure.progress, [])
        for cost, candidate in neighbours:
            heapq.heappush(queue, _Step(cost_so_far + cost, next(self._order), candidate, failure))


def search(
    space: InputSpace, start: Candidate, try_inputs: TryInputs, most_tries: int, only: list[int] | None = None
) -> Candidate | Failure | None:
    """The first candidate that runs, or else the one that got furthest. None if none can be written.

    With `only`, just the choices of those leaves are changed.
    """
    frontier = _Frontier(start)
    tried: set[str] = set()
    while len(tried) < most_tries:
        step = frontier.take()
        if step is None:
            break
        inputs = space.inputs(step.candidate)
        if inputs is None or repr(inputs) in tried:
            continue
        tried.add(repr(inputs))
        rejection = try_inputs(inputs)
        if rejection is None:
            return step.candidate
        failure = Failure(step.candidate, inputs, rejection)
        if only is None:
            frontier.add(failure, step, all_neighbours(space, failure, step.parent))
        else:
            frontier.add(failure, step, other_choices(space, step.candidate, only))
    return frontier.furthest
