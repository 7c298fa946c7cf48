"""The type that a call returns, going by the overloads that its operator has had in any release."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from bc_suite import releases
from bc_suite.schemas import snapshots
from bc_suite.schemas.schema import Argument, Schema, parse
from bc_suite.script import types
from bc_suite.script.types import UNKNOWN, Type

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
_NUMBERS = (types.INT, types.FLOAT, types.BOOL, Type("complex"))
_VARIABLE = re.compile(r"t[A-Z\d]?\w*")


class _Fit(NamedTuple):
    """An overload that takes the arguments. The loader prefers fewer conversions, and has the newest overloads."""

    conversions: int
    age: tuple[int, ...]
    result: Type


def _parts(text: str) -> list[str]:
    parts, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


@cache
def _type(text: str) -> Type:
    """From a schema's spelling."""
    if text.endswith("?"):
        return types.optional(_type(text[:-1]))
    if text.endswith("[]"):
        return types.list_of(_type(text[:-2]))
    if text.endswith(")"):
        name, _, inside = text[:-1].partition("(")
        return Type(name or "Tuple", tuple(map(_type, _parts(inside))))
    return types.NUMBER if text == "Scalar" else Type(text)


def _conversions(given: Type, wanted: Type, variables: dict[str, Type]) -> int | None:
    """How far the argument is from the parameter's type; None if it can't be passed. Binds type variables."""
    if _VARIABLE.fullmatch(wanted.name):
        bound = variables.setdefault(wanted.name, given)
        return 0 if UNKNOWN in (bound, given) or types.joined(bound, given) != UNKNOWN else None
    if given in (wanted, UNKNOWN):
        return 0
    if wanted.name == "Optional":
        return 0 if given == types.NONE else _conversions(given.required, wanted.required, variables)
    if wanted.name == "Any" or (wanted == types.NUMBER and given in _NUMBERS):
        return 1
    if (given, wanted.name) in ((types.STR, "Device"), (types.NUMBER, "int"), (types.NUMBER, "float")):
        return 3
    if given.name != wanted.name or len(given.items) != len(wanted.items):
        return None
    items = [_conversions(*pair, variables) for pair in zip(given.items, wanted.items, strict=True)]
    return None if None in items else max(filter(None, items), default=0)


def _passing(given: Type, argument: Argument, variables: dict[str, Type]) -> int | None:
    wanted = _type(argument.type)
    if re.search(r"\[\d+\]", argument.written_type) and given == wanted.required.item():
        return 2  # One number stands for a list of fixed length.
    return _conversions(given, wanted, variables)


def _filled(result: Type, variables: dict[str, Type]) -> Type:
    if _VARIABLE.fullmatch(result.name):
        return variables.get(result.name, UNKNOWN)
    return Type(result.name, tuple(_filled(item, variables) for item in result.items))


def _result(schema: Schema, variables: dict[str, Type]) -> Type:
    results = tuple(_filled(_type(text), variables) for text in schema.return_types)
    if len(results) > 1:
        return Type("Tuple", results)
    return results[0] if results else types.EMPTY_TUPLE


def _fit(schema: Schema, last: str, arguments: tuple[Type, ...], keywords: dict[str, Type]) -> _Fit | None:
    given = dict(zip((each.name for each in schema.positional), arguments, strict=False)) | keywords
    required = {each.name for each in schema.arguments if each.default is None}
    if len(given) < len(arguments) + len(keywords) and not schema.variadic:
        return None
    if not required <= given.keys() <= schema.by_name.keys():
        return None
    variables: dict[str, Type] = {}
    conversions = [_passing(given_type, schema.by_name[name], variables) for name, given_type in given.items()]
    if None in conversions:
        return None
    age = tuple(-part for part in releases.minor(last))
    return _Fit(sum(filter(None, conversions)), age, _result(schema, variables))


@cache
def _overloads(operator: str) -> dict[Schema, str]:
    """Each with the last release that had it."""
    if operator.startswith("prim::"):
        texts = [f"prim::{text.strip()}" for text in re.split(r"[;\n]", _PRIM)]
        return {parse(text): releases.RELEASES[-1] for text in texts if text.startswith(f"{operator}(")}
    overloads = snapshots.through_time(operator)
    return {schema: having[-1] for schema, having in overloads.items() if schema.full_name not in _SHADOWED}


@lru_cache(maxsize=1 << 14)
def result_type(operator: str, arguments: tuple[Type, ...], keywords: tuple[tuple[str, Type], ...]) -> Type:
    """UNKNOWN unless every overload that the call may resolve to agrees."""
    namespace, _, name = operator.partition("::")
    if namespace in ("quantized", "prepacked"):
        return UNKNOWN if re.search("pack|make_|lstm_cell", name) else types.TENSOR
    overloads = _overloads(operator)
    fits = [fit for schema, last in overloads.items() if (fit := _fit(schema, last, arguments, dict(keywords)))]
    if fits and all(each.known for each in arguments):
        best = min(fit[:2] for fit in fits)
        fits = [fit for fit in fits if fit[:2] == best]
    results = {fit.result for fit in fits} or {_result(schema, {}) for schema in overloads}
    return results.pop() if len(results) == 1 else UNKNOWN
