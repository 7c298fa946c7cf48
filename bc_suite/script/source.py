"""Archived code as syntax trees. It is close enough to Python for `ast`, and is never run."""

import ast
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bc_suite.script.parse import parse

# Operator and class namespaces that ship with torch; any other needs a library of the model's own.
BUILTIN_NAMESPACES = frozenset({
    "aten", "prim", "prims", "quantized", "_quantized", "quantization", "prepacked", "xnnpack", "rnn", "sparse",
    "mkldnn", "mkldnn_prepacked", "mkl", "onednn", "profiler", "cuda", "c10d", "dist_rpc", "_caffe2",
})  # fmt: skip


@dataclass(frozen=True, slots=True)
class Operator:
    """One call of an operator."""

    name: str
    source: "Source"
    node: ast.Call

    @property
    def place(self) -> str:
        return f"{self.source.name}:{self.node.lineno}"

    @property
    def text(self) -> str:
        return self.source.segment(self.node)


@dataclass(eq=False)
class Source:
    name: str
    text: str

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

    def span(self, node: ast.expr | ast.stmt | ast.arg | ast.keyword) -> tuple[int, int]:
        """The node's byte offsets in `data`."""
        end = self._line_starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
        return self._line_starts[node.lineno - 1] + node.col_offset, end

    def segment(self, node: ast.expr | ast.stmt | ast.arg | ast.keyword) -> str:
        return self.data[slice(*self.span(node))].decode(errors="replace")

    def nodes(self) -> Iterator[ast.AST]:
        return ast.walk(self.tree) if self.tree else iter(())

    @cached_property
    def operators(self) -> list[Operator]:
        calls = (node for node in self.nodes() if isinstance(node, ast.Call))
        found = [Operator(sys.intern(name), self, call) for call in calls if (name := operator_name(call))]
        return sorted(found, key=lambda operator: (operator.node.lineno, operator.node.col_offset))

    @cached_property
    def definitions(self) -> dict[str, ast.ClassDef | ast.FunctionDef]:
        """Top-level classes and functions, by qualified name."""
        qualifier = self.name.partition("/")[2].removesuffix(".py").replace("/", ".")
        body = self.tree.body if self.tree else []
        return {f"{qualifier}.{node.name}": node for node in body if isinstance(node, ast.ClassDef | ast.FunctionDef)}

    def signature(self, function: ast.FunctionDef) -> str:
        """A method's, without its receiver, which need not be called `self`."""
        arguments = function.args.args
        defaults = [None] * (len(arguments) - len(function.args.defaults)) + function.args.defaults
        parts = [
            self.segment(argument) + (f" = {self.segment(default)}" if default else "")
            for argument, default in zip(arguments[1:], defaults[1:], strict=False)
        ]
        returns = f" -> {self.segment(function.returns)}" if function.returns else ""
        return f"{function.name}({', '.join(parts)}){returns}"


def dotted(node: ast.AST) -> str | None:
    """`a.b.c` for a chain of names, else None."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else None


def operator_name(call: ast.Call) -> str | None:
    match (dotted(call.func) or "").split("."):
        case ["torch", name]:
            return f"aten::{name}"
        case ["ops", namespace, name]:
            return f"{namespace}::{name}"
    return None


def is_custom(operator: str) -> bool:
    return operator.partition("::")[0] not in BUILTIN_NAMESPACES


def unmangled(text: str) -> str:
    return re.sub(r"___torch_mangle_\d+\.", "", text)
