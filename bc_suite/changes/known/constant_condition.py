"""Optionals set under `if True`, which inlining a function with a default flag left in saved code."""

import ast
from collections.abc import Iterator
from functools import lru_cache

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.script import types
from bc_suite.script.constants import literal


def _compiled(function: ast.FunctionDef) -> Iterator[ast.stmt]:
    """The statements outside the dead branches of `if True` and `if False`."""
    pending = function.body[::-1]
    while pending:
        match pending.pop():
            case ast.If(ast.Constant(bool() as taken), body, orelse):
                pending += reversed(body if taken else orelse)
            case ast.If(_, body, orelse) | ast.For(body=body, orelse=orelse) | ast.While(_, body, orelse):
                pending += reversed(body + orelse)
            case statement:
                yield statement


def _assignments(statement: ast.stmt) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    match statement:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            yield from zip(targets, values, strict=False)
        case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
            yield target, value


@lru_cache(maxsize=1)
def _reads_of_none(function: ast.FunctionDef) -> set[ast.AST]:
    """The compiled reads of variables that have so far been set only to None."""
    only_none: dict[str, bool] = {}
    reads: set[ast.AST] = set()
    for statement in _compiled(function):
        reads.update(node for node in ast.walk(statement) if isinstance(node, ast.Name) and only_none.get(node.id))
        for target, value in _assignments(statement):
            if isinstance(target, ast.Name):
                only_none[target.id] = only_none.get(target.id, True) and (value in reads or literal(value) is None)
    return reads


def spot(site: Site) -> Hit | None:
    if site.argument(0) not in _reads_of_none(site.function.node):
        return None
    held = site.type(0).required
    if not held.known or held == types.NONE:
        return Hit(None, Odds.CERTAIN)
    return Hit(lambda call: call.but(0, f"unchecked_cast(Optional[{held}], {call[0]})"), Odds.CERTAIN)


CHANGE = CallChange(
    id="constant-condition",
    effect="load",
    operators=since("1.8", "prim::unchecked_unwrap_optional _unwrap_optional"),
    explanation="only the live branch of `if True` is compiled, so an optional that it sets to None can't be "
    "unwrapped.",
    spot=spot,
    example=Sample(
        "if True:\n  bias = None\nelse:\n  bias = y\ntorch._unwrap_optional(bias)",
        "if True:\n  bias = None\nelse:\n  bias = y\ntorch._unwrap_optional(unchecked_cast(Optional[Tensor], bias))",
        "1.3",
    ),
    cases=("break-constant-condition",),
)
