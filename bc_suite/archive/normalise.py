"""Code with what doesn't matter taken out, for comparing: value names, temporaries and mangled type names."""

import ast
import copy
from collections import Counter

from bc_suite.archive.code import unmangled


class _Replace(ast.NodeTransformer):
    def __init__(self, name: str, value: ast.expr) -> None:
        self.name, self.value, self.done = name, value, False

    def visit_Name(self, node: ast.Name) -> ast.expr:
        found = node.id == self.name and isinstance(node.ctx, ast.Load)
        self.done |= found
        return self.value if found else node


def _inline(block: list[ast.stmt], mentions: Counter[str]) -> list[ast.stmt]:
    """Folds each value that only the next statement uses into it: torch names a value when its line grows long."""
    kept: list[ast.stmt] = []
    for statement in block:
        for field in ("body", "orelse"):
            if hasattr(statement, field):
                setattr(statement, field, _inline(getattr(statement, field), mentions))
        head = "test" if isinstance(statement, ast.If) else "value"
        while kept and isinstance(getattr(statement, head, None), ast.expr):
            match kept[-1]:
                case ast.Assign([ast.Name(name)], value) if mentions[name] == 2:
                    replacer = _Replace(name, value)
                    setattr(statement, head, replacer.visit(getattr(statement, head)))
                    if replacer.done:
                        kept.pop()
                        continue
            break
        kept.append(statement)
    return kept


def _in_order(node: ast.AST) -> list[ast.AST]:
    return [node, *(inner for child in ast.iter_child_nodes(node) for inner in _in_order(child))]


def normalised(function: ast.FunctionDef, *, is_method: bool) -> str:
    function = copy.deepcopy(function)
    parameters = function.args.args[is_method:]
    for argument in function.args.args:
        argument.annotation = argument.annotation if argument in parameters else None
    mentions = Counter(node.id for node in ast.walk(function) if isinstance(node, ast.Name))
    function.body = _inline(function.body, mentions)
    names = [node for node in _in_order(function) if isinstance(node, ast.Name)]
    local = dict.fromkeys(node.id for node in names if isinstance(node.ctx, ast.Store))
    renamed = {name: f"v{index}" for index, name in enumerate(local)} | {
        a.arg: f"arg{parameters.index(a)}" if a in parameters else "self" for a in function.args.args
    }
    for node in names:
        node.id = renamed.get(node.id, node.id)
    for argument in function.args.args:
        argument.arg = renamed[argument.arg]
    return unmangled(ast.unparse(function)).replace("NoneType", "None") + "\n"
