"""The type of each expression in a program, and the ways by which values get from one to another.

Values are followed through variables, tuples, attributes, parameters and results. A function has one set of
variables for all its callers.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from bc_suite.script import types
from bc_suite.script.program import Program
from bc_suite.script.source import Function, Invocation, Member, called_name
from bc_suite.script.types import UNKNOWN, CallTypes, Type

# Operators that store their other arguments in a list or dict.
STORES = frozenset({"append", "insert", "extend", "_set_item", "update", "setdefault", "add_"})
_CASTS = frozenset({"annotate", "unchecked_cast"})
UNWRAPS = frozenset({"_unwrap_optional", "prim::unchecked_unwrap_optional"})


@dataclass(eq=False, slots=True)
class Slot:
    """A variable, parameter, attribute or function result: what is put in it, and the expressions that read it.

    Code outside the archive may fill a slot that is `exposed`, and read one that `escapes`. A `mutated` one holds a
    list or dict that is changed in place.
    """

    type: Type
    sources: list["Value"] = field(default_factory=list)
    readers: list[ast.expr] = field(default_factory=list)
    attribute: Member | None = None
    exposed: bool = False
    escapes: bool = False
    mutated: bool = False


class Element(NamedTuple):
    """One item of a tuple or list."""

    whole: ast.expr | Slot
    position: int


Value = ast.expr | Slot | Element


@dataclass(eq=False)
class Frame:
    """The slots through which a function is called, and the calls of it.

    Code outside the archive may call one that `is_entry`; of those, the root module's methods are `is_public`.
    """

    function: Function
    parameters: dict[str, Slot]
    result: Slot
    callers: list[Invocation] = field(default_factory=list)
    is_entry: bool = False
    is_public: bool = False


class Flow:
    """What `inference.infer` has found out about a program."""

    def __init__(self, program: Program, frames: dict[Member, Frame]) -> None:
        self.program = program
        self.frames = frames
        # The call graph: the function that each call of one enters.
        self.callees: dict[ast.Call, Function] = {}
        self.attributes: dict[Member, Slot] = {}
        # What each expression reads, or else its type; and the expression or slots that take its value.
        self.reads: dict[ast.expr, Slot] = {}
        self.types: dict[ast.expr, Type] = {}
        self.takers: dict[ast.expr, ast.expr | Slot | list[Slot]] = {}
        # Everything that is stored in a list or dict after it was made.
        self.stored = Slot(UNKNOWN, escapes=True)
        self.unresolved_methods: set[str] = set()

    def type_of(self, node: ast.expr) -> Type:
        if isinstance(node, ast.Constant):
            return types.of_constant(node.value)
        if node in self.types:
            return self.types[node]
        return self.reads[node].type if node in self.reads else UNKNOWN

    def argument_types(self, call: ast.Call) -> CallTypes:
        keywords = [(keyword.arg or "", self.type_of(keyword.value)) for keyword in call.keywords]
        return CallTypes(tuple(map(self.type_of, call.args)), tuple(keywords))

    def attribute(self, member: Member) -> Slot:
        if member not in self.attributes:
            declared = self.program.attributes.get(member, UNKNOWN)
            self.attributes[member] = Slot(declared, attribute=member, exposed=True, escapes=True)
        return self.attributes[member]

    def copied_from(self, value: Value) -> list[Value] | None:
        """The values that this one may be a copy of. None if it is computed, or can't be followed."""
        match value:
            case Slot():
                return value.sources
            case Element(ast.Tuple(items), position) if -len(items) <= position < len(items):
                return [items[position]]
            case Element(whole, position):
                return self._element_copied_from(whole, position)
            case _ if value in self.reads:
                return [self.reads[value]]
            case ast.Subscript(whole, ast.Constant(int() as position)) if self.type_of(whole).name == "Tuple":
                return [Element(whole, position)]
            case ast.IfExp(_, first, second):
                return [first, second]
            case ast.Call(ast.Name("uninitialized")):
                return []
            case ast.Call(args=[*_, inner]) if is_cast(value):
                return [inner]
        return None

    def _element_copied_from(self, whole: ast.expr | Slot, position: int) -> list[Value] | None:
        if isinstance(whole, Slot) and whole.exposed:
            return [whole]
        sources = self.copied_from(whole)
        if sources is None:
            return None
        # An item of an item is not followed: it stands for all of the outer one.
        return [source if isinstance(source, Element) else Element(source, position) for source in sources]

    def origins(self, nodes: list[ast.expr]) -> Iterator[Value]:
        """Every value that these may be copies of, or be taken out of, however indirectly."""
        pending: list[Value] = list(nodes)
        seen = set(pending)
        while pending:
            value = pending.pop()
            yield value
            earlier = self.copied_from(value) or []
            if isinstance(value, ast.Subscript):
                earlier = [*earlier, value.value]
            pending += [origin for origin in earlier if origin not in seen]
            seen.update(earlier)


def is_cast(call: ast.Call) -> bool:
    """Whether the call only gives its last argument another type."""
    return called_name(call) in _CASTS | UNWRAPS
