"""A module's inlined graphs as raw nodes, for the host to put in canonical form."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import islice
from typing import Any, Iterator

import torch

from . import build, values

# Before 1.8 there is no inlined graph, or a node can't give its schema.
AVAILABLE = hasattr(torch._C.Node, "schema") and hasattr(getattr(torch._C, "ScriptMethod", None), "inlined_graph")
_WITHOUT_BLOCKS = ("aten::", "quantized::", "prim::GetAttr", "prim::ListConstruct", "prim::TupleConstruct")


@lru_cache(maxsize=None)
def _arguments(schema: str) -> list[list[Any]] | None:
    """Per argument: its name, and its default if it has one."""
    try:
        arguments = torch._C.parse_schema(schema).arguments
    except (RuntimeError, AttributeError):
        return None
    described = []
    for argument in arguments:
        if argument.has_default_value():
            described.append([argument.name, values.encode(argument.default_value)])
        else:
            described.append([argument.name])
    return described


def _attribute(node: Any, name: str) -> Any:
    kind = node.kindOf(name)
    if kind in ("ty", "tys"):  # Older releases give types only in the node's text.
        spelled = re.search(name + r"=(.*)\]\(", str(node))
        return spelled.group(1) if spelled else kind
    try:
        return values.encode(getattr(node, kind)(name), elements=False)
    except (AttributeError, RuntimeError, TypeError):
        return kind


def _constant(node: Any, value: Any) -> Any:
    try:
        return values.encode(value.toIValue(), elements=False)
    except (AttributeError, RuntimeError, TypeError, ValueError):
        names = node.attributeNames()
        return _attribute(node, names[0]) if names else None


def _nodes(block: Any, end: Any) -> Iterator[Any]:
    """Stops short of the iterator's end, in the releases that can say which node is last."""
    last = end.prev() if hasattr(end, "prev") else None
    for node in block.nodes():
        yield node
        if node is last:
            return


class _Describer:
    """Of one method. It numbers the values itself, since torch numbers those of each subgraph afresh.

    torch's iterators end by throwing a C++ exception, which costs more than all their items. `islice` stops before it.
    """

    def __init__(self) -> None:
        self._numbers: dict[Any, int] = {}

    def _number(self, value: Any) -> int:
        return self._numbers.setdefault(value, len(self._numbers))

    def _used(self, inputs: Any, count: int) -> list[int]:
        return list(map(self._number, islice(inputs, count)))

    def _typed(self, outputs: Any, count: int) -> list[list[Any]]:
        return [[self._number(value), str(value.type())] for value in islice(outputs, count)]

    def _node(self, node: Any, kind: str) -> dict[str, Any]:
        described: dict[str, Any] = {
            "kind": kind,
            "outputs": self._typed(node.outputs(), node.outputsSize()),
            "inputs": self._used(node.inputs(), node.inputsSize()),
        }
        schema = node.schema()
        if schema != "(no schema)":
            described["schema"] = schema
            described["arguments"] = _arguments(schema)
        blocks = []
        if not kind.startswith(_WITHOUT_BLOCKS):
            blocks = [self.block(block, block.paramNode(), block.returnNode()) for block in node.blocks()]
        for name in node.attributeNames():
            if node.kindOf(name) == "g":
                blocks.append(self.graph(node.g(name)))
            else:
                described.setdefault("attributes", {})[name] = _attribute(node, name)
        if blocks:
            described["blocks"] = blocks
        return described

    def block(self, block: Any, first: Any, last: Any) -> dict[str, Any]:
        inputs = self._typed(block.inputs(), first.outputsSize())
        constants, nodes = [], []
        for node in _nodes(block, last):
            kind = node.kind()
            if kind == "prim::Constant":
                value = node.output()
                constants.append([self._number(value), _constant(node, value)])
            else:
                nodes.append(self._node(node, kind))
        outputs = self._used(block.outputs(), last.inputsSize())
        return {"inputs": inputs, "constants": constants, "nodes": nodes, "outputs": outputs}

    def graph(self, graph: Any) -> dict[str, Any]:
        return self.block(graph, graph.param_node(), graph.return_node())


def _inlined(method: Any) -> Any:
    """Inlining begins with a copy, which is needless where the method calls no other."""
    graph = method.graph
    if graph.findNode("prim::CallMethod") or graph.findNode("prim::CallFunction"):
        with build.optimiser(on=True):
            return method.inlined_graph
    return graph


def describe(module: Any) -> dict[str, Any] | None:
    if not AVAILABLE:
        return None
    compiled = module._c
    methods = {}
    for name in compiled._method_names():
        methods[name] = _Describer().graph(_inlined(compiled._get_method(name)))
    return methods
