"""Running two spellings of one call on many sample inputs, to see whether a changed default matters."""

from __future__ import annotations

import itertools
from typing import Any, Iterator

import torch

from . import build, stage, values

_SHAPES = [(), (5,), (3, 3), (0, 3), (2, 3, 4), (2, 3, 4, 5)]
_EXTREMES = [float("nan"), float("inf"), -float("inf"), 1e30, -1e30, 1e-30, 0.0, 1.0]
# Two choices for each parameter that is no tensor. A list of one zero suits a `dim`, and the other a `size`.
_PLAIN: dict[str, tuple[Any, Any]] = {
    "int": (0, 3),
    "float": (0.5, 2.0),
    "bool": (False, True),
    "List[int]": ([0], [2, 3]),
    "Layout": (0, 0),  # Strided: few kernels take another, and mkldnn's tensors are never filled.
    "Device": (torch.device("cpu"), torch.device("cpu")),
}


def _tensors(with_meta: bool) -> Iterator[Any]:
    for shape in _SHAPES:
        numbers = torch.randn(shape, dtype=torch.float64) * 3
        yield from (numbers, numbers.float(), numbers.long(), numbers.long().abs(), numbers > 0)
    yield torch.tensor(_EXTREMES, dtype=torch.float32)
    yield torch.tensor(_EXTREMES, dtype=torch.float64).reshape(2, 4)
    yield torch.randn(2, 3, 4, 5).permute(0, 3, 1, 2)
    yield torch.eye(3).to_sparse()
    if with_meta:
        yield torch.empty(2, 3, device="meta")


def _inputs(kinds: list[str], tensor: Any, choice: int) -> list[Any]:
    inputs = []
    for index, kind in enumerate(kinds):
        if kind == "Tensor":
            inputs.append(tensor.clone())
        elif kind == "List[Tensor]":
            inputs.append([tensor.clone(), tensor.clone()])
        elif kind == "int":
            inputs.append(_PLAIN[kind][choice] + kinds[:index].count(kind))  # Rising, as a range needs.
        else:
            inputs.append(_PLAIN[kind][choice])
    return inputs


def _outcome(method: Any, inputs: list[Any]) -> Any:
    """The result and the inputs after the call, encoded; None if it raises."""
    build.seed(0)
    try:
        return values.encode([method(*inputs), inputs])
    except Exception:
        return None


def _fill_empty_tensors(on: bool) -> None:
    """Otherwise two calls of `empty` differ by chance."""
    if hasattr(torch._C, "_set_deterministic_fill_uninitialized_memory"):
        torch._C._set_deterministic_algorithms(on, warn_only=on)


def compare(path: str, kinds: list[str], with_meta: bool) -> dict[str, Any]:
    """Calls the methods `old` and `new`. Counts the samples on which `old` works, up to the first that differs."""
    if not set(kinds) <= {"Tensor", "List[Tensor]", *_PLAIN}:
        return {}
    stage.enter("load")
    try:
        module = build.load(path)
    except Exception:
        return {}
    stage.enter("run")
    build.seed(0)
    tensors = list(_tensors(with_meta))
    if not any("Tensor" in kind for kind in kinds):
        tensors = tensors[:1]
    agreed = 0
    _fill_empty_tensors(True)
    try:
        for default_dtype, choice, tensor in itertools.product((torch.float32, torch.float64), (0, 1), tensors):
            torch.set_default_dtype(default_dtype)
            old = _outcome(module.old, _inputs(kinds, tensor, choice))
            if old is None:
                continue
            if _outcome(module.new, _inputs(kinds, tensor, choice)) != old:
                return {"agreed": agreed, "differs_on": values.encode(_inputs(kinds, tensor, choice))}
            agreed += 1
    finally:
        _fill_empty_tensors(False)
        build.reset()
    return {"agreed": agreed}
