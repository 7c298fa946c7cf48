"""A next step that names options, which each front end spells in its own way."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Option:
    """One of `check`'s options, named without its dashes."""

    name: str
    value: str = ""

    def spelled(self, prefix: str = "--") -> str:
        return f"{prefix}{self.name} {self.value}".rstrip()


class Advice(str):
    """A sentence with a `{}` for each of its options.

    It is a string, in the command line's spelling, because that is what JSON and the Python API give.
    """

    sentence: str
    options: tuple[Option, ...]

    def __new__(cls, sentence: str, *options: Option) -> Self:
        spellings = [option.spelled() for option in options]
        advice = super().__new__(cls, sentence.format(*spellings))
        advice.sentence = sentence
        advice.options = options
        return advice

    def __getnewargs__(self) -> tuple[str | Option, ...]:  # type: ignore[override]
        return self.sentence, *self.options

    def worded(self, spell: Callable[[Option], str]) -> str:
        return self.sentence.format(*map(spell, self.options))
