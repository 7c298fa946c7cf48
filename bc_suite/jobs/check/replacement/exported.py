"""Calling a torch.export program: by position, but for the arguments that were exported as keywords."""

import re

from msgspec.structs import replace

from bc_suite.archive.read import Archive
from bc_suite.golden.record import Expected, RecordedCall
from bc_suite.golden.values import Value, tensors_in
from bc_suite.jobs.check.replacement.adapter import ExportAdapter, Unfit, as_tensor, misplaced, with_defaults
from bc_suite.readers.exports import Interface
from bc_suite.readers.observation import Outcome

_GIVE_ALL = "Export it with an example for each parameter of the old method, in the same order."
_INPUT = re.compile(r"^input (\d+)")


class ProgramAdapter(ExportAdapter):
    def __init__(self, old: Archive, calls: list[RecordedCall], interface: Interface) -> None:
        super().__init__(old, calls)
        self._interface = interface
        self._sources = self._bound()
        self._dropped = [position for position in range(len(self.parameters)) if position not in self._sources]
        self._missed = [position for position in self._dropped if not self._may_be_built_in(position)]

    def _bound(self) -> list[int]:
        """For each of its inputs, a position in the old call. A keyword of an unknown name takes the next free one."""
        names = [parameter.name for parameter in self.parameters]
        ports = self._interface.inputs
        by_name = {port: names.index(port.name) for port in ports if port.is_keyword and port.name in names}
        free = (position for position in range(len(names) + len(ports)) if position not in by_name.values())
        return [by_name[port] if port in by_name else next(free) for port in ports]

    def describe(self) -> str:
        return f"a torch.export program under {self._interface.runtime}"

    def inputs_for(self, call: RecordedCall) -> list[Value]:
        values = with_defaults(call, self.parameters)
        for position in self._missed:
            if position < len(call.inputs):
                raise Unfit(f"it has no input for {self.parameters[position].name}", _GIVE_ALL)
        inputs = []
        for port, source in zip(self._interface.inputs, self._sources, strict=True):
            if source >= len(values):
                raise Unfit(f"it needs an input {port.name}, for which the call has no value", _GIVE_ALL)
            inputs.append(as_tensor(values[source], port) if port.dtype else values[source])
        return inputs

    def _may_be_built_in(self, position: int) -> bool:
        """Whether every recorded call has the same there, and that is no tensor."""
        values = [with_defaults(call, self.parameters)[position : position + 1] for call in self.calls]
        return all(value == values[0] and not tensors_in(*value) for value in values)

    def changed_parameters(self) -> list[str]:
        positional = [port.name for port in self._interface.inputs if not port.is_keyword]
        changes = misplaced(self.parameters, positional)
        changes += [f"it takes only one value for {port.name}" for port in self._interface.inputs if port.is_fixed]
        changes += [f"it has no input for {self.parameters[position].name}" for position in self._dropped]
        return changes

    def taken(self, outcome: Outcome, expected: Expected) -> Outcome:
        mutated = {self._sources[index]: value for index, value in outcome.mutated.items()}
        gradients = {self._old_name(name, expected): value for name, value in outcome.gradients.items()}
        return replace(outcome, mutated=mutated, gradients=gradients)

    def _old_name(self, gradient: str, expected: Expected) -> str:
        """A module that wraps the model for its export puts its own name before that of each parameter."""
        if _INPUT.match(gradient):
            return _INPUT.sub(lambda match: f"input {self._sources[int(match[1])]}", gradient)
        unwrapped = re.sub(r"^parameter [^.]+\.", "parameter ", gradient)
        return gradient if gradient in expected.gradients else unwrapped
