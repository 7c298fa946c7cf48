"""Making a call in a worker that has a GPU: its inputs go there, but for those that torch wants on the CPU."""

from __future__ import annotations

import re
from typing import Any, Callable, Dict, Iterator

from . import gpu

_WRONG_DEVICE = re.compile(r"same device|\bCPU\b.*\bcuda|\bcuda\b.*\bCPU|\bon (the )?CPU", re.IGNORECASE)
Attempt = Callable[[Dict[str, Any]], Dict[str, Any]]


class Spoiled(Exception):
    """The call of `request` has left the GPU unusable in this process."""

    def __init__(self, request: dict[str, Any], error: str) -> None:
        super().__init__(error)
        self._request = request

    def among(self, examples: list[dict[str, Any]]) -> dict[str, Any]:
        """Which of their calls it was, and its error."""
        for number, example in enumerate(examples):
            for step, request in enumerate(example["calls"]):
                if request is self._request:
                    return {"example": number, "call": step, "error": str(self)}
        raise self


def synchronised(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel's error is then raised by the call that launched it, and a `non_blocking` copy has arrived."""

    def call(*inputs: Any) -> Any:
        output = function(*inputs)
        gpu.synchronise()
        return output

    return call


def placed(attempt: Attempt, request: dict[str, Any], device: str | None) -> dict[str, Any]:
    """What `attempt` gives for the request, with `on_cpu`: the positions of the inputs that stayed on the CPU.

    Unless the request has those positions, they are found by trial, and left in it for the next round.
    """
    inputs = request.get("inputs", [])
    if device is None or device == "cpu":
        return attempt({**request, "inputs": _on("cpu", inputs)})
    choices = [request["on_cpu"]] if "on_cpu" in request else _choices(inputs)
    refusals = []
    for on_cpu in choices:
        moved = [_on("cpu" if position in on_cpu else device, spec) for position, spec in enumerate(inputs)]
        outcome = {**attempt({**request, "inputs": moved}), "on_cpu": on_cpu}
        if not _is_about_devices(outcome.get("error", "")):
            request["on_cpu"] = on_cpu
            return outcome
        refusals.append(outcome)
    return refusals[0]


def _is_about_devices(error: str) -> bool:
    return "Could not run" not in error and bool(_WRONG_DEVICE.search(gpu.reason(error)))


def _choices(inputs: list[Any]) -> Iterator[list[int]]:
    """None, and then ever more. Only scalars, lengths and indices are tried, unless the model is partly on the CPU."""
    tensors = [position for position, spec in enumerate(inputs) if _tensors(spec)]
    scalars = [position for position in tensors if not any(tensor["shape"] for tensor in _tensors(inputs[position]))]
    integers = [position for position in tensors if all("int" in each["dtype"] for each in _tensors(inputs[position]))]
    small = sorted({*scalars, *integers})
    choices = [*([position] for position in small), scalars, integers, small]
    # With every input on the CPU, a model that was moved to the GPU might never use it.
    choices = [choice for choice in choices if choice != tensors]
    if gpu.state.keeps_saved_devices:
        choices.append(tensors)
    return map(list, dict.fromkeys([(), *map(tuple, choices)]))


def _tensors(spec: Any) -> list[dict[str, Any]]:
    if isinstance(spec, list):
        return [tensor for item in spec for tensor in _tensors(item)]
    if not isinstance(spec, dict):
        return []
    return [spec] if spec["type"] == "tensor" else _tensors(spec.get("items"))


def _on(device: str, spec: Any) -> Any:
    """The spec, with each tensor that has storage on that device."""
    if isinstance(spec, list):
        return [_on(device, item) for item in spec]
    if not isinstance(spec, dict) or spec.get("device") == "meta":
        return spec
    if "items" in spec:
        return {**spec, "items": _on(device, spec["items"])}
    return {**spec, "device": device} if spec["type"] == "tensor" else spec
