"""Where a value goes: the calls that read it, and whether anything later depends on its strides or dtype."""

import ast
import operator
from collections.abc import Callable, Sequence
from enum import Flag, auto
from typing import NamedTuple

from bc_suite.script import operators
from bc_suite.script.constants import literal
from bc_suite.script.flow import STORES, Flow, Slot, is_cast
from bc_suite.script.solver import Solver
from bc_suite.script.source import called_name, without_in_place
from bc_suite.script.types import TENSOR

Holder = ast.expr | Slot

# Operators that give items of a list or dict, or another container of them.
_GIVE_ITEMS = ("select", "__getitem__", "slice", "list", "add", "pop", "get", "values")


class Use(NamedTuple):
    """A call, by its `called_name`, that takes a value as its argument at `position`; None for a keyword."""

    name: str
    position: int | None


# The value leaves the archive, or goes where it can't be followed.
ESCAPES = Use("", None)


class _Onward(NamedTuple):
    """What holds a value next, or a container of it; and the use that is made of it here, if any."""

    holders: Sequence[Holder] = ()
    use: Use | None = None


class _Followed(NamedTuple):
    """A holder on the way of a tensor. Unless it `returns`, it is not followed out of the function that it is in."""

    holder: Holder
    returns: bool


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
    """Follows values forward: `of` gives their uses, and `need_floats` whether one takes no integers."""

    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self.of: Solver[Holder, frozenset[Use]] = Solver(self._uses, frozenset(), operator.or_)
        self.strides: Solver[Holder, Reach] = Solver(self._strides, Reach.NOTHING, operator.or_)
        self.need_floats: Solver[Holder, bool] = Solver(self._need_floats, False, operator.or_)
        self._written: Solver[_Followed, frozenset[str]] = Solver(self._writes, frozenset(), operator.or_)
        self._results = {frame.result for frame in flow.frames.values()}
        self._parameters = {slot for frame in flow.frames.values() for slot in frame.parameters.values()}

    def writes(self, slot: Slot) -> frozenset[str]:
        """The operators that change its tensor in place, directly or through a view.

        What a caller does to a function's result counts for that caller's variable, and not for the other callers'.
        """
        return self._written(_Followed(slot, returns=slot.attribute is not None))

    def is_filled_later(self, container: ast.expr) -> bool:
        return any(use.name in STORES and use.position == 0 for use in self.of(container))

    def _next(self, holder: Holder) -> _Onward:
        if isinstance(holder, Slot):
            return _Onward(holder.readers, ESCAPES if holder.escapes else None)
        taker = self._flow.takers.get(holder)
        match taker:
            case None:
                return _Onward()
            case list():
                return _Onward(taker)
            case ast.Subscript(whole) if self._flow.type_of(whole) == TENSOR:
                position = 0 if whole is holder else 1
                return _Onward(use=Use("index", position))
            case ast.BinOp() | ast.Compare() | ast.UnaryOp():
                return _Onward(use=ESCAPES)
            case ast.Call() if not is_cast(taker):
                return self._next_in_call(holder, taker)
        return _Onward([taker])

    def _next_in_call(self, holder: ast.expr, call: ast.Call) -> _Onward:
        name = called_name(call)
        if holder not in call.args:
            return _Onward(use=Use(name, None))
        position = call.args.index(holder)
        if self._flow.type_of(call.args[0]).name in ("List", "Dict"):
            if name in STORES and position > 0:
                container = self._flow.reads.get(call.args[0])
                return _Onward([container]) if container else _Onward(use=ESCAPES)
            if name in _GIVE_ITEMS:
                return _Onward([call])
        return _Onward(use=Use(name, position))

    def _user(self, holder: Holder) -> ast.expr | None:
        """The expression that makes a use of it."""
        taker = None if isinstance(holder, Slot) else self._flow.takers[holder]
        return taker if isinstance(taker, ast.expr) else None

    def _uses(self, holder: Holder, read: Callable[[Holder], frozenset[Use]]) -> frozenset[Use]:
        holders, use = self._next(holder)
        uses = {use} if use else set()
        for later in holders:
            uses |= read(later)
        return frozenset(uses)

    def _need_floats(self, holder: Holder, read: Callable[[Holder], bool]) -> bool:
        holders, use = self._next(holder)
        if use and use.position == 0:
            if use.name in operators.NEED_FLOATS:
                return True
            user = self._user(holder)
            if user and use.name in operators.KEEP_DTYPE:
                holders = [user]
        # The solver needs every holder to be read, so this must not stop at the first.
        answers = [read(later) for later in holders]
        return any(answers)

    def _writes(self, followed: _Followed, read: Callable[[_Followed], frozenset[str]]) -> frozenset[str]:
        holder, returns = followed
        if holder in self._results and not returns:
            return frozenset()
        holders, use = self._next(holder)
        names: set[str] = set()
        if use and use.position == 0:
            user = self._user(holder)
            if without_in_place(use.name) != use.name:
                names.add(use.name)
            if user and (names or use.name in operators.VIEW):
                holders = [user]
        for later in holders:
            is_handed_on = isinstance(later, Slot) and (later in self._parameters or later.attribute is not None)
            names |= read(_Followed(later, returns or is_handed_on))
        return frozenset(names)

    def _strides(self, holder: Holder, read: Callable[[Holder], Reach]) -> Reach:
        holders, use = self._next(holder)
        reach = Reach.NOTHING
        if use == ESCAPES:
            reach = Reach.CALLER
        elif use and use.name in operators.NEED_STRIDES and use.position == 0:
            reach = Reach.VIEW
        elif use and use.name not in operators.LAY_OUT_AFRESH:
            user = self._user(holder)
            if user and self._flow.type_of(user).may_hold_tensors and not _has_one_order(user):
                holders = [user]
        for later in holders:
            reach |= read(later)
        return reach
