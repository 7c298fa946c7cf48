"""What a function takes and returns."""

import ast
from dataclasses import dataclass

from bc_suite.script import types
from bc_suite.script.source import Function
from bc_suite.script.types import Type


@dataclass(frozen=True)
class DeclaredParameter:
    name: str
    type: Type
    has_default: bool


@dataclass(frozen=True)
class Signature:
    """A function as its caller sees it, so without a method's receiver. As a string it is spelled as in the code."""

    name: str
    parameters: tuple[DeclaredParameter, ...]
    result: Type
    text: str

    @classmethod
    def of(cls, function: Function) -> "Signature":
        parameters = []
        for node, default in function.parameters:
            parameters.append(DeclaredParameter(node.arg, parameter_type(node), has_default=default is not None))
        result = types.annotated(function.node.returns)
        return cls(function.node.name, tuple(parameters), result, _spelled(function))

    @property
    def required(self) -> int:
        """How many arguments a call must give."""
        return sum(not parameter.has_default for parameter in self.parameters)

    def __str__(self) -> str:
        return self.text


def parameter_type(parameter: ast.arg) -> Type:
    """A parameter with no annotation is a tensor."""
    if parameter.annotation is None:
        return types.TENSOR
    return types.annotated(parameter.annotation)


def _spelled(function: Function) -> str:
    segment = function.source.segment
    parts = []
    for parameter, default in function.parameters:
        if default is None:
            parts.append(segment(parameter))
        else:
            parts.append(f"{segment(parameter)} = {segment(default)}")
    text = f"{function.node.name}({', '.join(parts)})"
    if function.node.returns:
        text += f" -> {segment(function.node.returns)}"
    return text
