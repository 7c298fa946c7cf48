"""Which releases could have saved a call, going by the bundled snapshots of their schemas."""

import ast

from bc_suite import releases
from bc_suite.releases import Minor
from bc_suite.schemas import snapshots
from bc_suite.schemas.schema import Argument, Schema

# Earlier serializers write every argument; later ones drop trailing arguments that are at their default.
OMITS_DEFAULTS = (1, 9)


def bind(call: ast.Call, schema: Schema) -> dict[str, ast.expr] | None:
    """The call's arguments by name, if it fits the schema by count, keywords and Nones. Types are not looked at."""
    bound = {}
    for argument, value in zip(schema.positional, call.args, strict=False):
        bound[argument.name] = value
    for keyword in call.keywords:
        bound[keyword.arg or ""] = keyword.value
    if len(bound) < len(call.args) + len(call.keywords):
        return None  # There are too many positional ones, or one is given twice.
    required = {argument.name for argument in schema.arguments if argument.default is None}
    if not required <= bound.keys() <= schema.by_name.keys():
        return None
    for name, value in bound.items():
        if _simple(value) == "None" and not _takes_none(schema.by_name[name]):
            return None
    return bound


def _takes_none(argument: Argument) -> bool:
    return argument.optional or argument.type in ("t", "t1", "t2", "Any", "None")


def _simple(node: ast.expr) -> str | None:
    return repr(node.value) if isinstance(node, ast.Constant) and isinstance(node.value, int | None) else None


def shape(call: ast.Call) -> tuple[object, ...]:
    """Equal for calls that `saved_by` can't tell apart."""
    return *map(_simple, call.args), *((keyword.arg, _simple(keyword.value)) for keyword in call.keywords)


def _saves(call: ast.Call, schema: Schema, omits_defaults: bool) -> bool:
    if schema.variadic:
        return True
    bound = bind(call, schema)
    if bound is None:
        return False
    if not omits_defaults:
        return len(bound) == len(schema.arguments)
    given = [argument for argument in schema.arguments if argument.name in bound]
    if not given:
        return True
    # Had the last argument been at its default, this release would have dropped it. A Scalar's 1 may be a 1.0.
    last = given[-1]
    return last.default is None or last.type == "float" or _simple(bound[last.name]) != last.default


def saved_by(operator: str, call: ast.Call) -> list[Minor]:
    writers = set()
    for schema, having in snapshots.through_time(operator).items():
        is_saved_if_omitting = {omits: _saves(call, schema, omits) for omits in (True, False)}
        for release in map(releases.minor, having):
            if is_saved_if_omitting[release >= OMITS_DEFAULTS]:
                writers.add(release)
    return sorted(writers)
