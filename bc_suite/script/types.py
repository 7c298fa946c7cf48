"""TorchScript's types, as archived code spells them."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bc_suite.script.parse import parse
from bc_suite.script.source import dotted


@dataclass(frozen=True, slots=True)
class Type:
    """`List[int]` has the name "List" and one item."""

    name: str
    items: tuple["Type", ...] = ()

    @property
    def required(self) -> "Type":
        """What an optional holds; any other type is itself."""
        return self.items[0] if self.name == "Optional" and self.items else self

    @property
    def known(self) -> bool:
        return self != UNKNOWN and all(item.known for item in self.items)

    @property
    def may_hold_tensors(self) -> bool:
        if self.items:
            return any(item.may_hold_tensors for item in self.items)
        return self.name not in _PLAIN

    def item(self, index: int | None = None) -> "Type":
        """The type of what indexing gives. Only a tuple needs the index."""
        if self.name == "Tuple":
            if index is None or not -len(self.items) <= index < len(self.items):
                return UNKNOWN
            return self.items[index]
        if self.name in ("List", "Dict") and self.items:
            return self.items[-1]
        return self if self in (TENSOR, STR) else UNKNOWN

    @property
    def innermost(self) -> "Type":
        """What a list holds, however deeply it is nested; any other type is itself."""
        return self.item().innermost if self.name == "List" else self

    def __str__(self) -> str:
        return f"{self.name}[{', '.join(map(str, self.items))}]" if self.items else self.name


class CallTypes(NamedTuple):
    """The types of a call's arguments."""

    positional: tuple[Type, ...]
    keywords: tuple[tuple[str, Type], ...]


UNKNOWN = Type("?")
TENSOR = Type("Tensor")
INT = Type("int")
FLOAT = Type("float")
BOOL = Type("bool")
COMPLEX = Type("complex")
STR = Type("str")
NONE = Type("None")
# What an operator with no results gives. Every release reads this spelling.
EMPTY_TUPLE = Type("Tuple[]")
# An int or a float, as `.item()` gives.
NUMBER = Type("number")

_PLAIN = frozenset({"int", "float", "bool", "complex", "number", "str", "None", "Device", "Tuple[]"})
_OF_CONSTANTS = {type(None): NONE, bool: BOOL, int: INT, float: FLOAT, str: STR, complex: COMPLEX}


def of_constant(value: object) -> Type:
    return _OF_CONSTANTS.get(type(value), UNKNOWN)


def optional(held: Type) -> Type:
    return Type("Optional", (held.required,))


def list_of(item: Type) -> Type:
    return Type("List", (item,))


def tuple_of(items: Sequence[Type]) -> Type:
    return Type("Tuple", tuple(items)) if items else EMPTY_TUPLE


def joined(left: Type, right: Type) -> Type:
    """The type of a value that is either."""
    if left == right:
        return left
    if NONE in (left, right):
        return optional(right if left == NONE else left)
    return optional(left) if left.required == right.required else UNKNOWN


def annotated(node: ast.expr | None) -> Type:
    match node:
        case ast.Subscript(ast.Name("Final"), inside):
            return annotated(inside)
        case ast.Subscript(ast.Name("Tuple"), ast.Tuple([])):
            return EMPTY_TUPLE
        case ast.Subscript(ast.Name(name), ast.Tuple(items)):
            return Type(name, tuple(map(annotated, items)))
        case ast.Subscript(ast.Name(name), inside):
            return Type(name, (annotated(inside),))
        case ast.Constant(None) | ast.Name("NoneType"):
            return NONE
        case None:
            return UNKNOWN
    path = dotted(node)
    return Type(path) if path else UNKNOWN


def spelled(text: str) -> Type:
    """The type that an annotation's text names."""
    match parse(text):
        case ast.Module([ast.Expr(annotation)]):
            return annotated(annotation)
    return UNKNOWN
