"""The constants that an expression can be, and the calls that those rule out."""

import ast
import operator
from collections.abc import Callable, Mapping
from itertools import product
from math import inf, nan

from bc_suite.script import types
from bc_suite.script.flow import Flow, Slot, Value
from bc_suite.script.solver import Solver
from bc_suite.script.source import Function, Invocation, Member, called_name
from bc_suite.script.statements import Guard


class _Variable:
    def __repr__(self) -> str:
        return "VARIABLE"


# Among an expression's constants: it can also be something that the code does not settle.
VARIABLE = _Variable()
Constants = frozenset[object]

_ANYTHING: Constants = frozenset({VARIABLE})
_MOST = 8
_TESTS: dict[tuple[str, int], Callable[..., object]] = {
    ("__is__", 2): operator.is_,
    ("__isnot__", 2): operator.is_not,
    ("__not__", 1): operator.not_,
    ("eq", 2): operator.eq,
    ("ne", 2): operator.ne,
}


def literal(node: ast.expr | None) -> object:
    """The value that the expression spells, with a list as a tuple, or VARIABLE."""
    match node:
        case ast.Constant(value):
            return value
        case ast.Name("inf" | "nan" as name):
            return inf if name == "inf" else nan
        case ast.UnaryOp(ast.USub(), operand):
            number = literal(operand)
            if isinstance(number, int | float):
                return -number
        case ast.List(items):
            values = tuple(map(literal, items))
            if VARIABLE not in values:
                return values
    return VARIABLE


def _merge(known: Constants, more: Constants) -> Constants:
    """Past a few constants it stops growing, and stands for anything."""
    if len(known) > _MOST or more <= known:
        return known
    # Reusing the set saves memory, since most expressions only copy one other.
    merged = known | more if known else more
    if len(merged) > _MOST:
        return merged | _ANYTHING
    return merged


class ConstantFinder:
    """`saved` has every value that the attributes can be given from outside the code; by default, any."""

    def __init__(self, flow: Flow, saved: Mapping[Member, Constants]) -> None:
        self._flow = flow
        self._saved = saved
        self.of: Solver[Value, Constants] = Solver(self._constants, frozenset(), _merge)
        self._is_called: Solver[Function, bool] = Solver(self._has_live_caller, False, operator.or_)
        self._is_used: Solver[Function, bool] = Solver(self._has_used_caller, False, operator.or_)
        self._is_always_called: Solver[Function, bool] = Solver(self._has_sure_caller, False, operator.or_)

    def _constants(self, value: Value, read: Callable[[Value], Constants]) -> Constants:
        sources = self._flow.copied_from(value)
        if sources is None:
            return self._computed(value, read)
        constants: Constants = frozenset()
        if isinstance(value, Slot):
            if value.type == types.NONE:
                return frozenset({None})
            constants = self._from_outside(value)
        for source in sources:
            constants = _merge(constants, read(source))
        return constants

    def _from_outside(self, slot: Slot) -> Constants:
        """What it can hold that no assignment in the code puts there."""
        constants: Constants = frozenset()
        if slot.attribute and slot.attribute in self._saved:
            constants = self._saved[slot.attribute]
        elif slot.exposed:
            constants = _ANYTHING
        if slot.mutated:
            constants |= _ANYTHING
        return constants

    def _computed(self, value: Value, read: Callable[[Value], Constants]) -> Constants:
        if not isinstance(value, ast.expr):
            return _ANYTHING
        if not isinstance(value, ast.Call):
            return frozenset({literal(value)})
        test = _TESTS.get((called_name(value), len(value.args)))
        if test is None or self._flow.type_of(value) != types.BOOL:
            return _ANYTHING
        results = set()
        for operands in product(*map(read, value.args)):
            results.add(VARIABLE if VARIABLE in operands else test(*operands))
        return frozenset(results)

    def _may_hold(self, guard: Guard | None) -> bool:
        while guard:
            if self.of(guard.test) == {not guard.wanted}:
                return False
            guard = guard.outer
        return True

    def _has_live_caller(self, function: Function, read: Callable[[Function], bool]) -> bool:
        frame = self._flow.frames[function.member]
        if frame.is_entry:
            return True
        live_calls = [call for call in frame.callers if self._may_hold(call.guard)]
        return _is_any_reached(live_calls, read)

    def may_run(self, call: Invocation) -> bool:
        """False if the constants that every caller passes keep the call from being reached."""
        if call.function is None:
            return True
        return self._may_hold(call.guard) and self._is_called(call.function)

    def _has_used_caller(self, function: Function, read: Callable[[Function], bool]) -> bool:
        frame = self._flow.frames[function.member]
        if frame.is_public or function.member.name in self._flow.unresolved_methods:
            return True
        live_calls = [call for call in frame.callers if self._may_hold(call.guard)]
        return _is_any_reached(live_calls, read)

    def root_may_run(self, call: Invocation) -> bool:
        """Like `may_run`, for callers who use only the root module's methods."""
        if call.function is None:
            return False
        return self._may_hold(call.guard) and self._is_used(call.function)

    def _must_hold(self, guard: Guard | None) -> bool:
        while guard:
            if self.of(guard.test) != {guard.wanted} and not any(map(_raises, guard.other)):
                return False
            guard = guard.outer
        return True

    def _has_sure_caller(self, function: Function, read: Callable[[Function], bool]) -> bool:
        frame = self._flow.frames[function.member]
        if frame.is_public:
            return True
        sure_calls = [call for call in frame.callers if self._must_hold(call.guard)]
        return _is_any_reached(sure_calls, read)

    def must_run(self, call: Invocation) -> bool:
        """Whether one of the root module's methods reaches the call whenever it doesn't raise. Loops count as run."""
        if call.function is None:
            return False
        return self._must_hold(call.guard) and self._is_always_called(call.function)


def _is_any_reached(calls: list[Invocation], read: Callable[[Function], bool]) -> bool:
    # The solver needs every caller to be read, so this must not stop at the first.
    answers = [read(call.function) for call in calls if call.function]
    return any(answers)


def _raises(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call() as call):
            return called_name(call) == "prim::RaiseException"
    return False
