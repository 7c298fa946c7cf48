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
        self._rule, self._nothing, self._merge = rule, nothing, merge
        self._solved: dict[Key, Answer] = {}

    def __call__(self, key: Key) -> Answer:
        if key not in self._solved:
            self._solved |= self._solve(key)
        return self._solved[key]

    def _solve(self, start: Key) -> dict[Key, Answer]:
        answers = {start: self._nothing}
        readers: dict[Key, list[Key]] = defaultdict(list)
        # Dicts serve as stacks that hold no key twice.
        waiting: dict[Key, None] = {start: None}
        postponed: dict[Key, None] = {}
        reads_many: set[Key] = set()
        untried = {start}
        reads: list[Key] = []

        def read(other: Key) -> Answer:
            if other in self._solved:
                return self._solved[other]
            reads.append(other)
            return answers.get(other, self._nothing)

        while waiting or postponed:
            key, _ = (waiting or postponed).popitem()
            reads.clear()
            answer = self._merge(answers[key], self._rule(key, read))
            if len(reads) > _MANY:
                reads_many.add(key)
            if key in untried:
                untried.remove(key)
                for other in reads:
                    readers[other].append(key)
                    if other not in answers:
                        answers[other] = self._nothing
                        waiting[other] = None
                        untried.add(other)
            if answer != answers[key]:
                answers[key] = answer
                for reader in readers.get(key, ()):
                    (postponed if reader in reads_many else waiting)[reader] = None
        return answers
