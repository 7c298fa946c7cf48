"""Which awkward values a tensor or a number can hold, worked out from where it comes from.

An input can hold any. Trained weights hold none but negative ones, and nor does what they are mixed into.
"""

import ast
import math
import operator
from collections.abc import Callable, Iterable, Mapping
from enum import Flag, auto

from bc_suite.script import operators, types
from bc_suite.script.constants import VARIABLE, literal
from bc_suite.script.flow import Element, Flow, Slot, Value
from bc_suite.script.solver import Solver
from bc_suite.script.source import called_name, keyword_argument, without_in_place
from bc_suite.script.trait_finder import TraitFinder
from bc_suite.script.traits import Traits
from bc_suite.script.uses import UseFinder


class Contents(Flag):
    """Each is something that a value may hold. With none, it has only positive floats that differ from each other."""

    NONE = 0
    NEGATIVE = auto()
    # Equal elements.
    TIES = auto()
    # Numbers that lie exactly on a boundary, such as zero, a half or a bound.
    EXACT = auto()
    NAN = auto()
    # The code itself puts an infinity there, as a mask does.
    INFINITE = auto()

    DISCRETE = TIES | EXACT
    NOT_FINITE = NAN | INFINITE
    FINITE = NEGATIVE | DISCRETE
    INPUT = FINITE | NAN


_Read = Callable[[Value], Contents]


def _united(contents: Iterable[Contents]) -> Contents:
    united = Contents.NONE
    for more in contents:
        united |= more
    return united


def of_plain(value: object) -> Contents:
    """Those of a number, or of the numbers in a list."""
    if isinstance(value, list | tuple):
        return _united(map(of_plain, value))
    if not isinstance(value, int | float):
        return Contents.NONE
    contents = Contents.DISCRETE
    if value < 0:
        contents |= Contents.NEGATIVE
    if isinstance(value, float) and not math.isfinite(value):
        contents |= Contents.NAN if math.isnan(value) else Contents.INFINITE
    return contents


class ContentsFinder:
    """`saved` has what the attributes hold when the archive is loaded."""

    def __init__(self, flow: Flow, traits: TraitFinder, uses: UseFinder, saved: Mapping[Slot, Contents]) -> None:
        self._flow = flow
        self._traits = traits
        self._uses = uses
        self._saved = saved
        self._inputs = _inputs(flow)
        self.of: Solver[Value, Contents] = Solver(self._contents, Contents.NONE, operator.or_)

    def _contents(self, value: Value, read: _Read) -> Contents:
        sources = self._flow.copied_from(value)
        if sources is None:
            return self._computed(value, read)
        contents = _united(map(read, sources))
        if isinstance(value, Slot):
            contents |= self._from_outside(value) | self._written_later(value)
        return contents

    def _from_outside(self, slot: Slot) -> Contents:
        if slot in self._saved:
            return self._saved[slot]
        if slot in self._inputs or (slot.exposed and not slot.sources):
            return Contents.INPUT
        return Contents.NONE

    def _written_later(self, slot: Slot) -> Contents:
        """What a write in place can leave there. The order of statements is not followed."""
        writes = self._uses.writes(slot)
        contents = Contents.FINITE if slot.mutated else Contents.NONE
        for name in map(without_in_place, writes):
            if name in operators.SUM or name in operators.KEEP_APART:
                contents |= Contents.NEGATIVE
            else:
                contents |= Contents.FINITE
        return contents

    def _computed(self, value: Value, read: _Read) -> Contents:
        match value:
            case Element(ast.Call() as call, 1) if called_name(call) in operators.GIVE_VALUES_AND_INDICES:
                return Contents.DISCRETE
            case Element(whole) | ast.Subscript(whole):
                return read(whole)
            case ast.Call():
                return self._result(value, read)
            case ast.Tuple(items) | ast.List(items) | ast.Dict(values=items):
                return _united(map(read, items)) | self._stored_later(value, read)
            case ast.expr() if literal(value) is not VARIABLE:
                return of_plain(literal(value))
        return Contents.INPUT

    def _stored_later(self, container: ast.expr, read: _Read) -> Contents:
        if not self._flow.type_of(container).may_hold_tensors:
            return Contents.NONE
        return read(self._flow.stored) if self._uses.is_filled_later(container) else Contents.NONE

    def _result(self, call: ast.Call, read: _Read) -> Contents:
        name = without_in_place(called_name(call))
        operands = {node: read(node) for node in call.args}
        tensors = {node: held for node, held in operands.items() if self._flow.type_of(node).may_hold_tensors}
        contents = self._repeats(call, name, tensors) | self._sign(call, name, operands)
        is_trained = name in operators.WEIGH and Contents.TIES not in contents
        if not (is_trained or self._is_whole(call)):
            contents |= _not_finite(name, list(operands.values()))
        return contents

    def _repeats(self, call: ast.Call, name: str, tensors: dict[ast.expr, Contents]) -> Contents:
        """Whether the result may hold ties and exact numbers."""
        if not tensors or self._is_whole(call):
            return Contents.DISCRETE
        held = [contents & Contents.DISCRETE for contents in tensors.values()]
        if name.startswith(("quantized::", "prepacked::", "quantized_")) and self._is_float(call):
            return Contents.NONE  # Its weights are packed.
        if name in operators.WEIGH or name in operators.SUM:
            return Contents.DISCRETE if all(held) else Contents.NONE
        if name in ("mul", "div"):
            # One zero among the factors is enough, but a single number scales every element alike.
            factors = [tensors[node] for node in tensors if Traits.DATA in self._traits.of(node)]
            return _united(factors or held) & Contents.DISCRETE
        if name in ("cat", "stack"):
            return held[0]
        if name in operators.KEEP_APART or (name in ("to", "type_as") and self._is_float(call)):
            return held[0]
        return Contents.DISCRETE

    def _sign(self, call: ast.Call, name: str, operands: dict[ast.expr, Contents]) -> Contents:
        held = [contents & Contents.NEGATIVE for contents in operands.values()]
        if name in operators.NEVER_NEGATIVE or name in operators.GIVE_BOOLS or name in operators.GIVE_INDICES:
            return Contents.NONE
        if name in operators.KEEP_SIGN and held:
            return held[0]
        if name in operators.SIGNED_BY_OPERANDS:
            return _united(held)
        if name in ("clamp", "clamp_min", "hardtanh") and _is_never_negative(_lower_bound(call)):
            return Contents.NONE
        return Contents.NEGATIVE

    def _is_whole(self, call: ast.Call) -> bool:
        if self._flow.type_of(call) in (types.INT, types.BOOL):
            return True
        dtype = self._traits.of(call) & Traits.DTYPE
        return bool(dtype) and not dtype & (Traits.FLOAT | Traits.COMPLEX | Traits.ANY_DTYPE)

    def _is_float(self, call: ast.Call) -> bool:
        return self._traits.of(call) & Traits.DTYPE == Traits.FLOAT


def _inputs(flow: Flow) -> set[Slot]:
    """The parameters of the root module's methods, but for the private ones that the others call."""
    slots: set[Slot] = set()
    for member, frame in flow.frames.items():
        is_helper = member.name.startswith("_") and bool(frame.callers)
        if (frame.is_public and not is_helper) or member.name in flow.unresolved_methods:
            slots.update(frame.parameters.values())
    return slots


def _lower_bound(call: ast.Call) -> ast.expr | None:
    return call.args[1] if len(call.args) > 1 else keyword_argument(call, "min")


def _is_never_negative(node: ast.expr | None) -> bool:
    value = literal(node)
    return isinstance(value, int | float) and value >= 0


def _not_finite(name: str, operands: list[Contents]) -> Contents:
    """What the operands pass on, and what the call makes of a number outside its domain."""
    contents = _united(operands) & Contents.NOT_FINITE
    if not operands:
        return contents
    if name in operators.NEED_POSITIVE and Contents.NEGATIVE in operands[0]:
        contents |= Contents.NAN
    if name.startswith("log") and name in operators.NEED_POSITIVE and Contents.EXACT in operands[0]:
        contents |= Contents.INFINITE
    if name == "softmax" and Contents.INFINITE in contents:
        return Contents.NAN  # A row that is masked whole.
    return contents
