"""The benchmark's floor, run by file path: the loads, calls and backward passes of `check`, checking nothing."""

from __future__ import annotations

import contextlib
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


def tensors_in(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) and value.requires_grad else []


def built(spec: tuple[Any, ...]) -> Any:
    return spec[0] if len(spec) == 1 else torch.tensor(spec[0], dtype=spec[1], requires_grad=spec[2])


def call(function: Any, specs: list[Any], gradients: bool) -> None:
    inputs = [built(spec) for spec in specs]
    output = function(*inputs)
    if gradients and tensors_in(inputs):
        outputs = tensors_in(output)
        cotangents = [torch.ones_like(output) for output in outputs]
        torch.autograd.grad(outputs, tensors_in(inputs), cotangents, allow_unused=True)


def run_lite(module: Any, method: str, *inputs: Any) -> Any:
    return module.run_method(method, inputs)


def play(path: str, lite: bool, rounds: int, gradients: bool, calls: list[Any]) -> None:
    if lite:
        module = torch._C._load_for_lite_interpreter(path, torch.device("cpu"))
    else:
        module = (getattr(torch.jit, "load", None) or torch.jit._serialization.load)(path)
    for method, specs in calls * rounds:
        with contextlib.suppress(Exception):
            call(partial(run_lite, module, method) if lite else getattr(module, method), specs, gradients)


warnings.simplefilter("ignore")
torch.set_num_threads(1)
with open(sys.argv[1], "rb") as plan:
    loads = pickle.load(plan)
for load in loads:
    with contextlib.suppress(Exception):
        play(**load)
os._exit(0)
