"""`-k` expressions, as in pytest: words that match parts of a name, joined by and, or, not and brackets."""

import re
from collections.abc import Callable

from bc_suite.findings import BcSuiteError

Matcher = Callable[[str], bool]


def matcher(expression: str | None) -> Matcher:
    tokens = re.findall(r"[()]|[^\s()]+", expression or "")[::-1]
    malformed = BcSuiteError(f"cannot read -k {expression!r}", next_step="Write it like -k 'zeros and not legacy'.")

    def take(word: str) -> bool:
        return tokens[-1:] == [word] and bool(tokens.pop())

    def joined(word: str, part: Callable[[], Matcher], combine: Callable[[list[bool]], bool]) -> Matcher:
        parts = [part()]
        while take(word):
            parts.append(part())
        return lambda name: combine([each(name) for each in parts])

    def either() -> Matcher:
        return joined("or", lambda: joined("and", single, all), any)

    def single() -> Matcher:
        if take("not"):
            negated = single()
            return lambda name: not negated(name)
        if take("("):
            inner = either()
            if not take(")"):
                raise malformed
            return inner
        if not tokens or tokens[-1] in ("and", "or", ")"):
            raise malformed
        word = tokens.pop().lower()
        return lambda name: word in name.lower()

    if not tokens:
        return lambda name: True
    if len(tokens) > 200:
        raise malformed
    whole = either()
    if tokens:
        raise malformed
    return whole
