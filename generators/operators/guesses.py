"""Calls for the overloads that torch's databases lack: borrowed from a related overload, or made from the schema."""

import re
from collections.abc import Iterator

from bc_suite.golden import values
from bc_suite.golden.values import Value
from bc_suite.schemas.schema import Argument, Schema
from generators.cases import ints, tensor
from generators.operators.hints import hint
from generators.operators.samples import Computed, Given, Sample

_SPARSE = [[0, 1.5, 0], [-2, 0, 0.25], [0, 0, 3]]
# Each is tried in turn for all of a call's tensors.
_TENSORS = (
    tensor([[2.5, -0.75, 0.25], [-1.25, 3.0, 1.5], [0.5, -2.0, 1.75]]),
    tensor([3, 1, 2], "int64"),
    tensor(2.0),
    tensor(2, "int64"),
    tensor([1.5 + 0.5j, -2j], "complex64"),
    *(tensor(_SPARSE, layout=layout) for layout in ("sparse_coo", "sparse_csr", "sparse_csc")),
)
_BY_NAME: dict[str, Value] = {"dim": 0, "min": -0.5, "max": 1.25, "window_length": 5, "n": 4, "dtype": 7}
_BY_TYPE: dict[str, Value] = {"int": 2, "float": 0.75, "bool": False, "Scalar": 2, "int[]": ints(0, 1)}
# For builtins: the values of a call's first argument, and of its others. No divisor is zero, which would kill torch.
_FIRST: dict[str, list[Value]] = {
    "int": [7, -7, 1],
    "float": [0.75, -2.5, 3.5],
    "bool": [True, False],
    "str": ["Two words, two", " \ttab\nline ", "two", "TWO", "22", " ", "Two"],
    "complex": [values.Complex(0.5, -1.5)],
    "Tensor": [tensor([2.0]), tensor([-1.0])],
}
_LATER: dict[str, list[Value]] = {
    **_FIRST,
    "int": [2, 2, 1],
    "float": [2.0, 2.0, 3.5],
    "bool": [False, False, True],
    "str": ["wo", "t", "two"],
}
_NUMBERS_TRIED = 3


def family(schema: Schema) -> str:
    """The name that an operator shares with its in-place, copying and functional forms."""
    return re.sub(r"(_|(?<!index)_copy|_functional|_forward)$", "", schema.operator)


def _required(schema: Schema) -> list[Argument]:
    return [argument for argument in schema.arguments if argument.default is None and not argument.is_out]


def _converted(given: Given, kind: str) -> Iterator[Given]:
    """The value as another overload's type, if it can be one."""
    if given is None:
        if kind.endswith("?"):
            yield None
        return
    match kind.removesuffix("?"), given:
        case "Tensor", int() | float():
            yield tensor(given, "float32" if isinstance(given, float) else "int64")
        case "Scalar" | "float" | "int", values.Tensor(values=[*_, int() | float() as last]):
            yield last
        case "int[]", int():
            yield ints(given)
        case "int", values.List([int() as first, *_]):
            yield first
        case _:
            yield given


def _guess(argument: Argument, each_tensor: values.Tensor) -> Given:
    kind = argument.type.removesuffix("?")
    if kind == "Tensor[]":
        return values.List([each_tensor, each_tensor])
    if kind == "Tensor":
        return None if argument.optional else each_tensor
    if kind in ("int", "Scalar") and argument.name in _BY_NAME:
        return _BY_NAME[argument.name]
    return _BY_TYPE.get(kind)


def borrowed(schema: Schema, donor: Sample) -> Sample:
    """The donor's arguments by name, or for the first two by position, since overloads rename those."""
    arguments = {argument.name: _guess(argument, _TENSORS[0]) for argument in _required(schema)}
    for position, argument in enumerate(schema.arguments):
        name = argument.name
        if name not in donor.schema.by_name and name in arguments and position < min(2, len(donor.schema.arguments)):
            name = donor.schema.arguments[position].name
        if name in donor.arguments and not argument.is_out:
            for given in _converted(donor.arguments[name], argument.type):
                arguments[argument.name] = given
    return Sample(schema, arguments)


def from_schema(schema: Schema) -> Iterator[Sample]:
    """Alternatives, the likeliest first."""
    wanted = [
        argument for argument in schema.arguments if argument in _required(schema) or argument.name in ("min", "max")
    ]
    for each_tensor in _TENSORS:
        yield Sample(schema, {argument.name: _guess(argument, each_tensor) for argument in wanted} | hint(schema))


def _builtin_value(kind: str, turn: int, table: dict[str, list[Value]]) -> Value:
    """Raises KeyError for a type that no input can have."""
    kind = re.sub(r"\bt(Val)?\b", "int", re.sub(r"\([a-z]\)$", "", kind))
    if kind.endswith("[]"):
        items = [_builtin_value(kind[:-2], turn + step, table) for step in (0, 1, 2)]
        return values.List([*items, _builtin_value(kind[:-2], turn, _LATER)])
    if "(Tensor, " in kind:
        raise KeyError(kind)  # Tensor keys are told apart by their addresses.
    if pair := re.fullmatch(r"(Dict)?\((\w+), (\w+)\)", kind):
        if not pair[1]:
            return values.Tuple([_builtin_value(part, turn, table) for part in (pair[2], pair[3])])
        keys = [_builtin_value(pair[2], turn, samples) for samples in (_FIRST, _LATER)]
        keys = keys[:1] if keys[0] == keys[1] else keys
        return values.Dict([(key, _builtin_value(pair[3], turn + step, table)) for step, key in enumerate(keys)])
    return table[kind][turn % len(table[kind])]


def of_builtin(schema: Schema) -> Iterator[Sample]:
    """Calls that are each worth keeping."""
    required = _required(schema)
    is_text = [argument.type for argument in required] == ["str"]
    for turn in range(len(_FIRST["str"]) if is_text else _NUMBERS_TRIED):
        arguments: dict[str, Given] = {}
        for position, argument in enumerate(required):
            table = _LATER if position else _FIRST
            if argument.type == "Scalar":
                arguments[argument.name] = Computed("{0}.item()", (tensor(_builtin_value("float", turn, table)),))
                continue
            try:
                arguments[argument.name] = _builtin_value(argument.type, turn, table)
            except KeyError:
                arguments[argument.name] = None
        yield Sample(schema, arguments | hint(schema))
