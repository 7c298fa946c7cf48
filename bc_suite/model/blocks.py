"""An archive's code as blocks: runs of statements that are entered as a whole, and what decides whether they are."""

import ast
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from functools import cached_property

from bc_suite.script.program import Program
from bc_suite.script.source import Function, Invocation, dotted
from bc_suite.script.statements import expressions

_INTERFACES = ("Interface", "ModuleInterface")


@dataclass(eq=False)
class CodeBlock:
    """The body of a function or a loop, or one arm of an `if`. `statements` are its own, without those of inner blocks.

    `test` is the condition or the range that leads from its `parent` into it, by being `wanted`.
    """

    number: int
    function: Function
    parent: "CodeBlock | None" = None
    test: ast.expr | None = None
    wanted: bool = True
    statements: list[ast.stmt] = field(default_factory=list)
    children: list["CodeBlock"] = field(default_factory=list)

    @property
    def place(self) -> str:
        return f"{self.function.source.name}:{self.statements[0].lineno}"

    def nodes(self) -> Iterator[ast.AST]:
        """All that its own statements evaluate."""
        for statement in self.statements:
            for expression in expressions(statement):
                yield from ast.walk(expression)

    @cached_property
    def calls(self) -> list[Invocation]:
        known = self.function.source.calls
        return [known[node] for node in self.nodes() if isinstance(node, ast.Call)]


class BlockMap:
    """Every block of a program. A block's `number` is its position in `blocks`."""

    def __init__(self, program: Program) -> None:
        self.blocks: list[CodeBlock] = []
        self.bodies: dict[Function, CodeBlock] = {}
        for function in program.functions.values():
            if _is_implemented(program, function):
                self._add_function(function)

    @cached_property
    def _holders(self) -> dict[ast.AST, CodeBlock]:
        return {node: block for block in self.blocks for node in block.nodes()}

    def holding(self, node: ast.AST) -> CodeBlock | None:
        """The block that evaluates an expression."""
        return self._holders.get(node)

    def numbered(self, numbers: Set[int]) -> frozenset[CodeBlock]:
        return frozenset(self.blocks[number] for number in numbers if number < len(self.blocks))

    def _add_function(self, function: Function) -> None:
        body = CodeBlock(len(self.blocks), function)
        self.blocks.append(body)
        self.bodies[function] = body
        # Blocks can nest too deeply for recursion.
        pending = [(body, statement) for statement in reversed(function.node.body)]
        while pending:
            block, statement = pending.pop()
            block.statements.append(statement)
            inside = []
            for inner, test, wanted in _inner_bodies(statement):
                owner = block
                if test and inner:
                    owner = CodeBlock(len(self.blocks), function, block, test, wanted)
                    self.blocks.append(owner)
                    block.children.append(owner)
                inside += [(owner, each) for each in inner]
            pending += reversed(inside)


def _inner_bodies(statement: ast.stmt) -> list[tuple[list[ast.stmt], ast.expr | None, bool]]:
    """Each with its test, if it has one, and the value of the test that leads into it."""
    match statement:
        case ast.If(test, body, orelse):
            return [(body, test, True), (orelse, test, False)]
        case ast.While(test, body) | ast.For(_, test, body):
            return [(body, test, True)]
        case ast.With(_, body):
            return [(body, None, True)]
    return []


def _is_implemented(program: Program, function: Function) -> bool:
    """The methods of an interface only declare their types."""
    owner = program.classes.get(function.member.owner or "")
    return owner is None or not any(dotted(base) in _INTERFACES for base in owner.bases)
