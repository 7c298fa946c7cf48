"""Runs the calls that torch's OpInfo database lists as errors, and spells each that a script can make too."""

from __future__ import annotations

import contextlib
import json
import random
import re
import string
import sys
import types
import unittest
from collections import Counter
from typing import Any, Iterator

import torch
from bc_worker import after_loading, replay, values
from torch.utils._python_dispatch import TorchDispatchMode

_CALLS_PER_CHECK = 2
_MOST_GIVEN = 32
_MOST_MADE = 1 << 20


class _Listener(TorchDispatchMode):  # type: ignore[misc]
    """Notes the operator call that raises. In inference mode it hears composite operators whole."""

    refused: tuple[Any, Any, Any] | None = None

    def __torch_dispatch__(self, operator: Any, classes: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.refused = operator, args, kwargs or {}
        result = operator(*args, **(kwargs or {}))
        self.refused = None
        return result


class _Speller:
    """Each storage is one parameter, and each tensor a view of it, since many errors are about overlapping memory."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self.inputs: dict[str, Any] = {}
        self.lines: list[str] = []
        self._storages: dict[int, str] = {}
        self._tensors: dict[int, str] = {}

    def _storage(self, tensor: Any, is_whole: bool) -> str:
        """The name of what holds its elements: shaped like the tensor, if that `is_whole` of it."""
        storage = tensor.untyped_storage()
        if storage._cdata in self._storages:
            return self._storages[storage._cdata]
        name = self._storages[storage._cdata] = f"{self._prefix}{string.ascii_lowercase[len(self._storages)]}"
        elements = tensor if is_whole else tensor.new_empty(0).set_(storage)
        if elements.numel() > _MOST_MADE:
            raise ValueError("too large")
        if elements.numel() > _MOST_GIVEN:
            self.lines.append(f"{name} = torch.ones({list(elements.shape)}, dtype={tensor.dtype})")
        else:
            self.inputs[name] = values.encode(_rounded(elements))
        return name

    def _tensor(self, tensor: Any) -> str:
        if tensor.layout != torch.strided or tensor.device.type != "cpu":
            raise ValueError("no plain tensor")
        if id(tensor) not in self._tensors:
            is_whole = tensor.is_contiguous() and tensor.nbytes == tensor.untyped_storage().nbytes()
            is_first = tensor.untyped_storage()._cdata not in self._storages
            name = self._storage(tensor, is_whole)
            if not (is_whole and is_first):
                name += f".as_strided({list(tensor.shape)}, {list(tensor.stride())}, {tensor.storage_offset()})"
            self._tensors[id(tensor)] = name
        return self._tensors[id(tensor)]

    def spelled(self, value: Any) -> str:
        if isinstance(value, torch.Tensor):
            return self._tensor(value)
        if isinstance(value, (list, tuple)):
            return f"[{', '.join(map(self.spelled, value))}]"
        if isinstance(value, torch.device):
            return f'torch.device("{value}")'
        if isinstance(value, float):
            return re.sub(r"-?inf|nan", r'float("\g<0>")', repr(value))
        return json.dumps(value) if isinstance(value, str) else str(value)


def _rounded(elements: Any) -> Any:
    """That keeps a golden short, and hides how this machine drew a sample."""
    if elements.is_complex():
        return _rounded(elements.real).to(elements.dtype)
    return (elements.double() * 4).round().div(4).to(elements.dtype) if elements.is_floating_point() else elements


def _check_of(error: str) -> str:
    """What tells the check that raised it from others, whatever the operands."""
    last = error.rpartition("Error: ")[2].splitlines()[0]
    return re.sub(r"[\d\[\](), ]+", " ", last)


def _refused_calls(info: Any) -> Iterator[tuple[Any, Any, Any, str]]:
    torch.manual_seed(0)
    random.seed(0)
    listed = []
    with contextlib.suppress(Exception):
        listed += info.error_inputs("cpu")
    for entry in listed:
        sample, listener = entry.sample_input, _Listener()
        try:
            with torch.inference_mode(), listener:
                info.op(sample.input, *sample.args, **sample.kwargs)
        except Exception as error:
            # One that Python's own checks refuse never reaches an operator.
            if listener.refused:
                yield (*listener.refused, replay.message(error))


def _function(name: str, operator: str, args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    """One that makes the call, and the values of its parameters."""
    speller = _Speller(name)
    arguments = [*map(speller.spelled, args), *(f"{key}={speller.spelled(value)}" for key, value in kwargs.items())]
    lines = [*speller.lines, f"return torch.ops.aten.{operator}({', '.join(arguments)})"]
    body = "".join(f"    {line}\n" for line in lines)
    text = f"def {name}_raises({', '.join(speller.inputs)}):\n{body}"
    return {"operator": operator, "function": text, "inputs": speller.inputs}


def _error_in_script(name: str, call: dict[str, Any]) -> str:
    unit = after_loading.jit_function("CompilationUnit", "_script")(call["function"])
    outcome = replay.call(getattr(unit, f"{name}_raises"), {"inputs": list(call["inputs"].values())})
    return str(outcome.get("error", "none"))


def capture() -> list[dict[str, Any]]:
    """A few calls for each check of each overload."""
    # The database imports this test library only for a base class, and no release's wheel depends on it.
    sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase)  # type: ignore[assignment]
    from torch.testing._internal.common_methods_invocations import op_db

    # Now `empty` gives NaN, or the greatest integer, in place of whatever the memory held.
    torch.use_deterministic_algorithms(True, warn_only=True)
    refused = [call for info in op_db if info.error_inputs_func for call in _refused_calls(info)]
    torch.use_deterministic_algorithms(False)
    calls = []
    by_check: Counter[tuple[str, str]] = Counter()
    by_operator: Counter[str] = Counter()
    for overload, args, kwargs, error in refused:
        check = str(overload), _check_of(error)
        operator = overload._schema.name.partition("::")[2]
        if by_check[check] == _CALLS_PER_CHECK:
            continue
        name = f"{operator.strip('_')}_{by_operator[operator.strip('_')] + 1}"
        try:
            call = _function(name, operator, args, kwargs)
            scripted_error = _error_in_script(name, call)
        except (ValueError, RuntimeError):
            continue  # A script has no way to spell it.
        if _check_of(scripted_error) == _check_of(error):
            calls.append(call)
            by_check[check] += 1
            by_operator[operator.strip("_")] += 1
    return calls
