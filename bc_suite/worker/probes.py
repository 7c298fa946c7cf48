"""Calling one loaded archive again and again, to learn which inputs it takes."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any, Iterator

import torch

from . import build, stage, values
from .replay import message

_loaded: dict[str, Any] = {}


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from _leaves(item)
    elif value is not None:
        yield value


def _says_something(value: Any) -> bool:
    if not isinstance(value, torch.Tensor):
        return True
    try:
        return bool((value == value).any())
    except (RuntimeError, TypeError):  # Not every kind of tensor can be compared.
        return bool(value.numel())


def probe(path: str, method: str, inputs: list[Any], evaluate: bool) -> dict[str, Any]:
    # Old releases would otherwise optimise the whole graph anew for each shape.
    answer = _call(path, method, inputs, evaluate, optimise=False)
    if "INTERNAL ASSERT" in answer.get("error", ""):
        # Their interpreter has faults that only unoptimised code meets.
        del _loaded[path]
        answer = _call(path, method, inputs, evaluate, optimise=True)
        _loaded.pop(path, None)
    return answer


def _call(path: str, method: str, inputs: list[Any], evaluate: bool, optimise: bool) -> dict[str, Any]:
    if path not in _loaded:
        stage.enter("load")
        try:
            _loaded[path] = build.load(path)
        except Exception as error:
            return {"load_error": message(error)}
        if evaluate:
            _loaded[path].eval()
    stage.enter("run")
    build.reset()
    build.seed(0)
    module = _loaded[path]
    try:
        with getattr(torch.jit, "optimized_execution", nullcontext)(optimise):
            callee = module if method == "forward" else getattr(module, method)
            output = callee(*values.decode(inputs))
    except Exception as error:
        return {"error": message(error)}
    leaves = list(_leaves(output))
    return {
        "blank": bool(leaves) and not any(map(_says_something, leaves)),
        "elements": sum(leaf.numel() for leaf in leaves if isinstance(leaf, torch.Tensor)),
    }
