"""Witnesses: archives that spell a call as a given release's serializer would have saved it."""

import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass

from bc_suite import releases
from bc_suite.archive.craft import Method
from bc_suite.schemas.history import OMITS_DEFAULTS
from bc_suite.schemas.schema import CLASS_TYPE, Argument, Schema, parse

_OMITS_BEFORE_OUT = (1, 10)
_SAVES_GENERATORS = (2, 2)
_PLAIN_TYPES = {"Tensor", "int", "float", "bool", "str", "complex", "Device", "Any", "None", "Stream", "Generator"}
# The newest format version that each release writes and reads, before torch could be asked.
_FORMAT_VERSIONS = {(1, 0): 1, (1, 5): 2, (1, 6): 5, (1, 11): 9, (1, 12): 10}


class Unbuildable(Exception):
    """No witness can spell the call."""


class Unsaveable(Unbuildable):
    """Nor can any archive: the call needs a value that none can hold."""


@dataclass(frozen=True)
class Witness:
    """A call of `schema` that passes `given` and omits the rest.

    Those named in `nones` are None, and the others are the witness's own `parameters`, each a name and a type.
    """

    schema: Schema
    given: tuple[Argument, ...]
    nones: frozenset[str]
    parameters: tuple[tuple[str, str], ...]

    @property
    def omitted(self) -> list[Argument]:
        return [argument for argument in self.schema.arguments if argument not in self.given]

    def call(self, namespace: str | None = None, *, also: str | None = None) -> str:
        """The call as code, into another namespace if one is given. `also` is one more `keyword=value`."""
        parts = []
        for argument in self.given:
            value = "None" if argument.name in self.nones else parameter_name(argument)
            parts.append(f"{argument.name}={value}" if argument.keyword else value)
        if also:
            parts.append(also)
        namespace = namespace or self.schema.namespace
        prefix = "torch" if namespace == "aten" else f"ops.{namespace}"
        return f"{prefix}.{self.schema.name}({', '.join(parts)})"

    def method(self, namespace: str | None = None, *, name: str = "forward") -> Method:
        call = self.call(namespace)
        try:
            # The declared type makes a changed result fail to load, as it would in a real archive.
            kinds = [_annotation(kind) for kind in self.schema.return_types]
        except Unbuildable:
            kinds = []
        if not kinds:
            return Method(f"_0 = {call}\nreturn None", self.parameters, "None", name)
        if len(kinds) == 1:
            return Method(f"return {call}", self.parameters, kinds[0], name)
        names = ", ".join(f"_{index}" for index in range(len(kinds)))
        return Method(f"{names} = {call}\nreturn ({names})", self.parameters, f"Tuple[{', '.join(kinds)}]", name)


def parameter_name(argument: Argument) -> str:
    is_taken = keyword.iskeyword(argument.name) or argument.name in ("self", "torch", "ops")
    return f"{argument.name}_" if is_taken else argument.name


def concrete(kind: str) -> str:
    """With each type variable filled in by a type that no overload of lists or dicts is specialised for."""
    return re.sub(r"\bt(Val|\d)?\b", "Device", kind)


def _annotation(kind: str) -> str:
    """A schema's type as archived code spells it."""
    kind = concrete(kind)
    if kind.endswith("?"):
        return f"Optional[{_annotation(kind[:-1])}]"
    if kind.endswith("[]"):
        return f"List[{_annotation(kind[:-2])}]"
    if nested := re.fullmatch(r"(Dict|Future|)\((.*)\)", kind):
        items = parse(f"items() -> ({nested[2]},)").return_types
        return f"{nested[1] or 'Tuple'}[{', '.join(map(_annotation, items))}]"
    if kind == "Scalar":
        return "number"
    if kind in _PLAIN_TYPES or CLASS_TYPE.fullmatch(kind):
        return kind
    raise Unbuildable(f"a witness cannot take a value of type {kind}")


def _parameter_type(argument: Argument, release: str, scalar: str) -> str:
    kind = argument.type.removesuffix("?")
    if kind == "Storage" or (kind == "Generator" and releases.minor(release) < _SAVES_GENERATORS):
        raise Unsaveable(f"an archive cannot hold a value of type {kind}")
    return scalar if kind == "Scalar" else _annotation(kind)


def format_version(release: str, operator_version: int) -> int:
    if operator_version:
        return operator_version
    return max(version for since, version in _FORMAT_VERSIONS.items() if since <= releases.minor(release))


def omissible(schema: Schema, release: str) -> list[Argument]:
    """The arguments, last first, that this release leaves out when they and all after them are at their default."""
    inputs = [argument for argument in schema.arguments if not argument.is_out]
    since = OMITS_DEFAULTS if len(inputs) == len(schema.arguments) else _OMITS_BEFORE_OUT
    trailing = []
    for argument in reversed(inputs):
        if argument.default is None or releases.minor(release) < since:
            break
        trailing.append(argument)
    return trailing


def _spellings(schema: Schema, release: str) -> Iterator[tuple[tuple[Argument, ...], set[str]]]:
    """Each choice of arguments to give: once with values, and once with None for every optional one."""
    droppable = omissible(schema, release)
    for dropped in range(len(droppable) + 1):
        given = tuple(argument for argument in schema.arguments if argument not in droppable[:dropped])
        nones = {argument.name for argument in given if argument.optional}
        # The last argument that is written is never at its default, or it would have been dropped too.
        if dropped < len(droppable) and droppable[dropped].default == "None":
            nones.discard(droppable[dropped].name)
        yield given, set()
        yield given, nones


def witnesses(schema: Schema, release: str, *, scalar: str = "float") -> list[Witness]:
    """The call with every argument first. A Scalar is passed as a `scalar`. Raises Unbuildable."""
    types, always_none = {}, set()
    for argument in schema.arguments:
        try:
            types[argument.name] = _parameter_type(argument, release, scalar)
        except Unbuildable:
            if not argument.optional:
                raise
            always_none.add(argument.name)
    built = []
    for given, optional in _spellings(schema, release):
        nones = frozenset(argument.name for argument in given if argument.name in optional | always_none)
        parameters = tuple(
            (parameter_name(argument), types[argument.name]) for argument in given if argument.name not in nones
        )
        built.append(Witness(schema, given, nones, parameters))
    return list(dict.fromkeys(built))
