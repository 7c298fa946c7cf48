"""An operator schema, parsed without torch from the text that any release prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

CORE_FIELDS = frozenset({"dtype", "layout", "device"})

_HEAD = re.compile(r"\s*(?:(\w+)::)?(\w+)(?:\.(\w+))?\s*\(")
_ARGUMENT = re.compile(r"([^=]*[\w)\]?!])\s+(\w+)(?:\s*=\s*(.+))?", re.DOTALL)
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[][(),]""")
_ALIAS = re.compile(r"(?<=[\w\]?])\((?:[a-z]\d*|\*)(?:\|\w+)*!?(?:\s*->\s*[\w*|]+)?\)|!")
# Types that the loader treats as one. Old releases print `int?` where today's print `ScalarType?`.
_SAME_TYPE = {
    "ScalarType": "int", "Layout": "int", "MemoryFormat": "int", "QScheme": "int", "SymInt": "int",
    "DeviceIndex": "int", "SymBool": "bool", "SymFloat": "float", "Dimname": "str", "NoneType": "None",
    "string": "str", "number": "Scalar",
}  # fmt: skip
_NAMED_DEFAULTS = {
    "contiguous_format": "0", "preserve_format": "1", "strided": "0", "long": "4", "float": "6", "complex": "9",
    "Mean": "1",
}  # fmt: skip


def _split(text: str, start: int = 0) -> Iterator[tuple[str, int]]:
    """The comma-separated parts up to the closing bracket, each with the offset after it."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if not depth and token[0] in (",", ")"):
            yield text[start : token.start()].strip(), token.end()
            if token[0] == ")":
                return
            start = token.end()
        depth += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
    raise ValueError("a bracket is not closed")


@cache
def _plain_type(text: str) -> str:
    text = re.sub(r"\[\d+\]", "[]", _ALIAS.sub("", text))
    return re.sub(r"\w+", lambda word: _SAME_TYPE.get(word[0], word[0]), text)


def _plain_value(text: str) -> str:
    text = _NAMED_DEFAULTS.get(text, text)
    try:
        return repr(float(text)).removesuffix(".0")
    except ValueError:
        return re.sub(r"""\\(['"])""", r"\1", text[1:-1]).join('""') if text[:1] in "'\"" else text


@dataclass(frozen=True)
class Argument:
    name: str
    written_type: str
    written_default: str | None = None
    keyword: bool = False

    @property
    def type(self) -> str:
        """Without alias marks, fixed lengths and spellings that mean the same."""
        return _plain_type(self.written_type)

    @property
    def is_out(self) -> bool:
        return self.keyword and ("!" in self.written_type or self.name == "out")

    @property
    def optional(self) -> bool:
        return self.type.endswith("?")

    @property
    def default(self) -> str | None:
        """In one spelling. A list of equal items is given as that item, as `int[2] stride=1` writes it."""
        if self.written_default is None:
            return None
        if not self.written_default.startswith("["):
            return _plain_value(self.written_default)
        items = [_plain_value(item.strip()) for item in self.written_default[1:-1].split(",") if item.strip()]
        return items[0] if len(set(items)) == 1 else f"[{', '.join(items)}]"

    def __str__(self) -> str:
        return f"{self.written_type} {self.name}" + ("" if self.written_default is None else f"={self.written_default}")


@dataclass(frozen=True)
class Schema:
    namespace: str
    name: str
    overload: str
    arguments: tuple[Argument, ...]
    returns: str
    variadic: bool = False

    @property
    def operator(self) -> str:
        return f"{self.namespace}::{self.name}"

    @property
    def full_name(self) -> str:
        return self.operator + (f".{self.overload}" if self.overload else "")

    @cached_property
    def by_name(self) -> dict[str, Argument]:
        return {argument.name: argument for argument in self.arguments}

    @property
    def positional(self) -> list[Argument]:
        return [argument for argument in self.arguments if not argument.keyword]

    @property
    def takes_options(self) -> bool:
        return self.by_name.keys() >= CORE_FIELDS and "Tensor" in self.returns

    @cached_property
    def meaning(self) -> tuple[object, ...]:
        """Equal for two schemas that no caller can tell apart."""
        arguments = tuple((a.name, a.type, a.default, a.keyword) for a in self.arguments)
        return self.operator, arguments, self.variadic, self.return_types

    @cached_property
    def return_types(self) -> tuple[str, ...]:
        bracketed = self.returns.startswith("(") and list(_split(self.returns, 1))[-1][1] == len(self.returns)
        parts = [part for part, _ in _split(self.returns if bracketed else f"({self.returns})", 1) if part]
        return tuple(_plain_type(re.sub(r"(?<=[\w)\]?])\s+\w+$", "", part)) for part in parts)

    def adding(self, field: Argument) -> "Schema":
        """With one more keyword after the last TensorOptions field, where `pin_memory` was put."""
        after = max(i for i, argument in enumerate(self.arguments) if argument.name in CORE_FIELDS | {"pin_memory"}) + 1
        after = max([after, *(i + 1 for i, argument in enumerate(self.arguments) if not argument.keyword)])
        return replace(self, arguments=(*self.arguments[:after], replace(field, keyword=True), *self.arguments[after:]))

    def __str__(self) -> str:
        parts: list[str] = []
        for argument in self.arguments:
            parts += ["*"] * (argument.keyword and "*" not in parts) + [str(argument)]
        return f"{self.full_name}({', '.join(parts + ['...'] * self.variadic)}) -> {self.returns}"


def parse_argument(text: str, keyword: bool = False) -> Argument:
    """Raises ValueError."""
    match = _ARGUMENT.fullmatch(text.strip())
    if not match or not re.fullmatch(r"[\w(][\w\s().,\[\]?!*|>-]*", match[1]) or re.search(r"[\w\]?]\s+\w", match[1]):
        raise ValueError(f"{text!r} is not `TYPE NAME` or `TYPE NAME=DEFAULT`")
    return Argument(match[2], match[1], match[3], keyword)


def parse(text: str) -> Schema:
    """A schema without a namespace is taken as aten's. Raises ValueError."""
    head = _HEAD.match(text)
    if not head:
        raise ValueError("expected `NAME(ARGUMENTS) -> RETURNS`")
    parts = list(_split(text, head.end()))
    arrow, returns = text[parts[-1][1] :].strip()[:2], text[parts[-1][1] :].strip()[2:].strip()
    if arrow != "->" or not returns:
        raise ValueError("`-> RETURNS` must follow the arguments")
    texts = [part for part, _ in parts if part or len(parts) > 1]
    star = texts.index("*") if "*" in texts else len(texts)
    arguments = tuple(
        parse_argument(part, index > star) for index, part in enumerate(texts) if part not in ("*", "...")
    )
    schema = Schema(head[1] or "aten", head[2], head[3] or "", arguments, returns, "..." in texts)
    if not all(schema.return_types):
        raise ValueError("a return type is missing")
    return schema
