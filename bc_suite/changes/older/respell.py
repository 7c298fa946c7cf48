"""Spelling a call for an older release, where it provably means the same there."""

import ast
from collections.abc import Callable
from contextlib import suppress

from bc_suite.changes.older.calls import CallForm
from bc_suite.releases import Minor
from bc_suite.schemas.overloads import named_arguments
from bc_suite.schemas.schema import Argument, Schema

# What None stands for in arguments that did not always take it. A slice stands for these only if it runs forward.
_INSTEAD_OF_NONE = {("aten::slice", "start"): "0", ("aten::slice", "end"): str(2**63 - 1)}
# It permits a shortcut on GPUs that the releases without this argument don't have.
_WITHOUT_EFFECT = {("aten::_convolution", "allow_tf32")}


class _NoEquivalent(Exception):
    """The older schema can't say what the call says."""


def _is_default(node: ast.expr, argument: Argument) -> bool:
    match node:
        case ast.Constant(None | bool() | int() | float() | str()) | ast.UnaryOp(ast.USub(), ast.Constant()):
            return Argument(argument.name, argument.written_type, ast.unparse(node)).default == argument.default
    return False


def _default_text(argument: Argument) -> str:
    default, kind = argument.default, argument.type.removesuffix("?")
    if default is None or (default != "None" and kind not in ("int", "bool", "str", "float", "Scalar")):
        raise _NoEquivalent
    return repr(float(default)) if kind == "float" and default != "None" else default


def _check_arguments(given: dict[str, ast.expr], new: Schema, old: Schema) -> None:
    """The old schema must be the new one, less arguments that the call leaves at their defaults."""
    if new.return_types != old.return_types:
        raise _NoEquivalent
    for argument in old.arguments:
        twin = new.by_name.get(argument.name)
        if twin is None or twin.type.removesuffix("?") != argument.type.removesuffix("?"):
            raise _NoEquivalent
    for name, node in given.items():
        has_no_effect = (new.operator, name) in _WITHOUT_EFFECT and isinstance(node, ast.Constant)
        if name not in old.by_name and not has_no_effect and not _is_default(node, new.by_name[name]):
            raise _NoEquivalent


def _runs_forward(given: dict[str, ast.expr], schema: Schema) -> bool:
    return "step" not in given or isinstance(given["step"], ast.Constant) or schema.arguments[0].type == "Tensor"


def _to_spell(given: dict[str, ast.expr], new: Schema, old: Schema) -> list[Argument]:
    """The old schema's arguments that are given or had another default, and the positional ones before those."""
    needed = []
    for argument in old.arguments:
        if argument.name in given or argument.default != new.by_name[argument.name].default:
            needed.append(argument)
    positional = old.positional
    while positional and positional[-1] not in needed:
        positional.pop()
    return positional + [argument for argument in needed if argument.keyword]


def _arguments(call: ast.Call, new: Schema, old: Schema, render: Callable[[ast.expr], str]) -> str:
    if new.variadic and len(call.args) > len(new.positional):
        raise _NoEquivalent
    given = named_arguments(call, new)
    _check_arguments(given, new, old)
    parts = []
    for argument in _to_spell(given, new, old):
        name = argument.name
        text = render(given[name]) if name in given else _default_text(new.by_name[name])
        if text == "None" and not argument.optional:
            if (new.operator, name) not in _INSTEAD_OF_NONE or not _runs_forward(given, new):
                raise _NoEquivalent
            text = _INSTEAD_OF_NONE[new.operator, name]
        parts.append(f"{name}={text}" if argument.keyword else text)
    return ", ".join(parts)


def respelled(call: ast.Call, form: CallForm, reader: Minor, render: Callable[[ast.expr], str]) -> str | None:
    """None if `reader` has no equivalent, or if that depends on types that aren't known."""
    longest_first = sorted(form.schemas_of(reader), key=lambda schema: -len(schema.arguments))
    spellings: dict[str, str] = {}
    for new in form.later_schemas(reader):
        for old in longest_first:
            with suppress(_NoEquivalent):
                spellings.setdefault(new.overload, _arguments(call, new, old, render))
    distinct = set(spellings.values())
    if len(distinct) != 1:
        return None
    return f"{ast.unparse(call.func)}({distinct.pop()})"
