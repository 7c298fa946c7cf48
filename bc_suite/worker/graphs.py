"""A module's inlined graphs as raw nodes, for the host to put in canonical form."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import islice
from typing import Any, Iterator

import torch

from . import values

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


def _constant(node: Any) -> Any:
    try:
        return values.encode(node.output().toIValue(), elements=False)
    except (AttributeError, RuntimeError, TypeError, ValueError):
        names = node.attributeNames()
        return _attribute(node, names[0]) if names else None


def _typed(graph_values: Any, base: int) -> list[list[Any]]:
    return [[base + value.unique(), str(value.type())] for value in graph_values]


def _node(node: Any, base: int) -> dict[str, Any]:
    kind = node.kind()
    if kind == "prim::Constant":
        return {"kind": kind, "outputs": [[base + node.output().unique(), ""]], "constant": _constant(node)}
    # torch's iterators end by throwing a C++ exception, which costs more than all their items. islice stops before it.
    described = {
        "kind": kind,
        "outputs": _typed(islice(node.outputs(), node.outputsSize()), base),
        "inputs": [base + value.unique() for value in islice(node.inputs(), node.inputsSize())],
    }
    schema = node.schema()
    if schema != "(no schema)":
        described["schema"] = schema
        described["arguments"] = _arguments(schema)
    blocks = []
    if not kind.startswith(_WITHOUT_BLOCKS):
        blocks = [_block(block, base) for block in node.blocks()]
    for name in node.attributeNames():
        if node.kindOf(name) == "g":
            blocks.append(_block(node.g(name), base + (1 << 32)))
        else:
            described.setdefault("attributes", {})[name] = _attribute(node, name)
    if blocks:
        described["blocks"] = blocks
    return described


def _nodes(block: Any, end: Any) -> Iterator[Any]:
    """Stops short of the iterator's end, in the releases that can say which node is last."""
    last = end.prev() if hasattr(end, "prev") else None
    for node in block.nodes():
        yield node
        if node is last:
            return


def _block(block: Any, base: int = 0) -> dict[str, Any]:
    """`base` is added to value numbers, since a subgraph starts its own again."""
    if isinstance(block, torch._C.Graph):
        first, last = block.param_node(), block.return_node()
    else:
        first, last = block.paramNode(), block.returnNode()
    return {
        "inputs": _typed(islice(block.inputs(), first.outputsSize()), base),
        "nodes": [_node(node, base) for node in _nodes(block, last)],
        "outputs": [base + value.unique() for value in islice(block.outputs(), last.inputsSize())],
    }


def _inlined(method: Any) -> Any:
    """Inlining begins with a copy, which is needless where the method calls no other."""
    graph = method.graph
    if graph.findNode("prim::CallMethod") or graph.findNode("prim::CallFunction"):
        return method.inlined_graph
    return graph


def describe(module: Any) -> dict[str, Any] | None:
    if not AVAILABLE:
        return None
    compiled = module._c
    methods = {}
    for name in compiled._method_names():
        graph = _inlined(compiled._get_method(name))  # Its nodes die with it, so it is held by a name.
        methods[name] = _block(graph)
    return methods
