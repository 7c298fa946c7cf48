"""An archive's code as a whole: its functions and classes, and the calls in them."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from bc_suite.script.source import Source, dotted, operator_name
from bc_suite.script.types import TENSOR, Type, annotated

# The type that an operator returns for arguments, and keyword arguments, of these types.
ResultType = Callable[[str, tuple[Type, ...], tuple[tuple[str, Type], ...]], Type]


class Member(NamedTuple):
    """An attribute or method of a class. A function or an entry of CONSTANTS has no owner."""

    owner: str | None
    name: str


@dataclass(eq=False)
class Function:
    """A method, or a free function, whose `member.name` is then qualified."""

    source: Source
    node: ast.FunctionDef
    member: Member

    @property
    def name(self) -> str:
        return ".".join(filter(None, self.member))

    @property
    def is_method(self) -> bool:
        return self.member.owner is not None


class Guard(NamedTuple):
    """One of the conditions under which a statement runs: `test` must be `wanted`, or else `other` runs."""

    test: ast.expr
    wanted: bool
    other: list[ast.stmt]
    outer: "Guard | None"


class Statement(NamedTuple):
    """A statement with its place in a function. `block` is the list that holds it."""

    node: ast.stmt
    block: list[ast.stmt]
    guard: Guard | None


class Invocation(NamedTuple):
    """One call, with its place in the program."""

    node: ast.Call
    function: Function
    guard: Guard | None


def statements(function: ast.FunctionDef) -> Iterator[Statement]:
    """Every statement, in the order of the text."""
    pending = [Statement(node, function.body, None) for node in reversed(function.body)]
    while pending:
        yield (statement := pending.pop())
        for part, wanted in (("orelse", False), ("body", True)):
            block, guard = getattr(statement.node, part, []), statement.guard
            if isinstance(statement.node, ast.If):
                other = statement.node.orelse if wanted else statement.node.body
                guard = Guard(statement.node.test, wanted, other, guard)
            pending += [Statement(node, block, guard) for node in reversed(block)]


def expressions(statement: ast.stmt) -> list[ast.expr]:
    """Those that the statement itself evaluates, without those of its blocks."""
    if isinstance(statement, ast.With):
        return [item.context_expr for item in statement.items]
    parts = (getattr(statement, part, None) for part in ("value", "test", "iter", "exc"))
    return [part for part in parts if part is not None]


def called_name(call: ast.Call) -> str:
    """An operator's name less `aten::`, or else what is called."""
    return (operator_name(call) or dotted(call.func) or "").removeprefix("aten::")


@dataclass
class Program:
    """With `bare_methods`, as in the legacy container, a file holds one module's methods and stands for its class.

    `undeclared` has the types of the members that the code itself does not declare.
    """

    sources: Mapping[str, Source]
    bare_methods: bool = False
    undeclared: Mapping[Member, Type] = field(default_factory=dict)

    @cached_property
    def classes(self) -> dict[str, ast.ClassDef]:
        definitions = (item for source in self.sources.values() for item in source.definitions.items())
        return {name: node for name, node in definitions if isinstance(node, ast.ClassDef)}

    @cached_property
    def functions(self) -> dict[Member, Function]:
        functions = []
        for source in self.sources.values():
            for name, node in source.definitions.items():
                if isinstance(node, ast.ClassDef):
                    methods = [each for each in node.body if isinstance(each, ast.FunctionDef)]
                    functions += [Function(source, method, Member(name, method.name)) for method in methods]
                else:
                    member = Member(source.name, node.name) if self.bare_methods else Member(None, name)
                    functions.append(Function(source, node, member))
        return {function.member: function for function in functions}

    @cached_property
    def calls(self) -> dict[str, list[Invocation]]:
        """By `called_name`."""
        calls = defaultdict(list)
        for function in self.functions.values():
            for statement in statements(function.node):
                for node in (node for part in expressions(statement.node) for node in ast.walk(part)):
                    if isinstance(node, ast.Call):
                        calls[called_name(node)].append(Invocation(node, function, statement.guard))
        return dict(calls)

    @cached_property
    def attributes(self) -> dict[Member, Type]:
        declared = {
            Member(owner, name): declared_type
            for owner, node in self.classes.items()
            for name, declared_type in _declarations(node)
        }
        return {**self.undeclared, **declared}

    def as_tuple(self, whole: Type) -> Type:
        """A named tuple's type as that of a plain one; any other type is itself."""
        node = self.classes.get(whole.name)
        if node and any(dotted(base) == "NamedTuple" for base in node.bases):
            return Type("Tuple", tuple(item for _, item in _declarations(node)))
        return whole


def parameter_type(parameter: ast.arg) -> Type:
    return annotated(parameter.annotation) if parameter.annotation else TENSOR


def _declarations(node: ast.ClassDef) -> Iterator[tuple[str, Type]]:
    for member in node.body:
        match member:
            case ast.AnnAssign(ast.Name(name), annotation):
                yield name, annotated(annotation)
            case ast.Assign([ast.Subscript(_, ast.Constant(str() as name))], annotation):
                yield name, annotated(annotation)
            case ast.FunctionDef("__init__"):
                yield from _stored_parameters(member)


def _stored_parameters(constructor: ast.FunctionDef) -> Iterator[tuple[str, Type]]:
    """A plain class declares nothing: its attributes are whatever `__init__` stores."""
    parameters = {parameter.arg: parameter_type(parameter) for parameter in constructor.args.args}
    for statement in constructor.body:
        match statement:
            case ast.Assign([ast.Attribute(ast.Name(receiver), name)], ast.Name(given)):
                if given in parameters and receiver == next(iter(parameters)):
                    yield name, parameters[given]
