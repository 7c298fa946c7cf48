"""Walking a function's statements, each with the conditions under which it runs."""

import ast
from collections.abc import Iterator
from typing import NamedTuple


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


def statements(function: ast.FunctionDef) -> Iterator[Statement]:
    """Every statement, in the order of the text. Blocks can nest too deeply for recursion."""
    pending = _in_block(function.body, None)[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        pending += reversed(_inside(statement))


def _in_block(block: list[ast.stmt], guard: Guard | None) -> list[Statement]:
    return [Statement(node, block, guard) for node in block]


def _inside(statement: Statement) -> list[Statement]:
    match statement.node:
        case ast.If(test, body, orelse):
            if_true = Guard(test, True, orelse, statement.guard)
            if_false = Guard(test, False, body, statement.guard)
            return _in_block(body, if_true) + _in_block(orelse, if_false)
    return _in_block(getattr(statement.node, "body", []), statement.guard)


def expressions(statement: ast.stmt) -> list[ast.expr]:
    """Those that the statement itself evaluates, without those of its blocks."""
    if isinstance(statement, ast.With):
        return [item.context_expr for item in statement.items]
    parts = [getattr(statement, part, None) for part in ("value", "test", "iter", "exc")]
    return [part for part in parts if part is not None]
