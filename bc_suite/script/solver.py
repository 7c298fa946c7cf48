"""Answering questions about values that depend on one another, in chains of any length and in cycles."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Answer = TypeVar("Answer")

# A rule that reads more keys than this is run again only when nothing else is waiting.
_MANY = 16


class Solver(Generic[Key, Answer]):
    """The least answers that satisfy `rule`, worked out on demand and without recursion.

    The rule is given a key, and a function that reads the answer so far for another; it must read the same ones each
    time. Answers start as `nothing`, and the rule's own must not shrink when those grow. `merge` unites two answers.
    """

    def __init__(
        self,
        rule: Callable[[Key, Callable[[Key], Answer]], Answer],
        nothing: Answer,
        merge: Callable[[Answer, Answer], Answer],
    ) -> None:
        self.rule = rule
        self.nothing = nothing
        self.merge = merge
        self.solved: dict[Key, Answer] = {}

    def __call__(self, key: Key) -> Answer:
        if key not in self.solved:
            self.solved |= _Worklist(self).solve(key)
        return self.solved[key]


class _Worklist(Generic[Key, Answer]):
    """Solves one key, with all that it depends on, by running the rule again wherever an answer has grown."""

    def __init__(self, solver: Solver[Key, Answer]) -> None:
        self._solver = solver
        self._answers: dict[Key, Answer] = {}
        self._readers: dict[Key, list[Key]] = defaultdict(list)
        self._untried: set[Key] = set()
        self._reading_many: set[Key] = set()
        # Dicts serve as stacks that hold no key twice.
        self._waiting: dict[Key, None] = {}
        self._postponed: dict[Key, None] = {}

    def solve(self, start: Key) -> dict[Key, Answer]:
        self._discover(start)
        while self._waiting or self._postponed:
            stack = self._waiting or self._postponed
            key, _ = stack.popitem()
            self._update(key)
        return self._answers

    def _discover(self, key: Key) -> None:
        if key not in self._answers:
            self._answers[key] = self._solver.nothing
            self._waiting[key] = None
            self._untried.add(key)

    def _update(self, key: Key) -> None:
        answer, dependencies = self._run_rule(key)
        if len(dependencies) > _MANY:
            self._reading_many.add(key)
        if key in self._untried:
            self._untried.remove(key)
            for dependency in dependencies:
                self._readers[dependency].append(key)
                self._discover(dependency)
        grown = self._solver.merge(self._answers[key], answer)
        if grown != self._answers[key]:
            self._answers[key] = grown
            for reader in self._readers.get(key, ()):
                stack = self._postponed if reader in self._reading_many else self._waiting
                stack[reader] = None

    def _run_rule(self, key: Key) -> tuple[Answer, list[Key]]:
        """Its answer for now, and the unsolved keys that it read."""
        dependencies = []

        def read(other: Key) -> Answer:
            if other in self._solver.solved:
                return self._solver.solved[other]
            dependencies.append(other)
            return self._answers.get(other, self._solver.nothing)

        return self._solver.rule(key, read), dependencies
