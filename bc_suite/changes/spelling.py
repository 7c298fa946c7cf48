"""A call as text, and how several rewrites of one call become one expression."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

# Spells the repaired call as one expression, in which `H.name` is a helper. It may use an argument more than once.
Rewrite = Callable[["Spelling"], object]

_PLACEHOLDER = re.compile(r"\0(\d+)\0")
_MARK = "\1"


@dataclass(frozen=True)
class Spelling:
    """As a string it is the call itself, as the rewrites in `beneath` leave it."""

    callee: str
    arguments: tuple[str, ...]
    keywords: Mapping[str, str] = field(default_factory=dict)
    beneath: tuple[Rewrite, ...] = ()

    def __getitem__(self, place: int | str) -> str:
        return self.arguments[place] if isinstance(place, int) else self.keywords[place]

    def get(self, position: int, keyword: str, default: str) -> str:
        return self.arguments[position] if position < len(self.arguments) else self.keywords.get(keyword, default)

    def but(self, place: int | str, text: object) -> "Spelling":
        """With one argument replaced, or one keyword replaced or added."""
        if isinstance(place, str):
            return replace(self, keywords={**self.keywords, place: str(text)})
        return replace(self, arguments=(*self.arguments[:place], str(text), *self.arguments[place + 1 :]))

    def giving(self, position: int, keyword: str, text: object) -> "Spelling":
        """With a parameter set, by position if the call passes it so."""
        return self.but(position if position < len(self.arguments) else keyword, text)

    def first(self, count: int) -> "Spelling":
        """Without its later positional arguments."""
        return replace(self, arguments=self.arguments[:count])

    def without(self, *keywords: str) -> "Spelling":
        return replace(self, keywords={key: text for key, text in self.keywords.items() if key not in keywords})

    def to(self, callee: str) -> "Spelling":
        """The same arguments, given to another function."""
        return replace(self, callee=callee, beneath=())

    def renamed(self, callee: str) -> "Spelling":
        """A call of an operator so like this one that the other rewrites still apply."""
        return replace(self, callee=callee)

    def __str__(self) -> str:
        if self.beneath:
            *inner, outermost = self.beneath
            return str(outermost(replace(self, beneath=tuple(inner))))
        keywords = [f"{key}={text}" for key, text in self.keywords.items()]
        return f"{self.callee}({', '.join([*self.arguments, *keywords])})"


def either(condition: str, if_true: object, if_false: object) -> str:
    return f"({if_true} if {condition} else {if_false})"


def route(callee: str, *, outs: tuple[str, ...] = ("out",), **keywords: object) -> Rewrite:
    """Gives the arguments to another function, and copies its results to any of `outs` that were passed."""

    def routed(call: Spelling) -> object:
        targets = [call[name] for name in outs if name in call.keywords]
        call = call.without(*outs).to(callee)
        for name, value in keywords.items():
            call = call.but(name, value)
        return f"H.into{len(targets)}({call}, {', '.join(targets)})" if targets else call

    return routed


class Template:
    """A call after its rewrites, with a placeholder for each argument. Keyword arguments are numbered last."""

    def __init__(self, callee: str, positional: int, keywords: Sequence[str], rewrites: Sequence[Rewrite]) -> None:
        blanks = [f"\0{number}\0" for number in range(positional + len(keywords))]
        call = Spelling(callee, tuple(blanks[:positional]), dict(zip(keywords, blanks[positional:], strict=True)))
        # A rewrite that does away with the call must come first, so that the others apply to what it leaves.
        ordered = sorted(rewrites, key=lambda rewrite: _keeps_the_call(rewrite, call))
        self._text = str(replace(call, beneath=tuple(ordered)))

    def evaluates_once(self, numbers: Sequence[int]) -> bool:
        """Whether each of these arguments is used once, and in this order."""
        used = map(int, _PLACEHOLDER.findall(self._text))
        return [number for number in used if number in numbers] == list(numbers)

    def filled(self, arguments: Sequence[str], expand: Callable[[str], str]) -> str:
        """`expand` is applied to the rewrites' own text, and not to the arguments."""
        return _PLACEHOLDER.sub(lambda blank: arguments[int(blank[1])], expand(self._text))


def _keeps_the_call(rewrite: Rewrite, call: Spelling) -> bool:
    """Found by having the call spell itself as a mark, and looking for that in what the rewrite gives."""
    marked = replace(call, beneath=(lambda _: _MARK,))
    return _MARK in str(rewrite(marked))
