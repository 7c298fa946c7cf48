"""Matching a call with the overloads that its operator has had in any release."""

import ast
import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple, TypeVar

from bc_suite import releases
from bc_suite.releases import Minor
from bc_suite.schemas import snapshots
from bc_suite.schemas.schema import Argument, Schema, parse
from bc_suite.script import types
from bc_suite.script.types import UNKNOWN, CallTypes, Type

Given = TypeVar("Given")
# What each type variable of a schema, such as the `t` of `t[]`, stands for in one call.
Variables = dict[str, Type]

# The snapshots hold only aten's operators.
_PRIM = """
    dtype(Tensor a) -> int; layout(Tensor a) -> int; device(Tensor a) -> Device; type(Device a) -> str
    shape(Tensor a) -> int[]; data(Tensor a) -> Tensor; grad(Tensor a) -> Tensor?; requires_grad(Tensor a) -> bool
    is_cuda(Tensor a) -> bool; is_sparse(Tensor a) -> bool; is_quantized(Tensor a) -> bool; is_nested(Tensor a) -> bool
    NumToTensor(Scalar a) -> Tensor; ImplicitTensorToNum(Tensor a) -> Scalar; Int(Any a) -> int; Float(Any a) -> float
    abs(t a) -> t; min(t a, t b) -> t; max(t a, t b) -> t; min(t[] a) -> t; max(t[] a) -> t
    min(int a, float b) -> float; min(float a, int b) -> float; max(int a, float b) -> float
    max(float a, int b) -> float; min(Scalar a, Scalar b) -> Scalar; max(Scalar a, Scalar b) -> Scalar
"""
# The loader never picks it: an earlier overload takes the same arguments.
_SHADOWED = {"aten::pow.int_to_int"}
_NUMBERS = (types.INT, types.FLOAT, types.BOOL, types.COMPLEX)
_VARIABLE = re.compile(r"t[A-Z\d]?\w*")
_NARROWINGS = {(types.STR, "Device"), (types.NUMBER, "int"), (types.NUMBER, "float")}
# The parameter types that are known to refuse an argument, by the name of its type.
_REFUSING = {
    "Tensor": ("str", "t[]", "int[]", "float[]", "Tensor[]"),
    "str": ("Tensor", "int", "float", "bool", "Scalar", "t[]", "int[]", "float[]"),
    "List": ("Tensor", "int", "float", "bool", "Scalar", "str"),
    "float": ("Tensor", "int", "bool", "str", "int[]"),
    "int": ("Tensor", "str"),
}


class Distance(IntEnum):
    """How far an argument's type is from a parameter's. The loader prefers the overload with the least in all."""

    SAME = 0
    WIDENED = 1
    # One number stands for a list of fixed length.
    REPEATED = 2
    NARROWED = 3
    # Not known to fit, though torch may convert it, as it does a tensor to a number.
    DOUBTFUL = 4
    REFUSED = 5


class OverloadMatch(NamedTuple):
    """An overload that may take a call's arguments, and the type that it would then return."""

    schema: Schema
    distances: list[Distance]
    result: Type

    @property
    def is_doubtful(self) -> bool:
        return Distance.DOUBTFUL in self.distances


@cache
def history(operator: str) -> dict[Schema, set[Minor]]:
    """Each overload that the operator has had, with the releases that had it."""
    if operator.startswith("prim::"):
        texts = [f"prim::{text.strip()}" for text in re.split(r"[;\n]", _PRIM)]
        newest = releases.minor(releases.RELEASES[-1])
        return {parse(text): {newest} for text in texts if text.startswith(f"{operator}(")}
    return {schema: set(map(releases.minor, having)) for schema, having in snapshots.through_time(operator).items()}


def bound(schema: Schema, positional: Sequence[Given], keywords: Iterable[tuple[str, Given]]) -> dict[str, Given]:
    """A call's arguments, by the names of the schema's parameters."""
    names = [argument.name for argument in schema.positional]
    return dict(zip(names, positional, strict=False)) | dict(keywords)


def named_arguments(call: ast.Call, schema: Schema) -> dict[str, ast.expr]:
    return bound(schema, call.args, [(keyword.arg or "", keyword.value) for keyword in call.keywords])


def match(schema: Schema, call: CallTypes) -> OverloadMatch | None:
    """None if the overload refuses the call, for the number of its arguments, their names or their types."""
    given = bound(schema, call.positional, call.keywords)
    if len(given) < len(call.positional) + len(call.keywords) and not schema.variadic:
        return None
    required = {argument.name for argument in schema.arguments if argument.default is None}
    if not required <= given.keys() <= schema.by_name.keys():
        return None
    variables: Variables = {}
    distances = []
    for name, given_type in given.items():
        distances.append(_passing(given_type, schema.by_name[name], variables))
    if Distance.REFUSED in distances:
        return None
    return OverloadMatch(schema, distances, _result(schema, variables))


@lru_cache(maxsize=1 << 14)
def resolve(operator: str, call: CallTypes) -> list[OverloadMatch]:
    """The overloads that the loader may pick: the best, or every one that fits if an argument's type is unknown."""
    matches = []
    for schema in _candidates(operator):
        matched = match(schema, call)
        if matched and not matched.is_doubtful:
            matches.append(matched)
    if not matches or not all(argument.known for argument in call.positional):
        return matches
    best = max(map(_preference, matches))
    return [matched for matched in matches if _preference(matched) == best]


@lru_cache(maxsize=1 << 14)
def result_type(operator: str, call: CallTypes) -> Type:
    """UNKNOWN unless every overload that the call may resolve to agrees."""
    namespace, _, name = operator.partition("::")
    if namespace in ("quantized", "prepacked"):
        return UNKNOWN if re.search("pack|make_|lstm_cell", name) else types.TENSOR
    results = {matched.result for matched in resolve(operator, call)}
    if not results:
        results = {_result(schema, {}) for schema in _candidates(operator)}
    return results.pop() if len(results) == 1 else UNKNOWN


def _candidates(operator: str) -> list[Schema]:
    return [schema for schema in history(operator) if schema.full_name not in _SHADOWED]


def _preference(matched: OverloadMatch) -> tuple[int, Minor]:
    """The loader prefers fewer conversions, and has the newest overloads."""
    last_release = max(history(matched.schema.operator)[matched.schema])
    return -sum(matched.distances), last_release


def _passing(given: Type, argument: Argument, variables: Variables) -> Distance:
    wanted = _schema_type(argument.type)
    if argument.length is not None and given == wanted.required.item():
        return Distance.REPEATED
    distance = _distance(given, wanted, variables)
    if distance is not Distance.DOUBTFUL:
        return distance
    if given == types.NONE or argument.type.removesuffix("?") in _REFUSING.get(given.name, ()):
        return Distance.REFUSED
    return Distance.DOUBTFUL


def _distance(given: Type, wanted: Type, variables: Variables) -> Distance:
    """Binds the type variables that it meets."""
    if _VARIABLE.fullmatch(wanted.name):
        earlier = variables.setdefault(wanted.name, given)
        agrees = UNKNOWN in (earlier, given) or types.joined(earlier, given) != UNKNOWN
        return Distance.SAME if agrees else Distance.DOUBTFUL
    if given in (wanted, UNKNOWN):
        return Distance.SAME
    if wanted.name == "Optional":
        if given == types.NONE:
            return Distance.SAME
        return _distance(given.required, wanted.required, variables)
    if wanted.name == "Any" or (wanted == types.NUMBER and given in _NUMBERS):
        return Distance.WIDENED
    if (given, wanted.name) in _NARROWINGS:
        return Distance.NARROWED
    if given.name != wanted.name or len(given.items) != len(wanted.items):
        return Distance.DOUBTFUL
    furthest = Distance.SAME
    for given_item, wanted_item in zip(given.items, wanted.items, strict=True):
        furthest = max(furthest, _distance(given_item, wanted_item, variables))
    return furthest


def _result(schema: Schema, variables: Variables) -> Type:
    results = [_filled(_schema_type(text), variables) for text in schema.return_types]
    if len(results) == 1:
        return results[0]
    return types.tuple_of(results)


def _filled(result: Type, variables: Variables) -> Type:
    if _VARIABLE.fullmatch(result.name):
        return variables.get(result.name, UNKNOWN)
    return Type(result.name, tuple(_filled(item, variables) for item in result.items))


@cache
def _schema_type(text: str) -> Type:
    """The type that a schema spells so, as in `Dict(str, Tensor[])?`."""
    if text.endswith("?"):
        return types.optional(_schema_type(text[:-1]))
    if text.endswith("[]"):
        return types.list_of(_schema_type(text[:-2]))
    if text.endswith(")"):
        name, _, inside = text[:-1].partition("(")
        return Type(name or "Tuple", tuple(map(_schema_type, _between_commas(inside))))
    return types.NUMBER if text == "Scalar" else Type(text)


def _between_commas(text: str) -> list[str]:
    parts = [""]
    depth = 0
    for character in text:
        if character == "," and depth == 0:
            parts.append("")
            continue
        parts[-1] += character
        if character == "(":
            depth += 1
        elif character == ")":
            depth -= 1
    return [part.strip() for part in parts if part.strip()]
