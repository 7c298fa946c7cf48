"""Calling an ONNX model, whose inputs and outputs are flat lists of named tensors."""

import re
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from bc_suite.archive.read import Archive
from bc_suite.golden.record import Expected, RecordedCall
from bc_suite.golden.values import Float, Tensor, Value
from bc_suite.jobs.check.replacement.adapter import ExportAdapter, Unfit, as_tensor, with_defaults
from bc_suite.jobs.check.replacement.leaves import Leaf, leaves, paired, refilled
from bc_suite.readers.exports import ExportInput, Interface
from bc_suite.readers.observation import Outcome

# The older exporter numbers the parameters of a scripted module, as in `x.1`.
_NUMBER = re.compile(r"\.\d+$")
_NAME_THEM = "Export it with an input for each tensor of the call, and with input_names that are its parameters'."


class _Argument(NamedTuple):
    """One tensor or plain value of a call. `aliases` are the names that an input for it may have."""

    label: str
    aliases: set[str]
    value: Value


class OnnxAdapter(ExportAdapter):
    gives_gradients = False

    def __init__(self, old: Archive, calls: list[RecordedCall], interface: Interface) -> None:
        super().__init__(old, calls)
        self._interface = interface
        self._ports = interface.inputs
        self._constants = self._never_varied()

    def describe(self) -> str:
        return f"ONNX under {self._interface.runtime}"

    def _arguments(self, call: RecordedCall) -> list[_Argument]:
        arguments = []
        for parameter, value in zip(self.parameters, with_defaults(call, self.parameters), strict=False):
            for leaf in leaves(value):
                joined = "_".join(map(str, [parameter.name, *leaf.keys])).lower()
                arguments.append(_Argument(leaf.spelled(parameter.name), {joined} | _keys(leaf), leaf.value))
        return arguments

    def _never_varied(self) -> dict[str, Value]:
        """The plain values that every recorded call has, by label. An exporter may have built those in."""
        common: dict[str, Value] | None = None
        for call in self.calls:
            plain = [each for each in self._arguments(call) if not isinstance(each.value, Tensor)]
            common = {
                each.label: each.value for each in plain if common is None or common.get(each.label) == each.value
            }
        return common or {}

    def _bound(self, call: RecordedCall) -> list[_Argument]:
        """The argument for each input: the one of its name, or else the next in order. Raises Unfit."""
        arguments = self._arguments(call)
        by_name = self._by_name(arguments)
        unnamed = [port for position, port in enumerate(self._ports) if position not in by_name]
        left = [argument for place, argument in enumerate(arguments) if place not in by_name.values()]
        # Where there are too few inputs, it is the last of the plain values that were built in.
        for argument in reversed(list(left)):
            if len(left) > len(unnamed) and self._is_constant(argument):
                left.remove(argument)
        if len(left) != len(unnamed):
            raise Unfit(self._misfit(left, unnamed), _NAME_THEM)
        in_order = iter(left)
        positions = range(len(self._ports))
        return [arguments[by_name[position]] if position in by_name else next(in_order) for position in positions]

    def _by_name(self, arguments: list[_Argument]) -> dict[int, int]:
        aliases = [argument.aliases for argument in arguments]
        # A traced module's inputs are numbered too, but are named after any variable that held them.
        unnumbered = paired([_NUMBER.sub("", port.name) for port in self._ports], aliases)
        places = list(unnumbered.values())
        if len(places) == len(self._ports) and places == sorted(places):
            return unnumbered
        return paired([port.name for port in self._ports], aliases)

    def _is_constant(self, argument: _Argument) -> bool:
        return argument.label in self._constants and self._constants[argument.label] == argument.value

    def _misfit(self, left: list[_Argument], unnamed: list[ExportInput]) -> str:
        labels = ", ".join(argument.label for argument in left)
        names = ", ".join(port.name for port in unnamed)
        if not unnamed:
            return f"it has no input for {labels}"
        if not left:
            return f"the call has no value for its input {names}"
        return f"it has the inputs {names} where the call has {labels}"

    def inputs_for(self, call: RecordedCall) -> list[Value]:
        pairs = zip(self._bound(call), self._ports, strict=True)
        return [as_tensor(argument.value, port) for argument, port in pairs]

    def binding(self, call: RecordedCall) -> str:
        pairs = zip(self._ports, self._bound(call), strict=True)
        return ", ".join(f"{each.label} as {port.name}" for port, each in pairs if port.name != each.label)

    def changed_parameters(self) -> list[str]:
        lacking = []
        for call in self.calls:
            bound = {argument.label for argument in self._bound(call)}
            lacking += [argument.label for argument in self._arguments(call) if argument.label not in bound]
            values = with_defaults(call, self.parameters)
            for position, parameter in enumerate(self.parameters):
                if position >= len(values) or values[position] is None:
                    lacking.append(parameter.name)
        return [f"it has no input for {label}" for label in dict.fromkeys(lacking)]

    def taken(self, outcome: Outcome, expected: Expected) -> Outcome:
        """Its outputs are nested as the old result is, if there are as many. A dict's go by name where they can."""
        wanted = list(leaves(expected.output))
        outputs = [leaf.value for leaf in leaves(outcome.output)]
        if outcome.error is not None or len(outputs) != len(wanted):
            return outcome
        by_name = {}
        if len(self._interface.outputs) == len(outputs):
            pairs = paired(self._interface.outputs, list(map(_keys, wanted)))
            by_name = {place: position for position, place in pairs.items()}
        in_order = (position for position in range(len(outputs)) if position not in by_name.values())
        fillings = []
        for place, leaf in enumerate(wanted):
            position = by_name[place] if place in by_name else next(in_order)
            fillings.append(_like(leaf.value, outputs[position]))
        return replace(outcome, output=refilled(expected.output, iter(fillings)))


def _keys(leaf: Leaf) -> set[str]:
    """The key under which a dict holds it, if one does."""
    return {key.lower() for key in leaf.keys[-1:] if isinstance(key, str)}


def _like(wanted: Value, output: Value) -> Value:
    """ONNX gives a number or flag as a tensor without dimensions."""
    if isinstance(wanted, Tensor) or not isinstance(output, Tensor) or output.shape or not output.has_elements:
        return output
    number: bool | int | float = output.array().item()
    if isinstance(number, float) and not np.isfinite(number):
        return Float(repr(number))  # type: ignore[arg-type]
    return number
