"""The gate's witnesses: what a saved call resolves to, and what a kernel receives from saved bytecode."""

from __future__ import annotations

from typing import Any

from . import build, graphs, schemas, stage
from .replay import message

_received: list[dict[str, str]] = []


def resolve(path: str, operator: str) -> dict[str, Any]:
    """Why the archive does not load; or per method, the schemas of its calls of `operator`, if this torch says."""
    stage.enter("load")
    try:
        module = build.load(path)
    except Exception as error:
        return {"error": message(error)}
    stage.enter("graph")
    try:
        described = graphs.describe(module) or {}
    except Exception:
        return {}
    resolved = {}
    for method, graph in described.items():
        calls = [node for node in graph["nodes"] if node["kind"] == operator]
        resolved[method] = [node["schema"] for node in calls if node.get("schema")]
    return {"schemas": resolved}


def _kernel(**arguments: str) -> None:
    _received.append(arguments)


def define_probe(namespace: str, schema: str) -> None:
    """An operator whose kernel only notes its arguments."""
    schemas.library(namespace).define(schema)
    schemas.library(namespace).impl(schema.partition("(")[0], _kernel, "CompositeImplicitAutograd")


def run_bytecode(path: str, calls: dict[str, list[str]]) -> dict[str, dict[str, Any]]:
    """Per method, what the probe's kernel received, without the arguments at their default; or the error."""
    from torch.jit.mobile import _load_for_lite_interpreter

    stage.enter("load")
    try:
        module = _load_for_lite_interpreter(path)
    except RuntimeError as error:
        return {method: {"error": message(error)} for method in calls}
    stage.enter("run")
    arrivals: dict[str, dict[str, Any]] = {}
    for method, inputs in calls.items():
        try:
            module.run_method(method, *inputs)
            arrivals[method] = {"received": _received.pop()}
        except RuntimeError as error:
            arrivals[method] = {"error": message(error)}
    return arrivals
