"""Witnesses: archives that spell a call as a given release's serializer would have saved it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bc_suite import releases
from bc_suite.archive.craft import Method
from bc_suite.schemas.history import OMITS_DEFAULTS
from bc_suite.schemas.schema import Argument, Schema

_OMITS_BEFORE_OUT = (1, 10)
_SAVES_GENERATORS = (2, 2)
_ANNOTATIONS = {
    **{
        name: name
        for name in ("Tensor", "int", "float", "bool", "str", "complex", "Device", "Any", "None", "Stream", "number")
    },
    "Scalar": "float",
}
# The newest format version that each release writes and reads, before torch could be asked.
_FORMAT_VERSIONS = {(1, 0): 1, (1, 5): 2, (1, 6): 5, (1, 11): 9, (1, 12): 10}


class Unbuildable(Exception):
    """No archive can spell the call."""


@dataclass(frozen=True)
class Witness:
    """A call of `schema` that passes `given` as typed parameters and `nones` as None, and omits the rest."""

    schema: Schema
    given: tuple[Argument, ...]
    nones: frozenset[str]
    parameters: tuple[tuple[str, str], ...]

    @property
    def omitted(self) -> list[Argument]:
        return [argument for argument in self.schema.arguments if argument not in self.given]

    def call(self, prefix: str = "torch") -> str:
        spelled = [(a, "None" if a.name in self.nones else _parameter(a)) for a in self.given]
        arguments = ", ".join(f"{a.name}={text}" if a.keyword else text for a, text in spelled)
        return f"{prefix}.{self.schema.name}({arguments})"

    def method(self, namespace: str) -> Method:
        call = self.call("torch" if namespace == "aten" else f"ops.{namespace}")
        try:
            # The declared type makes a changed result fail to load, as it would in a real archive.
            kinds = [_annotation(kind.replace("Scalar", "number"), True) for kind in self.schema.return_types]
        except Unbuildable:
            kinds = []
        if len(kinds) < 2:
            return (
                Method(f"return {call}", self.parameters, kinds[0])
                if kinds
                else Method(f"_0 = {call}\nreturn None", self.parameters, "None")
            )
        names = ", ".join(f"_{index}" for index in range(len(kinds)))
        return Method(f"{names} = {call}\nreturn ({names})", self.parameters, f"Tuple[{', '.join(kinds)}]")


def _parameter(argument: Argument) -> str:
    return f"{argument.name}_" if argument.name in ("self", "from", "in", "lambda", "torch", "ops") else argument.name


def concrete(kind: str) -> str:
    """With each type variable filled in by a type that no overload of lists or dicts is specialised for."""
    return re.sub(r"\bt(Val|\d)?\b", "Device", kind)


def _annotation(kind: str, generators: bool) -> str:
    def inner(text: str) -> str:
        return _annotation(text.strip().replace("Scalar", "number"), generators)

    kind = concrete(kind)
    if kind.endswith(("?", "[]")):
        return f"Optional[{inner(kind[:-1])}]" if kind.endswith("?") else f"List[{inner(kind[:-2])}]"
    if nested := re.fullmatch(r"(Dict|Future|)\(([^()]*)\)", kind):
        return f"{nested[1] or 'Tuple'}[{', '.join(map(inner, nested[2].split(',')))}]"
    if kind in _ANNOTATIONS or (kind == "Generator" and generators):
        return _ANNOTATIONS.get(kind, kind)
    raise Unbuildable(f"an archive cannot hold a value of type {kind}")


def format_version(release: str, operator_version: int) -> int:
    return operator_version or max(
        version for since, version in _FORMAT_VERSIONS.items() if since <= releases.minor(release)
    )


def omissible(schema: Schema, release: str) -> list[Argument]:
    """The arguments that this release's serializer leaves out when they, and all after them, are at their default."""
    found: list[Argument] = []
    inputs = [argument for argument in schema.arguments if not argument.is_out]
    since = OMITS_DEFAULTS if len(inputs) == len(schema.arguments) else _OMITS_BEFORE_OUT
    for argument in reversed(inputs):
        if argument.default is None or releases.minor(release) < since:
            break
        found.append(argument)
    return found


def _spellings(schema: Schema, release: str) -> Iterator[tuple[tuple[Argument, ...], frozenset[str]]]:
    droppable = omissible(schema, release)
    for dropped in range(len(droppable) + 1):
        given = tuple(argument for argument in schema.arguments if argument not in droppable[:dropped])
        # The last argument that is written is never at its default, or it would have been dropped too.
        last = droppable[dropped] if dropped < len(droppable) else None
        yield given, frozenset()
        yield given, frozenset(a.name for a in given if a.optional and not (a is last and a.default == "None"))


def witnesses(schema: Schema, release: str) -> list[Witness]:
    """The call with every argument first. Raises Unbuildable."""
    if schema.variadic:
        raise Unbuildable("it takes any number of arguments")
    types, always_none = {}, set()
    for argument in schema.arguments:
        try:
            types[argument.name] = _annotation(
                argument.type.removesuffix("?"), releases.minor(release) >= _SAVES_GENERATORS
            )
        except Unbuildable:
            if not argument.optional:
                raise
            always_none.add(argument.name)
    found = []
    for given, nones in _spellings(schema, release):
        parameters = tuple((_parameter(a), types[a.name]) for a in given if a.name not in nones | always_none)
        found.append(Witness(schema, given, (nones | always_none) & {a.name for a in given}, parameters))
    return list(dict.fromkeys(found))
