"""An operator schema, parsed without torch from the text that any release prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

CORE_FIELDS = frozenset({"dtype", "layout", "device"})
CLASS_TYPE = re.compile(r"__torch__\.torch\.classes\.(\w+)\.(\w+)")

_HEAD = re.compile(r"\s*(?:(\w+)::)?(\w+)(?:\.(\w+))?\s*\(")
_ARGUMENT = re.compile(r"([^=]*[\w)\]?!])\s+(\w+)(?:\s*=\s*(.+))?", re.DOTALL)
_RESULT = re.compile(r"(.*?)(?:(?<=[\w)\]?!])\s+(\w+))?", re.DOTALL)
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[][(),]""")
_ALIAS = re.compile(r"(?<=[\w\])?])(?<!Future)(?<!Await)(?<!RRef)\([\w$*|]+!?(?:\s*->\s*[\w*|]*)?\)|!")
_ENUM = re.compile(r"ScalarType|Layout|MemoryFormat|QScheme")
# Types that the loader treats as one. Old releases print `int?` where today's print `ScalarType?`.
_SAME_TYPE = {
    **dict.fromkeys(("ScalarType", "Layout", "MemoryFormat", "QScheme", "SymInt", "DeviceIndex", "int64_t"), "int"),
    "SymBool": "bool",
    "SymFloat": "float",
    "Dimname": "str",
    "string": "str",
    "NoneType": "None",
    "number": "Scalar",
}
_NAMED_DEFAULTS = {
    "contiguous_format": "0",
    "preserve_format": "1",
    "strided": "0",
    "long": "4",
    "float": "6",
    "complex": "9",
    "Mean": "1",
}


def _split(text: str, start: int) -> Iterator[tuple[str, int]]:
    """The comma-separated parts up to the closing bracket, each with the offset after it."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if depth == 0 and token[0] in (",", ")"):
            yield text[start : token.start()].strip(), token.end()
            if token[0] == ")":
                return
            start = token.end()
        elif token[0] in ("(", "["):
            depth += 1
        elif token[0] in (")", "]"):
            depth -= 1
    raise ValueError("a bracket is not closed")


@cache
def _plain_type(text: str) -> str:
    text = re.sub(r"\[\d+\]", "[]", _ALIAS.sub("", text))
    return re.sub(r"(?<![\w.])\w+", lambda word: _SAME_TYPE.get(word[0], word[0]), text)


def _plain_value(text: str) -> str:
    text = _NAMED_DEFAULTS.get(text, text)
    if text.startswith(("'", '"')):
        unescaped = re.sub(r"""\\(['"])""", r"\1", text[1:-1])
        return f'"{unescaped}"'
    if re.fullmatch(r"-?\d+", text):
        return text
    try:
        return repr(float(text)).removesuffix(".0")
    except ValueError:
        return text


@dataclass(frozen=True)
class Argument:
    """A parameter or a result, as it was written."""

    name: str
    written_type: str
    written_default: str | None = None
    keyword: bool = False

    @property
    def type(self) -> str:
        """Without alias marks, fixed lengths and spellings that mean the same."""
        return _plain_type(self.written_type)

    @property
    def length(self) -> int | None:
        """The 2 of `int[2]`."""
        match = re.search(r"\[(\d+)\]", self.written_type)
        return int(match[1]) if match else None

    @property
    def marks(self) -> tuple[tuple[int, str], ...]:
        """Its alias marks, such as `a!`, each after the number of list brackets before it."""
        return tuple(
            (self.written_type.count("[", 0, mark.start()), re.sub(r"[()\s]", "", mark[0]))
            for mark in _ALIAS.finditer(self.written_type)
        )

    def is_other_enum(self, other: "Argument") -> bool:
        """Whether the two give one integer different meanings, as a ScalarType and a Layout do."""
        mine, theirs = _ENUM.match(self.written_type), _ENUM.match(other.written_type)
        return bool(mine and theirs and mine[0] != theirs[0])

    @property
    def is_written(self) -> bool:
        return "!" in self.written_type

    @property
    def is_out(self) -> bool:
        return self.keyword and (self.is_written or self.name == "out")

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
        items = self._default_items
        return items[0] if len(set(items)) == 1 else f"[{', '.join(items)}]"

    @property
    def _default_items(self) -> list[str]:
        return [_plain_value(item.strip()) for item in (self.written_default or "")[1:-1].split(",") if item.strip()]

    @property
    def exact_default(self) -> str | None:
        """The value that the kernel gets, as code: a list has its length, and a float stays a float."""
        value = self.default
        if self.written_default is None or value is None:
            return None
        if self.written_default.startswith("["):
            return f"[{', '.join(self._default_items)}]"
        if self.length and value != "None":
            return f"[{', '.join([value] * self.length)}]"
        is_float = self.type.startswith("float") or (self.type.startswith("Scalar") and "." in self.written_default)
        return f"{value}.0" if is_float and re.fullmatch(r"-?\d+", value) else value

    @cached_property
    def signature(self) -> tuple[object, ...]:
        return self.name, self.type, self.length, self.marks, self.exact_default, self.keyword

    def __str__(self) -> str:
        default = "" if self.written_default is None else f"={self.written_default}"
        return f"{self.written_type} {self.name}{default}"


@dataclass(frozen=True)
class Schema:
    """An overload of an operator, or a method of a custom class, which is named like `quantized::Class.method`."""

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
        return f"{self.operator}.{self.overload}" if self.overload else self.operator

    @property
    def is_method(self) -> bool:
        own_class = f"__torch__.torch.classes.{self.namespace}.{self.name}"
        return bool(self.arguments) and self.arguments[0].written_type == own_class

    @cached_property
    def by_name(self) -> dict[str, Argument]:
        return {argument.name: argument for argument in self.arguments}

    @property
    def positional(self) -> list[Argument]:
        return [argument for argument in self.arguments if not argument.keyword]

    @property
    def takes_options(self) -> bool:
        """Whether it makes a tensor from TensorOptions. nvprims had copies of two for a compiler, in no archive."""
        return self.by_name.keys() >= CORE_FIELDS and "Tensor" in self.returns and self.namespace != "nvprims"

    @cached_property
    def meaning(self) -> tuple[object, ...]:
        """Equal for two schemas that archived source can't tell apart."""
        arguments = tuple(
            (argument.name, argument.type, argument.default, argument.keyword) for argument in self.arguments
        )
        return self.operator, arguments, self.variadic, self.return_types

    @cached_property
    def signature(self) -> tuple[object, ...]:
        """Equal for two texts that torch reads as one schema."""
        arguments = tuple(argument.signature for argument in self.arguments)
        return self.full_name, arguments, self.variadic, tuple(result.signature for result in self.results)

    @cached_property
    def results(self) -> tuple[Argument, ...]:
        """One without a name has the name ''."""
        is_bracketed = self.returns.startswith("(") and list(_split(self.returns, 1))[-1][1] == len(self.returns)
        listed = self.returns if is_bracketed else f"({self.returns})"
        matches = [_RESULT.fullmatch(part) for part, _ in _split(listed, 1) if part]
        return tuple(Argument(match[2] or "", match[1]) for match in matches if match)

    @cached_property
    def return_types(self) -> tuple[str, ...]:
        return tuple(result.type for result in self.results)

    def adding(self, field: Argument, after: str | None = None) -> "Schema":
        """With one more keyword: after the argument so named, if there is one, or else last but for outputs."""
        names = [argument.name for argument in self.arguments]
        if after in names:
            place = max(names.index(after) + 1, len(self.positional))
        else:
            place = sum(not argument.is_out for argument in self.arguments)
        return replace(self, arguments=(*self.arguments[:place], replace(field, keyword=True), *self.arguments[place:]))

    def __str__(self) -> str:
        parts = [str(argument) for argument in self.arguments]
        if len(self.positional) < len(parts):
            parts.insert(len(self.positional), "*")
        if self.variadic:
            parts.append("...")
        return f"{self.full_name}({', '.join(parts)}) -> {self.returns}"


@cache
def parse_argument(text: str, keyword: bool = False) -> Argument:
    """Raises ValueError."""
    match = _ARGUMENT.fullmatch(text.strip())
    if not match or not re.fullmatch(r"[\w(][\w\s().,\[\]?!*|$>-]*", match[1]) or re.search(r"[\w\]?]\s+\w", match[1]):
        raise ValueError(f"{text!r} is not `TYPE NAME` or `TYPE NAME=DEFAULT`")
    return Argument(match[2], match[1], match[3], keyword)


# Releases share most of their schemas, and schemas most of their arguments.
@cache
def parse(text: str) -> Schema:
    """Without a namespace it is aten's, or a method if it takes a custom class first. Raises ValueError."""
    head = _HEAD.match(text)
    if not head:
        raise ValueError("expected `NAME(ARGUMENTS) -> RETURNS`")
    parts = list(_split(text, head.end()))
    rest = text[parts[-1][1] :].strip()
    returns = rest.removeprefix("->").strip()
    if not rest.startswith("->") or not returns:
        raise ValueError("`-> RETURNS` must follow the arguments")
    texts = [part for part, _ in parts if part or len(parts) > 1]
    star = texts.index("*") if "*" in texts else len(texts)
    arguments = tuple(
        parse_argument(part, keyword=index > star) for index, part in enumerate(texts) if part not in ("*", "...")
    )
    schema = Schema(head[1] or "aten", head[2], head[3] or "", arguments, returns, "..." in texts)
    if not all(schema.return_types):
        raise ValueError("a return type is missing")
    owner = CLASS_TYPE.fullmatch(arguments[0].written_type) if arguments else None
    if owner and not head[1]:
        return replace(schema, namespace=owner[1], name=owner[2], overload=schema.name)
    return schema
