"""Runs torch's OpInfo samples, and notes for each operator the narrow faults that one of its calls would show."""

from __future__ import annotations

import contextlib
import itertools
import sys
import types
import unittest
from collections import defaultdict
from typing import Any, Iterator

import torch
from torch.utils._python_dispatch import TorchDispatchMode

_DTYPES = (
    "float32", "float64", "float16", "bfloat16", "complex64", "complex128", "bool", "uint8", "int8", "int16", "int32",
    "int64",
)  # fmt: skip
_SAMPLES, _SAMPLES_IN_FLOAT32 = 5, 30


def _tensors(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in _tensors(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def _is_plain(tensor: Any) -> bool:
    return bool(tensor.layout == torch.strided and not tensor.is_nested and tensor.device.type == "cpu")


def _faults(operator: Any, given: dict[str, Any], before: Any, result: Any) -> Iterator[str]:
    """`before` is the first operand as it was. Any tensor of several elements could be longer, or have gaps."""
    operands = _tensors(list(given.values()))
    if any(not operand.numel() for operand in operands):
        yield "size:empty"
    if not result.numel():
        return
    yield f"dtype:{str(before.dtype).rpartition('.')[2]}"
    yield from ("mode:no_grad", "mode:threads")
    for argument in operator._schema.arguments:
        if str(argument.type) == "bool":
            yield f"mode:{argument.name}={given.get(argument.name, argument.default_value)}"
    if before.numel() > 1:
        yield from ("size:tail", "size:1000", "size:32768")
    for position, operand in enumerate(operands[:3]):
        if operand.numel() > 1:
            yield f"layout:{position}"
    if before.dim() == 4:
        yield "layout:channels-last"
    if (before.dtype, before.shape) == (result.dtype, result.shape) and not before.allclose(result, equal_nan=True):
        yield "identity:"
    if "(a" not in str(operator._schema).partition("->")[2] or operator._schema.is_mutable:
        yield from (f"constant:{value}" for value in (0, 1) if (result != value).any())


class _Listener(TorchDispatchMode):  # type: ignore[misc]
    """In inference mode it hears composite operators whole."""

    def __init__(self) -> None:
        super().__init__()
        self.faults: dict[str, set[str]] = defaultdict(set)

    def __torch_dispatch__(self, operator: Any, classes: Any, args: Any = (), kwargs: Any = None) -> Any:
        given = {**dict(zip((argument.name for argument in operator._schema.arguments), args)), **(kwargs or {})}
        operands = _tensors(list(given.values()))
        before = operands[0].clone() if operands and all(map(_is_plain, operands)) else None
        returned = operator(*args, **(kwargs or {}))
        results = _tensors(returned)
        if before is not None and results and _is_plain(results[0]):
            self.faults[operator._schema.name].update(_faults(operator, given, before, results[0]))
        return returned


def _run(listener: _Listener, info: Any, dtype: Any) -> None:
    most = _SAMPLES_IN_FLOAT32 if dtype == torch.float32 else _SAMPLES
    for sample in itertools.islice(info.sample_inputs("cpu", dtype), most):
        for function in filter(None, (info.op, info.inplace_variant)):
            # A sample that needs a GPU, or that can't be made in place, has nothing to tell.
            with contextlib.suppress(Exception), torch.inference_mode(), listener:
                function(sample.input, *sample.args, **sample.kwargs)


def census() -> dict[str, list[str]]:
    # The database imports this test library only for a base class, and no release's wheel depends on it.
    sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase)  # type: ignore[assignment]
    from torch.testing._internal.common_methods_invocations import op_db

    listener = _Listener()
    for info in op_db:
        for name in _DTYPES:
            if info.supports_dtype(getattr(torch, name), "cpu"):
                torch.manual_seed(0)
                with contextlib.suppress(Exception):
                    _run(listener, info, getattr(torch, name))
    return {operator: sorted(faults) for operator, faults in sorted(listener.faults.items())}
