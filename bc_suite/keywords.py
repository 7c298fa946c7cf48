"""`-k` expressions, as in pytest: words that match parts of a name, joined by and, or, not and brackets."""

import re
from collections.abc import Callable, Collection
from typing import Protocol

from bc_suite.findings import BcSuiteError

_MOST_TOKENS = 200
# Whether a word holds, to whether an expression does.
_Test = Callable[[Callable[[str], bool]], bool]


class Matcher(Protocol):
    def __call__(self, name: str, labels: Collection[str] = ()) -> bool: ...


class _Parser:
    def __init__(self, expression: str) -> None:
        self._tokens = re.findall(r"[()]|[^\s()]+", expression)[::-1]
        step = "Write it like -k 'zeros and not legacy'."
        self._malformed = BcSuiteError(f"cannot read -k {expression!r}", next_step=step)

    def whole(self) -> _Test:
        if not self._tokens:
            return lambda holds: True
        if len(self._tokens) > _MOST_TOKENS:
            raise self._malformed
        test = self._either()
        if self._tokens:
            raise self._malformed
        return test

    def _take(self, word: str) -> bool:
        if self._tokens[-1:] != [word]:
            return False
        self._tokens.pop()
        return True

    def _either(self) -> _Test:
        parts = [self._both()]
        while self._take("or"):
            parts.append(self._both())
        return lambda holds: any(part(holds) for part in parts)

    def _both(self) -> _Test:
        parts = [self._single()]
        while self._take("and"):
            parts.append(self._single())
        return lambda holds: all(part(holds) for part in parts)

    def _single(self) -> _Test:
        if self._take("not"):
            negated = self._single()
            return lambda holds: not negated(holds)
        if self._take("("):
            inner = self._either()
            if not self._take(")"):
                raise self._malformed
            return inner
        if not self._tokens or self._tokens[-1] in ("and", "or", ")"):
            raise self._malformed
        word = self._tokens.pop().lower()
        return lambda holds: holds(word)


def matcher(expression: str | None, exact: Collection[str] = ()) -> Matcher:
    """A word matches a part of a name, or a whole label. The words in `exact` match only labels."""
    test = _Parser(expression or "").whole()

    def matches(name: str, labels: Collection[str] = ()) -> bool:
        lowered = [label.lower() for label in labels]
        return test(lambda word: word in lowered or (word not in exact and word in name.lower()))

    return matches
