"""`-k` expressions, as in pytest: words that match parts of a name, joined by and, or, not and brackets.

This is no library call because pytest's parser is private and pytest is optional, and Python's `ast` can't read words
such as `op-clamp` or `1.0.1/`.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Protocol

from bc_suite.findings import BcSuiteError

_MOST_TOKENS = 200


class Matcher(Protocol):
    def __call__(self, name: str, labels: Collection[str] = ()) -> bool: ...


@dataclass(frozen=True)
class _Not:
    part: "_Expression"


@dataclass(frozen=True)
class _And:
    parts: list["_Expression"]


@dataclass(frozen=True)
class _Or:
    parts: list["_Expression"]


_Expression = str | _Not | _And | _Or


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = re.findall(r"[()]|[^\s()]+", text)[::-1]
        step = "Write it like -k 'zeros and not legacy'."
        self._malformed = BcSuiteError(f"cannot read -k {text!r}", next_step=step)

    def whole(self) -> _Expression:
        if not self._tokens:
            return _And([])
        if len(self._tokens) > _MOST_TOKENS:
            raise self._malformed
        expression = self._either()
        if self._tokens:
            raise self._malformed
        return expression

    def _take(self, word: str) -> bool:
        if not self._tokens or self._tokens[-1] != word:
            return False
        self._tokens.pop()
        return True

    def _either(self) -> _Or:
        parts: list[_Expression] = [self._both()]
        while self._take("or"):
            parts.append(self._both())
        return _Or(parts)

    def _both(self) -> _And:
        parts = [self._single()]
        while self._take("and"):
            parts.append(self._single())
        return _And(parts)

    def _single(self) -> _Expression:
        if self._take("not"):
            return _Not(self._single())
        if self._take("("):
            inner = self._either()
            if not self._take(")"):
                raise self._malformed
            return inner
        if not self._tokens or self._tokens[-1] in ("and", "or", ")"):
            raise self._malformed
        word: str = self._tokens.pop()
        return word.lower()


def _holds(expression: _Expression, has_word: Callable[[str], bool]) -> bool:
    match expression:
        case _Not(part):
            return not _holds(part, has_word)
        case _And(parts):
            return all(_holds(part, has_word) for part in parts)
        case _Or(parts):
            return any(_holds(part, has_word) for part in parts)
        case word:
            return has_word(word)


def matcher(expression: str | None, exact: Collection[str] = ()) -> Matcher:
    """A word matches a part of a name, or a whole label. The words in `exact` match only labels."""
    parsed = _Parser(expression or "").whole()

    def matches(name: str, labels: Collection[str] = ()) -> bool:
        lowered_labels = [label.lower() for label in labels]

        def has_word(word: str) -> bool:
            if word in lowered_labels:
                return True
            return word not in exact and word in name.lower()

        return _holds(parsed, has_word)

    return matches
