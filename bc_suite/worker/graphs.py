"""A module's inlined graphs as raw nodes, for the host to put in canonical form."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import torch

from . import values

# Before 1.5 there is no inlined graph, or a node can't give its schema.
AVAILABLE = hasattr(torch._C.Node, "schema") and hasattr(getattr(torch._C, "ScriptMethod", None), "inlined_graph")


@lru_cache(maxsize=None)
def _arguments(schema: str) -> list[list[Any]] | None:
    """Per argument: its name, and its default if it has one."""
    try:
        arguments = torch._C.parse_schema(schema).arguments
    except (RuntimeError, AttributeError):
        return None
    return [[a.name, values.encode(a.default_value)] if a.has_default_value() else [a.name] for a in arguments]


def _attribute(node: Any, name: str) -> Any:
    kind = node.kindOf(name)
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


def _typed(found: Any) -> list[list[Any]]:
    return [[value.unique(), str(value.type())] for value in found]


def _node(node: Any) -> dict[str, Any]:
    kind = node.kind()
    if kind == "prim::Constant":
        return {"kind": kind, "outputs": [[node.output().unique(), ""]], "constant": _constant(node)}
    found = {"kind": kind, "outputs": _typed(node.outputs()), "inputs": [value.unique() for value in node.inputs()]}
    schema = node.schema()
    if schema != "(no schema)":
        found["schema"], found["arguments"] = schema, _arguments(schema)
    blocks = [_block(block) for block in node.blocks()]
    for name in node.attributeNames():
        if node.kindOf(name) == "g":
            blocks.append(_block(node.g(name)))
        else:
            found.setdefault("attributes", {})[name] = _attribute(node, name)
    if blocks:
        found["blocks"] = blocks
    return found


def _block(block: Any) -> dict[str, Any]:
    return {
        "inputs": _typed(block.inputs()),
        "nodes": [_node(node) for node in block.nodes()],
        "outputs": [value.unique() for value in block.outputs()],
    }


def describe(module: Any) -> dict[str, Any] | None:
    if not AVAILABLE:
        return None
    found = {}
    for name in module._c._method_names():
        graph = module._c._get_method(name).inlined_graph  # Its nodes die with it, so it is held by a name.
        found[name] = _block(graph)
    return found
