"""Which releases accept a call as it is spelled, going by the snapshots of their schemas."""

import ast
from dataclasses import dataclass
from functools import cache

from bc_suite.model.analysis import Analysis
from bc_suite.releases import Minor
from bc_suite.schemas import overloads
from bc_suite.schemas.schema import Schema
from bc_suite.script import types
from bc_suite.script.source import Invocation
from bc_suite.script.types import CallTypes, Type

# Earlier releases can't list their schemas, so their snapshots lack some.
LISTED_SINCE: Minor = (1, 3)
_SOME_LIST = types.list_of(types.UNKNOWN)


@dataclass(frozen=True)
class CallForm:
    """An operator, and those types of its arguments that tell its overloads apart. Calls of one form fare alike."""

    operator: str
    types: CallTypes

    def fits(self, schema: Schema) -> bool:
        return schema.variadic or overloads.match(schema, self.types) is not None

    def accepting(self) -> set[Minor]:
        accepting: set[Minor] = set()
        for schema, having in overloads.history(self.operator).items():
            if self.fits(schema):
                accepting |= having
        return accepting

    def schemas_of(self, reader: Minor) -> list[Schema]:
        """Every overload of the operator that `reader` has."""
        history = overloads.history(self.operator)
        return sorted((schema for schema in history if reader in history[schema]), key=str)

    def later_schemas(self, reader: Minor) -> list[Schema]:
        """Those after `reader` that it fits, oldest first."""
        history = overloads.history(self.operator)
        later = [schema for schema in history if max(history[schema]) > reader and self.fits(schema)]
        return sorted(later, key=lambda schema: (min(history[schema]), str(schema)))

    def lacked_by(self, reader: Minor) -> str:
        """In words, for a call that is too new."""
        own = self.schemas_of(reader)
        if not own:
            return f"the operator {self.operator}"
        wanted = self.later_schemas(reader)[0]
        given = list(overloads.bound(wanted, self.types.positional, self.types.keywords))
        own_names = {name for schema in own for name in schema.by_name}
        # Overloads name the first argument as they please.
        added = [name for name in given[1:] if name not in own_names]
        if added:
            return f"the argument {' and '.join(added)} of {self.operator}"
        for schema in own:
            required = [argument.name for argument in schema.arguments if argument.default is None]
            omitted = [name for name in required if name not in given]
            if omitted and schema.by_name.keys() == wanted.by_name.keys():
                return f"a default for {' and '.join(omitted)} in {self.operator}"
        return f"this form of {self.operator}"


def by_form(calls: list[Invocation], analysis: Analysis) -> dict[CallForm, list[Invocation]]:
    """The calls of the operators that the snapshots know."""
    grouped: dict[CallForm, list[Invocation]] = {}
    for call in calls:
        if call.name.startswith("aten::") and overloads.history(call.name):
            grouped.setdefault(_form(call, analysis), []).append(call)
    return grouped


def _form(call: Invocation, analysis: Analysis) -> CallForm:
    """Types are inferred only where they tell overloads apart, so that most archives need no inference."""
    positional = []
    for position, node in enumerate(call.node.args):
        given = _literal_type(node)
        if given == types.UNKNOWN and position in _telling_positions(call.name):
            given = _telling_type(analysis.flow.type_of(node).required)
        positional.append(given)
    keywords = [(keyword.arg or "", _literal_type(keyword.value)) for keyword in call.node.keywords]
    return CallForm(call.name, CallTypes(tuple(positional), tuple(keywords)))


def _literal_type(node: ast.expr) -> Type:
    match node:
        case ast.List():
            return _SOME_LIST
        case ast.Constant(value) | ast.UnaryOp(ast.USub(), ast.Constant(value)):
            return types.of_constant(value)
    return types.UNKNOWN


def _telling_type(inferred: Type) -> Type:
    if inferred.name == "List":
        return _SOME_LIST
    if inferred in (types.TENSOR, types.STR):
        return inferred
    return types.UNKNOWN


@cache
def _telling_positions(operator: str) -> set[int]:
    """Where some overloads take a list, and others don't."""
    lists = set()
    others = set()
    for schema in overloads.history(operator):
        for position, argument in enumerate(schema.positional):
            if argument.type.removesuffix("?").endswith("[]"):
                lists.add(position)
            else:
                others.add(position)
    return lists & others
