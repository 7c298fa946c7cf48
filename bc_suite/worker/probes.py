"""Calling one loaded archive again and again, to learn which inputs it takes, and where they lead."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial
from typing import Any, Callable, Iterator

import torch

from . import build, gpu_calls, marks, stage, values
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


def probe(
    path: str, example: dict[str, Any], conditions: dict[str, Any], fresh: bool, mark: str, most_steps: int | None
) -> dict[str, Any]:
    """The example's calls in its first mode, on the module as earlier probes left it unless it must be `fresh`."""
    listener = partial(marks.Listener, mark, most_steps)
    if fresh:
        _loaded.pop(path, None)
    with build.engine(conditions.get("engine") if conditions.get("engine_chosen") else None):
        # Old releases would otherwise optimise the whole graph anew for each shape.
        answer = _play(path, example, conditions, listener, optimise=False)
        if any("INTERNAL ASSERT" in call.get("error", "") for call in answer.get("calls", [])):
            # Their interpreter has faults that only unoptimised code meets.
            del _loaded[path]
            answer = _play(path, example, conditions, listener, optimise=True)
            _loaded.pop(path, None)
    return answer


def _play(
    path: str,
    example: dict[str, Any],
    conditions: dict[str, Any],
    listener: Callable[[], marks.Listener],
    optimise: bool,
) -> dict[str, Any]:
    device = conditions.get("device")
    if path not in _loaded:
        stage.enter("load")
        try:
            _loaded[path] = build.load(path, device)
        except Exception as error:
            return {"load_error": message(error)}
        if conditions.get("eval"):
            _loaded[path].eval()
    stage.enter("run")
    build.reset()
    torch.set_grad_enabled(example.get("modes", ["grad"])[0] == "grad")
    build.seed(example.get("seed", 0))
    with getattr(torch.jit, "optimized_execution", nullcontext)(optimise):
        calls = [_placed_call(_loaded[path], request, device, listener) for request in example["calls"]]
    build.reset()
    return {"calls": calls}


def _placed_call(
    module: Any, request: dict[str, Any], device: str | None, listener: Callable[[], marks.Listener]
) -> dict[str, Any]:
    return gpu_calls.placed(lambda moved: _call(module, moved, listener()), request, device)


def _call(module: Any, request: dict[str, Any], listener: marks.Listener) -> dict[str, Any]:
    method = request.get("method", "forward")
    try:
        inputs = values.decode(request.get("inputs", []))
    except Exception as error:
        return {"error": message(error), "unbuilt": True}
    try:
        with marks.heard_by(listener):
            callee = module if method == "forward" else getattr(module, method)
            output = gpu_calls.synchronised(callee)(*inputs)
    except Exception as error:
        return {"error": message(error), "steps": listener.steps}
    leaves = list(_leaves(output))
    return {
        "blank": bool(leaves) and not any(map(_says_something, leaves)),
        "elements": sum(leaf.numel() for leaf in leaves if isinstance(leaf, torch.Tensor)),
        "entered": sorted(listener.numbers),
        "steps": listener.steps,
    }
