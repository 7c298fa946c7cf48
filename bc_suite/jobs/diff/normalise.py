"""Code with what doesn't matter taken out, for comparing: value names and temporaries."""

import ast
import copy
from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from bc_suite.script.source import dotted, operator_name

# Folding stops here, well before printing the expression would run out of stack.
_DEEPEST = 100

# Orders the steps of one statement as they are evaluated.
_Moment = tuple[int, ...]


class _Effect(IntEnum):
    """The most that evaluating an expression may do."""

    NOTHING = 0
    READS_ATTRIBUTE = 1
    # An operator may change a tensor or a list, draw random numbers or raise, but it sets no attribute.
    RUNS_OPERATOR = 2
    ANYTHING = 3

    def commutes_with(self, other: "_Effect") -> bool:
        weaker, stronger = sorted((self, other))
        return weaker == self.NOTHING or (weaker == self.READS_ATTRIBUTE and stronger != self.ANYTHING)


def _effect(node: ast.AST) -> _Effect:
    """Of this node's own step, once its operands have been evaluated."""
    match node:
        case ast.Attribute():
            is_global = (dotted(node) or "").partition(".")[0] in ("torch", "ops", "__torch__", "CONSTANTS")
            return _Effect.NOTHING if is_global else _Effect.READS_ATTRIBUTE
        case ast.Call(ast.Name("getattr")):
            return _Effect.READS_ATTRIBUTE
        case ast.Call() if operator_name(node) == "aten::device":
            return _Effect.NOTHING
        case ast.Call():
            is_operator = operator_name(node) not in (None, "aten::wait") or isinstance(node.func, ast.Name)
            if is_operator and dotted(node.func) != "fork":
                return _Effect.RUNS_OPERATOR
            return _Effect.ANYTHING
        case ast.UnaryOp(operand=ast.Constant()):
            return _Effect.NOTHING
        case ast.Subscript() | ast.BinOp() | ast.UnaryOp() | ast.Compare():
            return _Effect.RUNS_OPERATOR
    return _Effect.NOTHING


def _operands(node: ast.AST) -> Iterator[ast.AST]:
    """In the order of their evaluation."""
    if isinstance(node, ast.Dict):
        for key, value in zip(node.keys, node.values, strict=True):
            if key:
                yield key
            yield value
    else:
        yield from ast.iter_child_nodes(node)


class _Use(NamedTuple):
    """Where a statement reads a variable."""

    node: ast.Name
    moment: _Moment
    depth: int


class _Evaluation:
    """One statement's steps, into which earlier statements are folded wherever that changes no outcome."""

    def __init__(self, expression: ast.expr, folded: dict[ast.Name, ast.expr]) -> None:
        self._folded = folded
        self._uses: dict[str, _Use] = {}
        self._earliest: dict[_Effect, _Moment] = {}
        self._steps = 0
        self._add(expression, (), 0, always_runs=True)

    def _add(self, node: ast.AST, within: _Moment, depth: int, *, always_runs: bool) -> None:
        always_runs &= not isinstance(node, ast.IfExp | ast.BoolOp | ast.ListComp | ast.DictComp)
        for operand in _operands(node):
            self._add(operand, within, depth + 1, always_runs=always_runs)
        self._steps += 1
        moment, effect = (*within, self._steps), _effect(node)
        self._earliest[effect] = min(moment, self._earliest.get(effect, moment))
        if isinstance(node, ast.Name) and always_runs:
            self._uses[node.id] = _Use(node, moment, depth)

    def fold(self, name: str, value: ast.expr) -> bool:
        """Puts `value` in place of `name`, unless that would run it after a step that it doesn't commute with."""
        use = self._uses.get(name)
        if use is None or use.depth > _DEEPEST:
            return False
        effect = max(map(_effect, ast.walk(value)))
        for other, moment in self._earliest.items():
            if moment < use.moment and not effect.commutes_with(other):
                return False
        self._folded[use.node] = value
        self._add(value, use.moment, use.depth, always_runs=True)
        return True


def _fold(block: list[ast.stmt], mentions: Counter[str], folded: dict[ast.Name, ast.expr]) -> list[ast.stmt]:
    """Without the values that only the next statement uses: torch names a value when its line grows long."""
    kept: list[ast.stmt] = []
    evaluation = None
    for statement in reversed(block):
        match statement:
            case ast.Assign([ast.Name(name)], value) if evaluation and mentions[name] == 2:
                if evaluation.fold(name, value):
                    continue
        for field in ("body", "orelse"):
            if hasattr(statement, field):
                setattr(statement, field, _fold(getattr(statement, field), mentions, folded))
        kept.append(statement)
        match statement:
            case ast.If(test=head) | ast.Assign(value=head) | ast.Expr(head) | ast.Return(ast.expr() as head):
                evaluation = _Evaluation(head, folded)
            case _:
                evaluation = None
    return kept[::-1]


class _Respell(ast.NodeTransformer):
    """Puts the folded values in place, and numbers the others in the order of their assignment."""

    def __init__(self, folded: dict[ast.Name, ast.expr], names: dict[str, str]) -> None:
        self._folded, self._names = folded, names

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node in self._folded:
            replacement: ast.AST = self.visit(self._folded[node])
            return replacement
        return ast.Name(self._names.get(node.id, node.id), node.ctx)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.arg = self._names.get(node.arg, node.arg)
        return self.generic_visit(node)


def _local_names(function: ast.FunctionDef) -> dict[str, str]:
    """A number for each variable, in the order of their first assignments."""
    stores = []
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            stores.append((node.lineno, node.col_offset, node.id))
    names: dict[str, str] = {}
    for _, _, name in sorted(stores):
        names.setdefault(name, f"v{len(names)}")
    return names


def normalised(function: ast.FunctionDef, *, is_method: bool) -> str:
    function = copy.deepcopy(function)
    mentions = Counter(node.id for node in ast.walk(function) if isinstance(node, ast.Name))
    folded: dict[ast.Name, ast.expr] = {}
    function.body = _fold(function.body, mentions, folded)

    names = {"NoneType": "None"} | _local_names(function)
    parameters = function.args.args
    if is_method and parameters:
        receiver, *parameters = parameters
        receiver.annotation = None
        names[receiver.arg] = "self"
    for index, parameter in enumerate(parameters):
        names[parameter.arg] = f"arg{index}"
    return ast.unparse(_Respell(folded, names).visit(function)) + "\n"
