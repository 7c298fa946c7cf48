"""Working out the traits of each tensor in a program, from where its value comes from."""

import ast
import operator
from collections.abc import Mapping

from bc_suite.releases import Minor
from bc_suite.script import operators
from bc_suite.script.call_traits import CallTraits, ReadTraits
from bc_suite.script.constants import ConstantFinder
from bc_suite.script.flow import Element, Flow, Slot, Value
from bc_suite.script.solver import Solver
from bc_suite.script.source import called_name
from bc_suite.script.traits import Traits, union
from bc_suite.script.uses import UseFinder


class TraitFinder:
    """`given` has what is known of the attributes and inputs. Operators do as they did in the release `writer`."""

    def __init__(
        self, flow: Flow, constants: ConstantFinder, uses: UseFinder, given: Mapping[Slot, Traits], writer: Minor
    ) -> None:
        self._flow = flow
        self._constants = constants
        self._uses = uses
        self._given = given
        self._writer = writer
        self.of: Solver[Value, Traits] = Solver(self._traits, Traits.NONE, operator.or_)

    def _traits(self, value: Value, read: ReadTraits) -> Traits:
        if isinstance(value, ast.expr) and not self._flow.type_of(value).may_hold_tensors:
            return Traits.NONE
        sources = self._flow.copied_from(value)
        if sources is None:
            return self._computed(value, read)
        return union(map(read, sources)) | self._from_outside(value)

    def _from_outside(self, value: Value) -> Traits:
        if not isinstance(value, Slot):
            return Traits.NONE
        if value in self._given:
            return self._given[value]
        return Traits.ANYTHING if value.exposed else Traits.NONE

    def _computed(self, value: Value, read: ReadTraits) -> Traits:
        match value:
            case Element(ast.Call() as call, position) if called_name(call) in operators.GIVE_VALUES_AND_INDICES:
                return _values_or_indices(call, position, read)
            case Element(whole):
                return read(whole)
            case ast.Call():
                return CallTraits(value, self._flow, self._constants, self._writer, read).result()
            case ast.Subscript(whole):
                return read(whole)
            case ast.Tuple(items):
                return union(map(read, items))
            case ast.List(items) | ast.Dict(values=items):
                return union(map(read, items)) | self._stored_later(value, read)
        return Traits.ANYTHING

    def _stored_later(self, container: ast.expr, read: ReadTraits) -> Traits:
        return read(self._flow.stored) if self._uses.is_filled_later(container) else Traits.NONE


def _values_or_indices(call: ast.Call, position: int, read: ReadTraits) -> Traits:
    """One of the two results of a call such as `sort`."""
    dtype = Traits.INTEGER
    if position == 0:
        dtype = union(map(read, call.args[:1])) & Traits.DTYPE
    return dtype | (read(call) & ~Traits.DTYPE)
