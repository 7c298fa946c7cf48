"""Where a value goes: the calls that read it, and whether anything later depends on its strides or dtype."""

import ast
import operator
from collections.abc import Callable
from enum import Flag, auto
from typing import NamedTuple

from bc_suite.script import operators
from bc_suite.script.constants import literal
from bc_suite.script.flow import STORES, Flow, Slot, is_cast
from bc_suite.script.solver import Solver
from bc_suite.script.source import called_name
from bc_suite.script.types import TENSOR

Holder = ast.expr | Slot


class Use(NamedTuple):
    """A call, by its `called_name`, that takes a value as its argument at `position`; None for a keyword."""

    name: str
    position: int | None


# The value leaves the archive, or goes where it can't be followed.
ESCAPES = Use("", None)


class Reach(Flag):
    """What a tensor's strides can get to."""

    NOTHING = 0
    CALLER = auto()
    VIEW = auto()


def _has_one_order(node: ast.expr) -> bool:
    """Whether it reduces a tensor, or each of its images, to one element, so that all strides are alike."""
    match node:
        case ast.Call(args=[_]):
            return called_name(node) in operators.REDUCE
        case ast.Call(args=[_, sizes]):
            return called_name(node).startswith("adaptive_") and literal(sizes) in ((1,), (1, 1), (1, 1, 1))
    return False


class UseFinder:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self.of: Solver[Holder, frozenset[Use]] = Solver(self._uses, frozenset(), operator.or_)
        self.strides: Solver[Holder, Reach] = Solver(self._strides, Reach.NOTHING, operator.or_)
        self.need_floats: Solver[Holder, bool] = Solver(self._need_floats, False, operator.or_)

    def _next(self, holder: Holder) -> tuple[list[Holder], Use | None]:
        """What holds the same value next, or a container of it; and the use that is made of it here, if any."""
        if isinstance(holder, Slot):
            return list(holder.readers), ESCAPES if holder.escapes else None
        taker = self._flow.takers.get(holder)
        match taker:
            case None:
                return [], None
            case list():
                return list(taker), None
            case ast.Subscript(whole) if self._flow.type_of(whole) == TENSOR:
                return [], Use("index", int(whole is not holder))
            case ast.BinOp() | ast.Compare() | ast.UnaryOp():
                return [], ESCAPES
            case ast.Call() if not is_cast(taker):
                return self._next_in_call(holder, taker)
        return [taker], None

    def _next_in_call(self, holder: ast.expr, call: ast.Call) -> tuple[list[Holder], Use | None]:
        name = called_name(call)
        position = next((index for index, argument in enumerate(call.args) if argument is holder), None)
        if position is not None and self._flow.type_of(call.args[0]).name in ("List", "Dict"):
            if name in STORES and position:
                container = self._flow.reads.get(call.args[0])
                return ([container], None) if container else ([], ESCAPES)
            if name in ("select", "__getitem__", "slice", "list", "add", "pop", "get", "values"):
                return [call], None
        return [], Use(name, position)

    def _uses(self, holder: Holder, read: Callable[[Holder], frozenset[Use]]) -> frozenset[Use]:
        holders, use = self._next(holder)
        return frozenset([use] if use else []).union(*map(read, holders))

    def _need_floats(self, holder: Holder, read: Callable[[Holder], bool]) -> bool:
        holders, use = self._next(holder)
        if use and use.position == 0 and not isinstance(holder, Slot):
            if use.name in operators.NEED_FLOATS:
                return True
            taker = self._flow.takers[holder]
            if use.name in operators.KEEP_DTYPE and isinstance(taker, ast.expr):
                holders = [taker]
        return True in [read(each) for each in holders]

    def _strides(self, holder: Holder, read: Callable[[Holder], Reach]) -> Reach:
        holders, use = self._next(holder)
        reach = Reach.NOTHING
        if use == ESCAPES:
            reach = Reach.CALLER
        elif use and use.name in operators.NEED_STRIDES and use.position == 0:
            reach = Reach.VIEW
        elif use and use.name not in operators.LAY_OUT_AFRESH and not isinstance(holder, Slot):
            taker = self._flow.takers[holder]
            if isinstance(taker, ast.expr) and self._flow.type_of(taker).may_hold_tensors and not _has_one_order(taker):
                holders = [taker]
        for each in holders:
            reach |= read(each)
        return reach
