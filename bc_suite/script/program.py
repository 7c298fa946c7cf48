"""An archive's code as a whole: its functions and classes, and the calls in them."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from bc_suite.script.signature import parameter_type
from bc_suite.script.source import Function, Invocation, Member, Source, dotted
from bc_suite.script.types import Type, annotated

_AUTOGRAD_CALLS = ("torch.autograd.grad", "torch.autograd.backward", "grad", "backward")


@dataclass(eq=False)
class Program:
    """Code files, indexed. `undeclared` has the types of the members that the code itself does not declare."""

    sources: Mapping[str, Source]
    undeclared: Mapping[Member, Type] = field(default_factory=dict)

    @cached_property
    def classes(self) -> dict[str, ast.ClassDef]:
        classes = {}
        for source in self.sources.values():
            for name, node in source.definitions.items():
                if isinstance(node, ast.ClassDef):
                    classes[name] = node
        return classes

    @cached_property
    def functions(self) -> dict[Member, Function]:
        functions = {}
        for source in self.sources.values():
            for owned in source.functions.values():
                for function in owned.values():
                    functions[function.member] = function
        return functions

    @cached_property
    def calls(self) -> dict[str, list[Invocation]]:
        """Those that functions make, by `called_name`."""
        calls = defaultdict(list)
        for source in self.sources.values():
            for call in source.calls.values():
                if call.function:
                    calls[call.name.removeprefix("aten::")].append(call)
        return dict(calls)

    @property
    def takes_gradients(self) -> bool:
        """Whether the code asks autograd for gradients, as a potential does for its forces."""
        return any(name in self.calls for name in _AUTOGRAD_CALLS)

    @cached_property
    def attributes(self) -> dict[Member, Type]:
        attributes = dict(self.undeclared)
        for owner, node in self.classes.items():
            for name, declared in declarations(node):
                attributes[Member(owner, name)] = declared
        return attributes

    def as_tuple(self, whole: Type) -> Type:
        """A named tuple's type as that of a plain one; any other type is itself."""
        node = self.classes.get(whole.name)
        if node is None or "NamedTuple" not in map(dotted, node.bases):
            return whole
        fields = [declared for _, declared in declarations(node)]
        return Type("Tuple", tuple(fields))


def declarations(node: ast.ClassDef) -> Iterator[tuple[str, Type]]:
    for member in node.body:
        match member:
            case ast.AnnAssign(ast.Name(name), annotation):
                yield name, annotated(annotation)
            case ast.Assign([ast.Subscript(_, ast.Constant(str() as name))], annotation):
                yield name, annotated(annotation)
            case ast.FunctionDef("__init__"):
                yield from _stored_parameters(member)


def _stored_parameters(constructor: ast.FunctionDef) -> Iterator[tuple[str, Type]]:
    """A plain class declares nothing: its attributes are whatever `__init__` stores."""
    parameters = {parameter.arg: parameter_type(parameter) for parameter in constructor.args.args}
    for statement in constructor.body:
        match statement:
            case ast.Assign([ast.Attribute(ast.Name(receiver), name)], ast.Name(given)):
                if given in parameters and receiver == constructor.args.args[0].arg:
                    yield name, parameters[given]
