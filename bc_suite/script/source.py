"""One file of archived code, with its functions and calls. It is close enough to Python for `ast`, and is never run."""

import ast
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bc_suite.script.parse import parse
from bc_suite.script.statements import Guard, expressions, statements

# Operator and class namespaces that ship with torch; any other needs a library of the model's own.
BUILTIN_NAMESPACES = frozenset({
    "aten", "prim", "prims", "quantized", "_quantized", "quantization", "prepacked", "xnnpack", "rnn", "sparse",
    "mkldnn", "mkldnn_prepacked", "mkl", "onednn", "profiler", "cuda", "c10d", "dist_rpc", "_caffe2",
})  # fmt: skip

Placed = ast.expr | ast.stmt | ast.arg | ast.keyword


class Member(NamedTuple):
    """An attribute or method of a class. A function or an entry of CONSTANTS has no owner."""

    owner: str | None
    name: str


@dataclass(eq=False)
class Function:
    """A method, or a free function, whose `member.name` is then qualified."""

    source: "Source"
    node: ast.FunctionDef
    member: Member

    @property
    def name(self) -> str:
        return ".".join(filter(None, self.member))

    @property
    def is_method(self) -> bool:
        return self.member.owner is not None

    @property
    def receiver(self) -> str | None:
        """A method's first parameter, which need not be called `self`."""
        if self.is_method and self.node.args.args:
            return self.node.args.args[0].arg
        return None

    @property
    def parameters(self) -> list[tuple[ast.arg, ast.expr | None]]:
        """Those after the receiver, each with its default."""
        declared = self.node.args
        missing = [None] * (len(declared.args) - len(declared.defaults))
        parameters = list(zip(declared.args, [*missing, *declared.defaults], strict=False))
        return parameters[1:] if self.is_method else parameters


@dataclass(frozen=True, slots=True)
class Invocation:
    """One call. `name` is an operator's, such as `aten::add`, or else what the code calls, such as `annotate`.

    `function` evaluates it, under `guard`. A call in a declaration or a parameter's default has neither.
    """

    name: str
    source: "Source"
    node: ast.Call
    function: Function | None
    guard: Guard | None

    @property
    def is_operator(self) -> bool:
        return "::" in self.name

    @property
    def position(self) -> tuple[str, int, int]:
        """Sorts calls in the order of the text."""
        return self.source.name, self.node.lineno, self.node.col_offset

    @property
    def place(self) -> str:
        return f"{self.source.name}:{self.node.lineno}"

    @property
    def text(self) -> str:
        return self.source.segment(self.node)


@dataclass(eq=False)
class Source:
    """A code file, which is parsed when it is first needed, and once.

    With `bare_methods`, as in the legacy container, it holds one module's methods and stands for its class.
    """

    name: str
    text: str
    bare_methods: bool = False

    @cached_property
    def tree(self) -> ast.Module | None:
        """None if the code can't be followed."""
        return parse(self.text)

    @cached_property
    def data(self) -> bytes:
        return self.text.encode(errors="surrogateescape")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(rb"\n", self.data))]

    def span(self, node: Placed) -> tuple[int, int]:
        """The node's byte offsets in `data`."""
        start = self._line_starts[node.lineno - 1] + node.col_offset
        end = self._line_starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
        return start, end

    def segment(self, node: Placed) -> str:
        start, end = self.span(node)
        return self.data[start:end].decode(errors="replace")

    def nodes(self) -> Iterator[ast.AST]:
        return ast.walk(self.tree) if self.tree else iter(())

    @cached_property
    def definitions(self) -> dict[str, ast.ClassDef | ast.FunctionDef]:
        """Top-level classes and functions, by qualified name."""
        if self.tree is None:
            return {}
        package = self.name.partition("/")[2].removesuffix(".py").replace("/", ".")
        definitions: dict[str, ast.ClassDef | ast.FunctionDef] = {}
        for node in self.tree.body:
            if isinstance(node, ast.ClassDef | ast.FunctionDef):
                definitions[f"{package}.{node.name}"] = node
        return definitions

    @cached_property
    def functions(self) -> dict[str | None, dict[str, Function]]:
        """By owner, and then by name."""
        functions: dict[str | None, dict[str, Function]] = {}
        for member, node in self._function_nodes():
            functions.setdefault(member.owner, {})[member.name] = Function(self, node, member)
        return functions

    def _function_nodes(self) -> Iterator[tuple[Member, ast.FunctionDef]]:
        for name, definition in self.definitions.items():
            if isinstance(definition, ast.ClassDef):
                for node in definition.body:
                    if isinstance(node, ast.FunctionDef):
                        yield Member(name, node.name), node
            elif self.bare_methods:
                yield Member(self.name, definition.name), definition
            else:
                yield Member(None, name), definition

    @cached_property
    def calls(self) -> dict[ast.Call, Invocation]:
        """Every call, in the order of the text."""
        evaluated: dict[ast.Call, Invocation] = {}
        for functions in self.functions.values():
            for function in functions.values():
                evaluated |= _calls_in(function)
        calls = []
        for node in self.nodes():
            if isinstance(node, ast.Call):
                calls.append(evaluated.get(node) or Invocation(_full_name(node), self, node, None, None))
        calls.sort(key=lambda call: call.position)
        return {call.node: call for call in calls}

    @cached_property
    def operators(self) -> list[Invocation]:
        return [call for call in self.calls.values() if call.is_operator]


def _calls_in(function: Function) -> dict[ast.Call, Invocation]:
    calls = {}
    for statement in statements(function.node):
        for expression in expressions(statement.node):
            for node in ast.walk(expression):
                if isinstance(node, ast.Call):
                    calls[node] = Invocation(_full_name(node), function.source, node, function, statement.guard)
    return calls


def dotted(node: ast.AST) -> str | None:
    """`a.b.c` for a chain of names, else None."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    if not isinstance(node, ast.Name):
        return None
    return ".".join([node.id, *reversed(parts)])


def operator_name(call: ast.Call) -> str | None:
    match (dotted(call.func) or "").split("."):
        case ["torch", name]:
            return f"aten::{name}"
        case ["ops", namespace, name]:
            return f"{namespace}::{name}"
    return None


def _full_name(call: ast.Call) -> str:
    return sys.intern(operator_name(call) or dotted(call.func) or "")


def called_name(call: ast.Call) -> str:
    """An operator's name less `aten::`, or else what is called."""
    return _full_name(call).removeprefix("aten::")


def keyword_argument(call: ast.Call, name: str | None) -> ast.expr | None:
    for keyword in call.keywords:
        if keyword.arg == name:
            return keyword.value
    return None


def without_in_place(name: str) -> str:
    """`add` for `add_`; `__and__` stays as it is."""
    return name if name.endswith("__") else name.removesuffix("_")


def is_custom(operator: str) -> bool:
    return operator.partition("::")[0] not in BUILTIN_NAMESPACES


def unmangled(text: str) -> str:
    return re.sub(r"___torch_mangle_\d+\.", "", text)
