"""A sample call of one overload, and its spelling as a TorchScript method."""

import json
import keyword
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from textwrap import indent

import msgspec

from bc_suite.golden import values
from bc_suite.golden.values import Value
from bc_suite.schemas.schema import Argument, Schema
from generators.cases import type_of

_TAKEN_NAMES = {"self": "x", "result": "result_", "torch": "torch_"}


@dataclass(frozen=True)
class Computed:
    """An argument that the method works out: `template` with `{0}`, `{1}`... standing for `inputs`."""

    template: str
    inputs: tuple[Value, ...] = ()


Given = Value | Computed


class Invocation(msgspec.Struct, frozen=True):
    """A method's text, without its `def NAME(`, and the inputs of one call of it. `label` is what to name it after."""

    label: str
    parameters: str
    body: str
    inputs: list[Value]

    def is_same_call(self, other: "Invocation") -> bool:
        return (self.parameters, self.body, self.inputs) == (other.parameters, other.body, other.inputs)

    def source(self, name: str, *receiver: str) -> str:
        parameters = ", ".join(filter(None, [*receiver, self.parameters]))
        return f"def {name}({parameters}):\n{indent(self.body, '    ')}\n"


@dataclass(frozen=True)
class Sample:
    """`arguments` are by name, and leave out those at their default. `returned` is an expression of `result`.

    With `copies_first`, an in-place call changes a copy of its first tensor, as it must if that requires grad.
    With `passes_numbers`, its numbers, flags and strings are inputs too, so that one method serves many calls.
    """

    schema: Schema
    arguments: Mapping[str, Given] = field(default_factory=dict)
    returned: str = "result"
    with_gradients: bool = True
    copies_first: bool = True
    passes_numbers: bool = False

    @property
    def tensors(self) -> dict[str, values.Tensor]:
        return {name: given for name, given in self.arguments.items() if isinstance(given, values.Tensor)}

    def is_scalar(self, name: str) -> bool:
        """Whether the schema takes a `Scalar` for that argument."""
        return self.schema.by_name[name].type.rstrip("?") == "Scalar"

    def changed(self, changes: Mapping[str, Given]) -> "Sample":
        return replace(self, arguments={**self.arguments, **changes})

    def with_tensors(self, change: Callable[[values.Tensor], values.Tensor]) -> "Sample":
        plain = {name: given for name, given in self.arguments.items() if not isinstance(given, Computed)}
        return self.changed({name: values.map_tensors(given, change) for name, given in plain.items()})

    def text_of(self, name: str) -> str:
        """How the method's body refers to an argument."""
        return _Speller(self).argument(self.schema.by_name[name])

    def invocation(self) -> Invocation:
        return _Speller(self).invocation()


def is_builtin(schema: Schema) -> bool:
    """Whether it works on Python values. The compiler would fold such a call if its arguments were literals."""
    if "self" in schema.by_name and re.fullmatch(r".*\[\]|Dict.*", schema.by_name["self"].type):
        return True
    return "Tensor" not in schema.return_types[:1] and not any(
        argument.type == "Tensor" for argument in schema.arguments
    )


def has_out(schema: Schema) -> bool:
    return any(argument.is_out for argument in schema.arguments)


def mutates_first(schema: Schema) -> bool:
    return bool(schema.positional) and "!" in schema.positional[0].written_type


def is_copy_of_another(schema: Schema) -> bool:
    is_copying = schema.name.endswith("_copy") and schema.name != "index_copy"
    return mutates_first(schema) or is_copying or has_out(schema)


def _literal(value: Value) -> str:
    match value:
        case values.List(items):
            return f"[{', '.join(map(_literal, items))}]"
        case values.Float(text):
            return f'float("{text}")'
        case values.Device(name):
            return f'torch.device("{name}")'
        case values.Object(name):
            return name
        case str():
            return json.dumps(value)
    return values.show(value)


def _has_plain_type(value: Value) -> bool:
    """Whether a parameter can be annotated for it."""
    if isinstance(value, values.List):
        return all(map(_has_plain_type, value.items)) and len(set(map(type_of, value.items))) == 1
    return isinstance(value, int | float | str | values.Float | values.Complex)


class _Speller:
    """Tensors become parameters and the rest literals, as in a real model."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._inputs: dict[str, Value] = {}
        self._lines: list[str] = []

    def _parameter(self, name: str, value: Value) -> str:
        self._inputs[name] = value
        return name

    def argument(self, argument: Argument) -> str:
        name = _TAKEN_NAMES.get(argument.name, argument.name)
        if keyword.iskeyword(name):
            name += "_"
        if argument.name not in self._sample.arguments:
            return str(argument.written_default)
        match self._sample.arguments[argument.name]:
            case Computed(template, inputs):
                parts = [self._parameter(f"{name}{index}", value) for index, value in enumerate(inputs)]
                self._lines.append(f"{name} = {template.format(*parts)}")
                return name
            case values.List(items) if argument.type.startswith("Tensor") and not is_builtin(self._sample.schema):
                parts = [
                    "None" if item is None else self._parameter(f"{name}{index}", item)
                    for index, item in enumerate(items)
                ]
                return f"[{', '.join(parts)}]"
            case values.Tensor() as tensor:
                return self._parameter(name, tensor)
            case value if value is not None and is_builtin(self._sample.schema):
                return self._parameter(name, value)
            case value if self._sample.passes_numbers and _has_plain_type(value):
                return self._parameter(name, value)
            case value:
                return _literal(value)

    def _arguments(self) -> list[str]:
        """Only keywords go by name: releases rename the others."""
        schema, given = self._sample.schema, self._sample.arguments
        positional = list(schema.positional)
        while positional and positional[-1].name not in given:
            positional.pop()
        keywords = [argument for argument in schema.arguments if argument.keyword and argument.name in given]
        return [
            *map(self.argument, positional),
            *(f"{argument.name}={self.argument(argument)}" for argument in keywords),
        ]

    def invocation(self) -> Invocation:
        schema, arguments = self._sample.schema, self._arguments()
        operator = f"torch.ops.{schema.namespace}.{schema.name}"
        if not (mutates_first(schema) and self._sample.copies_first):
            self._lines.append(f"result = {operator}({', '.join(arguments)})")
        elif schema.positional[0].type == "Tensor":
            self._lines.append(f"result = {arguments[0]}.clone()")
            self._lines.append(f"{operator}({', '.join(['result', *arguments[1:]])})")
        else:
            self._lines.append(f"result = {operator}({', '.join(arguments)}), {arguments[0]}")
        self._lines.append(f"return {self._sample.returned}")
        parameters = [
            name if isinstance(value, values.Tensor) else f"{name}: {type_of(value)}"
            for name, value in self._inputs.items()
        ]
        label = f"{schema.name.rstrip('_')}_{schema.overload or 'default'}"
        return Invocation(label, ", ".join(parameters), "\n".join(self._lines), list(self._inputs.values()))
