"""Replacing expressions in archived code while every other byte stays as torch wrote it."""

import ast
from collections.abc import Callable

from bc_suite.script.source import Source

Render = Callable[[ast.expr], str]
Replace = Callable[[ast.expr, Render], str | None]


def _outermost(node: ast.AST) -> list[ast.expr]:
    """The expressions in a node that are not inside another of them."""
    expressions: list[ast.expr] = []
    pending = [node]
    while pending:
        for child in ast.iter_child_nodes(pending.pop()):
            if isinstance(child, ast.expr):
                expressions.append(child)
            else:
                pending.append(child)
    return expressions


def rewrite(source: Source, replace: Replace) -> str:
    """The source with each expression replaced by what `replace` returns for it, or kept if that is None.

    `replace` is handed a function that renders a subexpression with its own replacements made.
    """

    def splice(node: ast.AST, start: int, end: int) -> str:
        parts = []
        for child in sorted(_outermost(node), key=source.span):
            left, right = source.span(child)
            parts += [source.data[start:left].decode(errors="surrogateescape"), render(child)]
            start = right
        return "".join(parts) + source.data[start:end].decode(errors="surrogateescape")

    done: dict[ast.expr, str] = {}

    def render(node: ast.expr) -> str:
        if node not in done:
            done[node] = replace(node, render) or splice(node, *source.span(node))
        return done[node]

    if source.tree is None:
        return source.text
    return splice(source.tree, 0, len(source.data))
