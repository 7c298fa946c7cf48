"""Puts the bare process's work in a form that it can read cheaply."""

from __future__ import annotations

import pickle
from typing import Any

from bc_worker import values

_PLAIN_KEYS = {"type", "dtype", "shape", "values", "requires_grad"}


def _input(spec: Any) -> tuple[Any, ...]:
    """A plain tensor stays a list of numbers, which costs less to turn into one than a pickled tensor does."""
    value = values.decode(spec)
    is_plain = isinstance(spec, dict) and spec["type"] == "tensor" and set(spec) <= _PLAIN_KEYS
    if is_plain and 0 not in spec["shape"][:-1]:  # Or a nested list would lose its shape.
        return value.tolist(), value.dtype, value.requires_grad
    return (value,)


def write(loads: list[dict[str, Any]], path: str) -> None:
    for load in loads:
        load["calls"] = [
            (call.get("method", "forward"), [_input(spec) for spec in call.get("inputs", [])]) for call in load["calls"]
        ]
    with open(path, "wb") as file:
        pickle.dump(loads, file)
