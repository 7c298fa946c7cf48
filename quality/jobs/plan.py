"""Puts the bare process's work in a form that it can read cheaply."""

from __future__ import annotations

import ctypes
import pickle
from typing import Any

import torch
from bc_worker import values

_LISTED_KEYS = {"type", "dtype", "shape", "values", "requires_grad"}
_loads: list[dict[str, Any]] = []
_memories: dict[bytes, bytes] = {}


def _in_memory(tensor: Any) -> tuple[Any, ...]:
    """Inputs with the same bytes share them, so that the plan holds those once."""
    storage = tensor.untyped_storage()
    memory = ctypes.string_at(storage.data_ptr(), storage.nbytes())
    memory = _memories.setdefault(memory, memory)
    return "memory", memory, tensor.dtype, tuple(tensor.shape), tensor.stride(), tensor.requires_grad


def _input(spec: Any) -> tuple[Any, ...]:
    """A plain tensor becomes numbers or bytes, which cost less to turn into one than its spec does."""
    value = values.decode(spec)
    if not isinstance(value, torch.Tensor):
        return "other", spec
    if set(spec) <= _LISTED_KEYS and 0 not in spec["shape"][:-1]:  # Or a nested list would lose its shape.
        return "numbers", value.tolist(), value.dtype, value.requires_grad
    if value.layout == torch.strided and value.is_cpu and not value.is_quantized:
        return _in_memory(value)
    return "other", spec


def add(loads: list[dict[str, Any]]) -> None:
    for load in loads:
        plays = []
        for example in load.pop("examples"):
            calls = [
                (call.get("method", "forward"), list(map(_input, call.get("inputs", [])))) for call in example["calls"]
            ]
            modes = example.get("modes", ["grad"])
            for mode in modes[-1:] if load["lite"] else modes:
                plays.append((mode == "grad", example.get("after_loading", []), calls))
        _loads.append({**load, "plays": plays})


def write(path: str) -> None:
    """All that was added since the last time. What needs the stand-in comes last, so that nothing else has it."""
    _loads.sort(key=lambda load: bool(load["first"]))
    with open(path, "wb") as file:
        pickle.dump(_loads, file)
    _loads.clear()
