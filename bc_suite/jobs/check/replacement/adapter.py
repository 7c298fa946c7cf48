"""What each format must be able to do: take the old model's calls, and give results in the old model's form."""

import ast
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from msgspec.structs import replace

from bc_suite.archive.read import Archive
from bc_suite.golden.record import Conditions, Example, Expected, GradMode, RecordedCall
from bc_suite.golden.values import NUMPY_DTYPES, Float, List, Tensor, Tuple, Value, from_array, show
from bc_suite.readers.exports import ExportInput
from bc_suite.readers.observation import Outcome
from bc_suite.readers.replay import LoaderName
from bc_suite.steps import placement


class Unfit(Exception):
    """A call can't be put to the replacement. The message says why."""

    def __init__(self, why: str, next_step: str) -> None:
        super().__init__(why)
        self.next_step = next_step


@dataclass(frozen=True)
class Formal:
    """One parameter of a TorchScript method."""

    name: str
    default: ast.expr | None = None

    @property
    def spelled_default(self) -> str | None:
        return ast.unparse(self.default) if self.default else None


def formals(archive: Archive, method: str) -> list[Formal] | None:
    """None if there is no such method, or its code can't be parsed."""
    function = archive.root.functions.get(method)
    if function is None:
        return None
    return [Formal(node.arg, default) for node, default in function.parameters]


def spelled(call: RecordedCall) -> str:
    return f"{call.method}({', '.join(show(value)[:200] for value in call.inputs)})"


def with_defaults(call: RecordedCall, parameters: list[Formal]) -> list[Value]:
    """The call's inputs, then the defaults that it leaves to the method, up to the first that is no plain value."""
    values = list(call.inputs)
    for parameter in parameters[len(values) :]:
        if parameter.default is None:
            break
        try:
            values.append(_as_value(ast.literal_eval(parameter.default)))
        except ValueError:
            break
    return values


def _as_value(literal: object) -> Value:
    match literal:
        case list():
            return List([_as_value(item) for item in literal])
        case tuple():
            return Tuple([_as_value(item) for item in literal])
        case None | bool() | int() | float() | str():
            return literal
    raise ValueError(f"{literal!r} is no plain value")


def as_tensor(value: Value, port: ExportInput) -> Value:
    """A tensor is never converted. A number or flag takes the input's dtype, if that can hold it. Raises Unfit."""
    if isinstance(value, Tensor):
        return value
    number = float(value.value) if isinstance(value, Float) else value
    if port.dtype in NUMPY_DTYPES and isinstance(number, bool | int | float):
        with np.errstate(all="ignore"):
            array = np.array(number).astype(port.dtype)
        if array.dtype.kind == "f" or array == number:
            return from_array(array.reshape([1] * port.rank))
    why = f"its input {port.name} is a tensor of {port.dtype}, which can't hold {show(value)}"
    raise Unfit(why, "Export it with an example of the type that the old method takes there.")


def misplaced(old: list[Formal], names: list[str]) -> list[str]:
    """A sentence for each of the replacement's parameters that has the name of another of the old ones."""
    old_names = [parameter.name for parameter in old]
    changes = []
    for name, old_name in zip(names, old_names, strict=False):
        if name != old_name and name in old_names:
            changes.append(f"it has {name} where {old_name} was, so a call by name would mean something else")
    return changes


class Adapter(ABC):
    """Stands between the old model's calls and one replacement."""

    loader: ClassVar[LoaderName]
    gives_gradients: ClassVar[bool] = True

    @abstractmethod
    def describe(self) -> str:
        """Its format, and what runs it."""

    @abstractmethod
    def put(self, call: RecordedCall) -> RecordedCall:
        """The call as the replacement takes it. Raises Unfit."""

    @abstractmethod
    def changed_parameters(self) -> list[str]:
        """A sentence for each way in which the recorded methods could be called, and the replacement can't."""

    def taken(self, outcome: Outcome, expected: Expected) -> Outcome:
        """What it gave, in the form of what the old model did."""
        return outcome

    def binding(self, call: RecordedCall) -> str:
        """Which of its inputs gets which of the call's, where that is not plain."""
        return ""

    def modes(self, example: Example, under: Conditions) -> list[GradMode]:
        return example.modes

    def conditions(self, usual: Conditions) -> Conditions:
        return usual


class ExportAdapter(Adapter):
    """An export is one function, fixed in one mode, and is run on the CPU.

    It stands for `forward`; or for the one method that the recorded `calls` make, if there is only one.
    """

    loader = "export"

    def __init__(self, old: Archive, calls: list[RecordedCall]) -> None:
        methods = {call.method for call in calls}
        self.method = methods.pop() if len(methods) == 1 else "forward"
        self.calls = [call for call in calls if call.method == self.method]
        most_inputs = max((len(call.inputs) for call in self.calls), default=0)
        unnamed = [Formal(f"input {position}") for position in range(most_inputs)]
        self.parameters = formals(old, self.method) or unnamed

    @abstractmethod
    def inputs_for(self, call: RecordedCall) -> list[Value]:
        """Raises Unfit."""

    def put(self, call: RecordedCall) -> RecordedCall:
        if call.method != self.method:
            step = "Export each method by itself, and hold it to a copy of the model, recorded with --method."
            raise Unfit(f"it is one function, and has no method {call.method}", step)
        return replace(call, method="forward", inputs=self.inputs_for(call), on_cpu=None)

    def modes(self, example: Example, under: Conditions) -> list[GradMode]:
        return example.modes[:1] if under.gradients else example.modes[-1:]

    def conditions(self, usual: Conditions) -> Conditions:
        return replace(placement.on_cpu(usual), eval=False, gradients=usual.gradients and self.gives_gradients)
