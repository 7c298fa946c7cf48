"""Compiles one-operator methods under this torch: to try them one by one, or to save them as a module."""

from __future__ import annotations

import importlib
import re
from functools import lru_cache
from typing import Any, Callable

import torch
from bc_worker import build, gradients, replay, values


def _jit(name: str) -> Any:
    """torch 2.16 keeps these only in a private module."""
    return getattr(torch.jit, name, None) or getattr(importlib.import_module("torch.jit._script"), name)


def _expose_operators(source: str) -> None:
    """In torch 1.4, `torch.ops.aten` has only the operators that had moved to the new dispatcher."""
    if not torch.__version__.startswith("1.4."):
        return
    for namespace, name in re.findall(r"torch\.ops\.(aten|prim)\.(\w+)", source):
        if name not in vars(getattr(torch.ops, namespace)):
            stand_in = lambda: None  # noqa: E731
            torch.jit._register_builtin(stand_in, f"{namespace}::{name}")
            setattr(getattr(torch.ops, namespace), name, stand_in)


@lru_cache(maxsize=64)
def _compiled(source: str) -> Any:
    _expose_operators(source)
    unit = _jit("CompilationUnit")()
    unit.define(source)
    return unit  # Its functions die with it.


def _tensors(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in _tensors(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def _has_gradients(function: Callable[..., Any], specs: list[Any], positions: list[int]) -> bool:
    inputs = values.decode(specs)
    leaves = [inputs[position].requires_grad_() for position in positions]
    try:
        outputs = [tensor for tensor in _tensors(function(*inputs)) if tensor.requires_grad]
        found = torch.autograd.grad(outputs, leaves, [torch.ones_like(output) for output in outputs], allow_unused=True)
    except Exception:
        return False
    return any(gradient is not None for gradient in found)


def _differentiable(function: Callable[..., Any], specs: list[Any], wanted: list[int]) -> list[int]:
    """All of the wanted inputs if torch allows; it refuses some, such as running statistics."""
    if not wanted or _has_gradients(function, specs, wanted):
        return wanted
    return [position for position in wanted if len(wanted) > 1 and _has_gradients(function, specs, [position])]


def _attempt(source: str, inputs: list[Any], differentiate: list[int], seeds: list[int]) -> dict[str, Any]:
    try:
        function = _compiled(source).attempt
    except Exception as error:
        return {"outcomes": [{"error": replay.message(error)}]}
    outcomes = []
    for seed in seeds:
        build.reset()
        build.seed(seed)
        outcomes.append(replay.call(function, {"inputs": inputs}))
        if "error" in outcomes[-1]:
            return {"outcomes": outcomes[-1:]}
    return {
        "outcomes": outcomes,
        "differentiable": _differentiable(function, inputs, differentiate),
        "operators": [node.kind() for node in function.graph.nodes()],
    }


def attempt(calls: list[dict[str, Any]], seeds: list[int]) -> list[dict[str, Any]]:
    """Per call: its outcome under each seed, and the positions of the inputs that it has gradients for."""
    return [_attempt(seeds=seeds, **call) for call in calls]


def _differentiate(output: Any, inputs: list[Any]) -> Any:
    return gradients.of(output, inputs, torch.nn.Module(), seed=0)


def _try_path(source: str, inputs: list[Any]) -> Any:
    try:
        function = _compiled(source).attempt
    except Exception as error:
        return {"error": replay.message(error)}
    build.reset()
    build.seed(0)
    return replay.call(function, {"inputs": inputs}, differentiate=_differentiate, aliases=True)


def try_paths(calls: list[dict[str, Any]], conditions: dict[str, Any]) -> list[dict[str, Any]]:
    """Per call, its outcome, with the gradients of the inputs that require them."""
    with build.threads(conditions["threads"]):
        return [_try_path(**call) for call in calls]


def _module(name: str, source: str) -> Any:
    module = type(name, (_jit("ScriptModule"),), {"__module__": "__main__"})()
    _expose_operators(source)
    module.define(source)
    return module


def save(name: str, source: str, path: str) -> None:
    """A module with the methods in `source`."""
    _module(name, source).save(path)


def write(name: str, source: str, example: dict[str, Any], path: str) -> Any:
    """Saves such a module, and returns what it gave before it was saved."""
    module = _module(name, source)
    played = replay.play(module, example, 1, {"gradients": True})
    module.save(path)
    return played


def schemas() -> list[str]:
    return sorted(str(schema) for schema in torch._C._jit_get_all_schemas())
