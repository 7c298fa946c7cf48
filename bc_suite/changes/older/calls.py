"""Which releases accept a call as it is spelled, going by the snapshots of their schemas."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from bc_suite import releases
from bc_suite.changes.analysis import Analysis
from bc_suite.releases import Minor
from bc_suite.schemas import snapshots
from bc_suite.schemas.history import bind
from bc_suite.schemas.schema import Argument, Schema
from bc_suite.script.source import Operator

# Earlier releases can't list their schemas, so their snapshots lack some.
LISTED_SINCE: Minor = (1, 3)
# The types of argument that can't take each kind of value. torch converts between the others.
_REFUSING = {
    "Tensor": ("str", "t[]", "int[]", "float[]", "Tensor[]"),
    "str": ("Tensor", "int", "float", "bool", "Scalar", "t[]", "int[]", "float[]"),
    "list": ("Tensor", "int", "float", "bool", "Scalar", "str"),
    "float": ("Tensor", "int", "bool", "str", "int[]"),
    "int": ("Tensor", "str"),
}
_KINDS = {"Tensor": "Tensor", "List": "list", "str": "str"}


@cache
def schemas(operator: str) -> dict[Schema, set[Minor]]:
    """Each schema that the operator has had, with the releases that had it."""
    return {schema: set(map(releases.minor, having)) for schema, having in snapshots.through_time(operator).items()}


def literal_kind(node: ast.expr) -> str | None:
    match node:
        case ast.List():
            return "list"
        case ast.Constant(value) | ast.UnaryOp(ast.USub(), ast.Constant(value)):
            return type(value).__name__
    return None


@dataclass(frozen=True, slots=True)
class SpelledCall:
    """A call, and the inferred kinds of those of its arguments that tell overloads apart."""

    operator: Operator
    inferred: dict[ast.expr, str]

    def _kind(self, node: ast.expr) -> str | None:
        return literal_kind(node) or self.inferred.get(node)

    @property
    def form(self) -> tuple[object, ...]:
        """Equal for calls that `fits` can't tell apart."""
        call = self.operator.node
        keywords = ((keyword.arg, self._kind(keyword.value)) for keyword in call.keywords)
        return self.operator.name, *map(self._kind, call.args), *keywords

    def _suits(self, argument: Argument, node: ast.expr) -> bool:
        return argument.type.removesuffix("?") not in _REFUSING.get(self._kind(node) or "", ())

    def fits(self, schema: Schema) -> bool:
        if schema.variadic:
            return True
        bound = bind(self.operator.node, schema)
        return bound is not None and all(self._suits(schema.by_name[name], node) for name, node in bound.items())

    def accepting(self) -> set[Minor]:
        history = schemas(self.operator.name)
        return {release for schema, having in history.items() if self.fits(schema) for release in having}

    def later_schemas(self, reader: Minor) -> list[Schema]:
        """Those after `reader` that it fits, oldest first."""
        history = schemas(self.operator.name)
        later = [schema for schema, having in history.items() if max(having) > reader and self.fits(schema)]
        return sorted(later, key=lambda schema: (min(history[schema]), str(schema)))

    def lacked_by(self, reader: Minor) -> str:
        """In words, for a call that is too new."""
        name = self.operator.name
        own = sorted((schema for schema, having in schemas(name).items() if reader in having), key=str)
        if not own:
            return f"the operator {name}"
        wanted = self.later_schemas(reader)[0]
        given = bind(self.operator.node, wanted) or {}
        # Overloads name the first argument as they please.
        if added := [each for each in list(given)[1:] if not any(each in schema.by_name for schema in own)]:
            return f"the argument {' and '.join(added)} of {name}"
        for schema in own:
            required = [each.name for each in schema.arguments if each.default is None and each.name not in given]
            if required and schema.by_name.keys() == wanted.by_name.keys():
                return f"a default for {' and '.join(required)} in {name}"
        return f"this form of {name}"


@cache
def _telling_positions(operator: str) -> set[int]:
    """Where some overloads take a list, and others don't."""
    is_list = {
        (position, argument.type.removesuffix("?").endswith("[]"))
        for schema in schemas(operator)
        for position, argument in enumerate(schema.positional)
    }
    return {position for position, _ in is_list if {(position, True), (position, False)} <= is_list}


def _inferred(analysis: Analysis, operator: Operator) -> dict[ast.expr, str]:
    kinds = {}
    for position, node in enumerate(operator.node.args):
        is_telling = position in _telling_positions(operator.name) and literal_kind(node) is None
        if is_telling and (kind := _KINDS.get(analysis.flow.type_of(node).required.name)):
            kinds[node] = kind
    return kinds


def spelled_calls(analysis: Analysis) -> Iterator[SpelledCall]:
    """Every call of an operator that the snapshots know."""
    for operator in analysis.archive.operators:
        if operator.name.startswith("aten::") and schemas(operator.name):
            yield SpelledCall(operator, _inferred(analysis, operator))
