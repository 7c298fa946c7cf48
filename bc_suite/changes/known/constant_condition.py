"""Optionals set under `if True`, which inlining a function with a default flag left in saved code."""

import ast
from collections.abc import Iterator

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site
from bc_suite.script.program import assignments


def _compiled(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in statements:
        match statement:
            case ast.If(ast.Constant(bool() as taken), body, orelse):
                yield from _compiled(body if taken else orelse)
            case ast.If(_, body, orelse) | ast.For(body=body, orelse=orelse) | ast.While(_, body, orelse):
                yield from _compiled(body + orelse)
            case _:
                yield statement


def _only_none(node: ast.expr, assigned: dict[str, list[ast.expr]], seen: set[str]) -> bool:
    if isinstance(node, ast.Name) and node.id in assigned:
        unseen = [] if node.id in seen else assigned[node.id]
        seen.add(node.id)
        return all(_only_none(each, assigned, seen) for each in unseen)
    return isinstance(node, ast.Constant) and node.value is None


def spot(site: Site) -> Hit | None:
    optional = site.argument(0)
    if not isinstance(optional, ast.Name):
        return None
    compiled = list(_compiled(site.function.node.body))
    if not _only_none(optional, assignments(compiled), set()):
        return None
    if not any(site.node in ast.walk(each) for each in compiled):
        return None
    kind = site.kind(0)
    if "?" in str(kind) or kind.name == "None":
        return Hit(None, certain=True)
    return Hit(site.edit(lambda call: call.but(0, f"unchecked_cast(Optional[{kind}], {call[0]})")), certain=True)


CHANGE = Change(
    id="constant-condition",
    effect="load",
    operators=since("1.8", "prim::unchecked_unwrap_optional _unwrap_optional"),
    explanation="only the live branch of `if True` is compiled, so an optional that it sets to None can't be "
    "unwrapped.",
    spot=spot,
    cases=("break-constant-condition",),
)
