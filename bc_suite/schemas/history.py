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
    bound = dict(zip((a.name for a in schema.positional), call.args, strict=False)) | {
        k.arg or "": k.value for k in call.keywords
    }
    fits = (
        len(bound) == len(call.args) + len(call.keywords)
        and {a.name for a in schema.arguments if a.default is None} <= bound.keys() <= schema.by_name.keys()
        and all(_takes_none(schema.by_name[name]) for name, value in bound.items() if _simple(value) == "None")
    )
    return bound if fits else None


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
    if (bound := bind(call, schema)) is None:
        return False
    if not omits_defaults:
        return len(bound) == len(schema.arguments)
    # Had the last argument been at its default, this release would have dropped it. A Scalar's 1 may be a 1.0.
    last = next((argument for argument in reversed(schema.arguments) if argument.name in bound), None)
    return last is None or last.default is None or last.type == "float" or _simple(bound[last.name]) != last.default


def saved_by(operator: str, call: ast.Call) -> list[Minor]:
    found = set()
    for schema, having in snapshots.through_time(operator).items():
        verdicts = {omits: _saves(call, schema, omits) for omits in (True, False)}
        found |= {release for release in map(releases.minor, having) if verdicts[release >= OMITS_DEFAULTS]}
    return sorted(found)
