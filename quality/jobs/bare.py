"""The benchmark's floor, run by file path: the loads, calls and backward passes of `check`, checking nothing."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import os
import pickle
import sys
import warnings
from functools import partial
from typing import Any

# As in a worker, so that the floor pays for no more than `check` does.
gc.disable()
import torch  # noqa: E402

from bc_suite.worker import after_loading, jobs, values  # noqa: E402


def tensors_in(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) and value.requires_grad else []


def from_numbers(numbers: Any, dtype: Any, requires_grad: bool) -> Any:
    return torch.tensor(numbers, dtype=dtype, requires_grad=requires_grad)


def from_memory(memory: bytes, dtype: Any, shape: Any, strides: Any, requires_grad: bool) -> Any:
    tensor = torch.empty_strided(shape, strides, dtype=dtype, requires_grad=requires_grad)
    ctypes.memmove(tensor.data_ptr(), memory, len(memory) if tensor.numel() else 0)
    return tensor


def from_spec(spec: Any) -> Any:
    """Built once, whatever the rounds."""
    if not isinstance(spec, dict):
        return spec
    if "built" not in spec:
        spec["built"] = values.decode(spec)
    return spec["built"]


BUILDERS: dict[str, Any] = {"numbers": from_numbers, "memory": from_memory, "other": from_spec}


def call(function: Any, specs: list[Any], gradients: bool) -> None:
    inputs = [BUILDERS[spec[0]](*spec[1:]) for spec in specs]
    output = function(*inputs)
    if gradients and tensors_in(inputs):
        outputs = tensors_in(output)
        cotangents = [torch.ones_like(output) for output in outputs]
        torch.autograd.grad(outputs, tensors_in(inputs), cotangents, allow_unused=True)


def run_lite(module: Any, method: str, *inputs: Any) -> Any:
    return module.run_method(method, inputs)


def loaded(path: str, lite: bool) -> Any:
    if lite:
        return torch._C._load_for_lite_interpreter(path, torch.device("cpu"))
    return (getattr(torch.jit, "load", None) or torch.jit._serialization.load)(path)


def play(path: str, lite: bool, rounds: int, gradients: bool, threads: int, plays: list[Any]) -> None:
    """As in `check`, each example gets a load of its own for each grad mode."""
    if threads != torch.get_num_threads():
        torch.set_num_threads(threads)
    for with_grad, actions, calls in plays or [(True, [], [])]:
        module = loaded(path, lite)
        for action in actions:
            module = after_loading.apply(action, module, path, None)
        torch.set_grad_enabled(with_grad)
        for method, specs in calls * rounds:
            with contextlib.suppress(Exception):
                function = partial(run_lite, module, method) if lite else getattr(module, method)
                call(function, specs, gradients and with_grad)


warnings.simplefilter("ignore")
with open(sys.argv[1], "rb") as plan:
    loads = pickle.load(plan)
done = []
for load in loads:
    for job in load.pop("first"):
        if job not in done:
            jobs.run(**job)
            done.append(job)
    with contextlib.suppress(Exception):
        play(**load)
os._exit(0)
