"""An archive's code as a whole: its calls, and what can be known of their arguments without running it."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from bc_suite.archive import legacy
from bc_suite.archive.code import Source, dotted, operator_name
from bc_suite.archive.objects import Tensor
from bc_suite.archive.read import Archive
from bc_suite.script.kinds import MASK, REAL, TENSOR, UNKNOWN, Inference, Kind, annotated

_MAKES_COMPLEX = re.compile(r"\btorch\.(complex|polar|view_as_complex|stft|fft_\w+)\(")


def assignments(nodes: Iterable[ast.AST]) -> dict[str, list[ast.expr]]:
    """The expressions that these statements give to each name."""
    found: dict[str, list[ast.expr]] = {}
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            values = node.value.elts if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple) else []
            for index, name in enumerate(target.elts if isinstance(target, ast.Tuple) else [target]):
                if isinstance(name, ast.Name):
                    found.setdefault(name.id, []).append(values[index] if index < len(values) else node.value)
    return found


@dataclass(eq=False)
class Function:
    """`owner` is the class of a method, and None for a free function."""

    program: "Program"
    source: Source
    node: ast.FunctionDef
    name: str
    owner: str | None

    @cached_property
    def kinds(self) -> Inference:
        return Inference(self.node, Kind(self.owner) if self.owner else None, self.program.member)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.node))

    @cached_property
    def calls(self) -> list[tuple[str, ast.Call]]:
        """Each call, with the operator's name less `aten::`, or else with what is called."""
        calls = (node for node in self.nodes if isinstance(node, ast.Call))
        return [((operator_name(call) or dotted(call.func) or "").removeprefix("aten::"), call) for call in calls]

    @cached_property
    def _assigned(self) -> dict[str, list[ast.expr]]:
        return assignments(self.nodes)

    def origins(
        self, node: ast.expr, seen: set[tuple["Function", str]] | None = None
    ) -> Iterator[tuple["Function", ast.expr]]:
        """The expressions that `node` can take its value from, through variables and free functions' parameters."""
        seen = set() if seen is None else seen
        match node:
            case ast.Call(ast.Name("annotate" | "unchecked_cast"), [_, inner]):
                yield from self.origins(inner, seen)
            case ast.Name(name) if (self, name) not in seen and len(seen) < 200:
                seen.add((self, name))
                sources = [(self, value) for value in self._assigned.get(name, [])] or list(self._passed(name))
                for function, value in sources:
                    yield from function.origins(value, seen)
                if not sources:
                    yield self, node
            case ast.Name(name) if (self, name) in seen:
                return
            case _:
                yield self, node

    def _passed(self, name: str) -> Iterator[tuple["Function", ast.expr]]:
        parameters, defaults = [argument.arg for argument in self.node.args.args], self.node.args.defaults
        if self.owner or name not in parameters:
            return
        index = parameters.index(name)
        for caller, call in self.program.callers(self.name):
            given = [
                *call.args[index : index + 1],
                *(keyword.value for keyword in call.keywords if keyword.arg == name),
            ]
            if given or len(parameters) - index <= len(defaults):
                yield caller, given[0] if given else defaults[index - len(parameters)]


@dataclass
class Program:
    """`model` is set for code in the legacy container, whose files hold bare methods."""

    sources: Mapping[str, Source]
    constants: Mapping[int, object]
    format_version: int
    model: legacy.Model | None = None
    _functions: dict[str, list[Function]] = field(default_factory=dict)

    @classmethod
    def of(cls, archive: Archive) -> "Program":
        return cls(archive.sources, archive.constants, archive.format_version, archive.legacy)

    def functions(self, source: Source) -> list[Function]:
        if source.name not in self._functions:
            found = self._functions[source.name] = []
            for name, node in source.definitions.items():
                if isinstance(node, ast.FunctionDef):
                    found.append(Function(self, source, node, name, source.name if self.model else None))
                else:
                    found += [
                        Function(self, source, each, f"{name}.{each.name}", name)
                        for each in node.body
                        if isinstance(each, ast.FunctionDef)
                    ]
        return self._functions[source.name]

    def callers(self, name: str) -> Iterator[tuple[Function, ast.Call]]:
        for source in (source for source in self.sources.values() if name in source.text):
            for function in self.functions(source):
                # Saved code usually binds a function to a variable first.
                aliases = {
                    ast.unparse(n.targets[0])
                    for n in function.nodes
                    if isinstance(n, ast.Assign) and dotted(n.value) == name
                }
                yield from ((function, call) for called, call in function.calls if called == name or called in aliases)

    @cached_property
    def makes_complex(self) -> bool:
        """Whether any call can turn real numbers into complex ones."""
        return any(_MAKES_COMPLEX.search(source.text) for source in self.sources.values())

    @cached_property
    def _members(self) -> dict[tuple[str | None, str], Kind]:
        found: dict[tuple[str | None, str], Kind] = {}
        for number, value in self.constants.items():
            dtype = value.storage.dtype.name if isinstance(value, Tensor) else None
            found[None, f"CONSTANTS.c{number}"] = (
                UNKNOWN if dtype is None else REAL if "float" in dtype else MASK if dtype == "bool" else TENSOR
            )
        for source in self.sources.values():
            for name, node in source.definitions.items():
                if isinstance(node, ast.FunctionDef):
                    found[None, name] = Kind("def", (annotated(node.returns),))
                else:
                    found |= {(name, member): kind for member, kind in _declared(node)}
        if self.model:
            _legacy_members(self.model.root, found)
        return found

    def member(self, owner: Kind | None, name: str) -> Kind:
        return self._members.get((owner.name if owner else None, name), UNKNOWN)


def _declared(node: ast.ClassDef) -> Iterator[tuple[str, Kind]]:
    for member in node.body:
        match member:
            case ast.AnnAssign(ast.Name(name), kind) | ast.Assign(
                [ast.Subscript(_, ast.Constant(str() as name))], kind
            ):
                yield name, annotated(kind)
            case ast.FunctionDef(name):
                yield name, Kind("def", (annotated(member.returns),))
                # A plain class declares nothing: its attributes are whatever __init__ stores.
                parameters = {argument.arg: annotated(argument.annotation) for argument in member.args.args}
                for step in member.body if name == "__init__" else ():
                    match step:
                        case ast.Assign([ast.Attribute(ast.Name(receiver), stored)], ast.Name(given)) if (
                            given in parameters and receiver == next(iter(parameters))
                        ):
                            yield stored, parameters[given]


def _legacy_members(module: legacy.Module, found: dict[tuple[str | None, str], Kind]) -> Kind:
    owner = module.torchscript_arena.key if module.torchscript_arena else f"module {id(module)}"
    for parameter in module.parameters:
        found[owner, parameter.name] = TENSOR
    for attribute in module.attributes:
        parsed = Source("", attribute.type).tree
        found[owner, attribute.name] = annotated(
            getattr(parsed.body[0], "value", None) if parsed and parsed.body else None
        )
    for sub in module.submodules:
        found[owner, sub.name] = _legacy_members(sub, found)
    return Kind(owner)
