"""Differentiating a call's outputs, under a cotangent that is the same in every release."""

from __future__ import annotations

import random
from functools import lru_cache
from typing import Any, Iterator

import torch

from . import values

# A prime, so that the pattern lines up with no usual extent.
_PERIOD = 1021
_KEPT_PERIODS = 256
# torch 2's `autograd.grad` checks the cotangents' shapes with SymPy, whose import costs each worker a second.
# The engine behind it is private, and so is called only in the releases that are known to have it.
_CALLS_THE_ENGINE = str(torch.__version__).startswith(tuple(f"2.{minor}." for minor in range(17)))


@lru_cache(maxsize=64)
def _pattern(seed: int) -> Any:
    """Weights of both signs and none near zero, which every float type holds exactly. torch's generator is not used."""
    draw = random.Random(seed).random
    weights = [(32 + int(draw() * 96)) / (64 if draw() < 0.5 else -64) for _ in range(_PERIOD)]
    return torch.tensor(weights, dtype=torch.float64)


@lru_cache(maxsize=1024)
def _few_weights(shape: Any, count: int, seed: int) -> Any:
    """Views of the pattern, so keeping them costs no memory."""
    return _pattern(seed)[:count].reshape(shape)


@lru_cache(maxsize=8)
def _kept_periods(seed: int) -> Any:
    return _pattern(seed).repeat(_KEPT_PERIODS)


def _weights(like: Any, seed: int) -> Any:
    count = like.numel()
    if count <= _PERIOD:
        return _few_weights(like.shape, count, seed)
    periods = count // _PERIOD + 1
    repeated = _kept_periods(seed) if periods <= _KEPT_PERIODS else _pattern(seed).repeat(periods)
    return repeated[:count].reshape(like.shape)


def _cotangent(output: Any, seed: int) -> Any:
    weights = _weights(output, 2 * seed)
    if "complex" in str(output.dtype):
        weights = weights + 1j * _weights(output, 2 * seed + 1)
    # A copy, since a backward may write to what it is given.
    return weights.to(output.device, output.dtype, copy=True)


def _tensors(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Those in a value that require grad, with their paths."""
    if isinstance(value, torch.Tensor):
        if value.requires_grad:
            yield name, value
    elif isinstance(value, dict):
        for key in sorted(value, key=repr):  # Releases order a dict in different ways.
            yield from _tensors(f"{name}[{key!r}]", value[key])
    elif isinstance(value, (list, tuple)):
        for index, item in enumerate(value):
            yield from _tensors(f"{name}[{index}]", item)


def of(output: Any, inputs: list[Any], module: Any, seed: int) -> dict[str, Any]:
    """The gradient for each input and parameter that requires one; None where the output does not depend on it."""
    outputs = [tensor for _, tensor in _tensors("", output)]
    if not outputs:
        return {}
    sources = [pair for index, value in enumerate(inputs) for pair in _tensors(f"input {index}", value)]
    for name, parameter in module.named_parameters():
        sources += _tensors(f"parameter {name}", parameter)
    if not sources:
        return {}
    outputs = [tensor if tensor.layout == torch.strided else tensor.to_dense() for tensor in outputs]
    cotangents = [_cotangent(tensor, seed + index) for index, tensor in enumerate(outputs)]
    gradients = _backward(tuple(outputs), tuple(tensor for _, tensor in sources), tuple(cotangents))
    return {name: values.encode(_plain(gradient)) for (name, _), gradient in zip(sources, gradients)}


def _backward(outputs: tuple[Any, ...], sources: tuple[Any, ...], cotangents: tuple[Any, ...]) -> Any:
    """The graph is kept: a module that has state may lead back through it in its next call."""
    if _CALLS_THE_ENGINE:
        engine = torch.autograd.Variable._execution_engine
        return engine.run_backward(outputs, cotangents, True, False, sources, True, accumulate_grad=False)
    return torch.autograd.grad(outputs, sources, cotangents, retain_graph=True, allow_unused=True)


def _plain(gradient: Any) -> Any:
    """Only its values count, not how it is laid out."""
    if gradient is None:
        return None
    if gradient.layout != torch.strided:
        gradient = gradient.to_dense()
    return (gradient.detach() if gradient.requires_grad else gradient).contiguous()
