"""Making one operator call alone, on operands that another torch saved. Reports what happened, and judges nothing."""

from __future__ import annotations

import base64
import io
import os
import runpy
import zipfile
from functools import lru_cache
from typing import IO, Any

import torch

from . import build, bulk, gpu, replay, stage, tap, values

_WIDER = {"float16": "float64", "bfloat16": "float64", "float32": "float64", "complex64": "complex128"}
# Some kernels write to an operand without counting it, as batch norm does to its statistics. Those are small.
_WATCHED_BYTES = 1 << 16
NUDGE = 2.0**-40


@lru_cache(maxsize=256)
def _module(records: tuple[tuple[str, str], ...], wide: bool) -> Any:
    """A call whose arguments are all literals is folded once, so each width needs a module of its own."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, text in records:
            zipped.writestr(name, base64.b64decode(text))
    archive.seek(0)
    return build.load(archive)


def _nudged(memory: Any, seed: int) -> Any:
    """With each element moved by up to NUDGE of itself, alike in every release."""
    steps = (torch.arange(memory.numel()) + 1021 * seed) % 65521
    shares = (steps * steps * 7919 % 1021).double() / 510 - 1
    return memory * (1 + NUDGE * shares)


def _state(memory: Any) -> Any:
    is_watched = memory.device.type == "cpu" and 0 < memory.numel() * memory.element_size() <= _WATCHED_BYTES
    return bytes(values.memory_of(memory)) if is_watched else memory._version


class _Operands:
    """Builds operands from the host's `View`s, which share memory where the saved tensors did."""

    def __init__(self, file: IO[bytes], wide: bool, nudge: int) -> None:
        self._file, self._wide, self._nudge = file, wide, nudge
        self._memories: dict[int, Any] = {}
        self._used: list[Any] = []

    def build(self, spec: Any) -> tuple[Any, list[Any]]:
        """The operand, and the memories that it lies in."""
        self._used = []
        return self._value(spec), self._used

    def _value(self, spec: Any) -> Any:
        kind = spec["type"] if isinstance(spec, dict) else None
        if kind == "view":
            return self._view(spec)
        if kind == "list":
            return [self._value(item) for item in spec["items"]]
        if kind == "tuple":
            return tuple(self._value(item) for item in spec["items"])
        if kind == "dict":
            return {self._value(key): self._value(item) for key, item in spec["items"]}
        if kind == "object":
            return self._object(spec["name"], [self._value(part) for part in spec["parts"]])
        return values.decode(spec)

    def _object(self, name: str, parts: list[Any]) -> Any:
        if name == "sparse":
            return torch.sparse_coo_tensor(*parts)
        packed = torch._C.ScriptObject.__new__(torch._C.ScriptObject)
        packed.__setstate__((parts[0], name))
        return packed

    def _view(self, spec: dict[str, Any]) -> Any:
        number = spec["memory_number"]
        if number not in self._memories:
            self._memories[number] = self._memory(spec["memory"])
        self._used.append(self._memories[number])
        tensor = self._memories[number].as_strided(spec["shape"], spec["strides"], spec["offset"])
        if spec["dtype"].startswith("q"):
            return values._quantized(tensor, spec)
        for flag in spec.get("flags", []):
            tensor = tensor.conj() if flag == "conj" else tensor._neg_view()
        return tensor.requires_grad_() if spec.get("requires_grad") else tensor

    def _memory(self, spec: dict[str, Any]) -> Any:
        memory = torch.empty(spec["shape"], dtype=getattr(torch, spec["dtype"]))
        if memory.numel():
            self._file.seek(spec["stored_at"][0])
            self._file.readinto(values.memory_of(memory))  # type: ignore[attr-defined]
        if self._wide and spec["dtype"] in _WIDER:
            memory = memory.to(getattr(torch, _WIDER[spec["dtype"]]))
            if self._nudge:
                memory = _nudged(memory, self._nudge)
        return memory.to(values._device(spec.get("device", "cpu")))


class _Results(bulk.InFile):
    """A call's results are seldom alike, so none is worth hashing."""

    def put(self, memory: Any) -> dict[str, Any]:
        with open(self._path, "ab") as file:
            return {"stored_at": [file.seek(0, os.SEEK_END), file.write(memory)]}


def _tensors(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in _tensors(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def _is_view(output: Any, memories: list[Any]) -> bool:
    for tensor in _tensors(output):
        if tensor.layout != torch.strided or not tensor.numel():
            continue
        for memory in memories:
            if 0 <= tensor.data_ptr() - memory.data_ptr() < memory.numel() * memory.element_size():
                return True
    return False


def _gradients(output: Any, operands: list[Any]) -> dict[int, Any]:
    """By operand. A repro weighs the results in the same way."""
    results = [tensor for tensor in _tensors(output) if tensor.requires_grad]
    sources = {at: tensor for at, tensor in enumerate(operands) if getattr(tensor, "requires_grad", False)}
    if not results or not sources:
        return {}
    weights = [(torch.arange(r.numel()) % 7 * 2 - 5).reshape(r.shape).to(r.device, r.dtype) for r in results]
    gradients = torch.autograd.grad(results, list(sources.values()), weights, allow_unused=True)
    dense = {}
    for (at, source), gradient in zip(sources.items(), gradients):
        gradient = torch.zeros_like(source) if gradient is None else gradient
        dense[at] = gradient.to_dense() if gradient.is_sparse else gradient.contiguous()
    return dense


def _call(module: Any, built: list[tuple[Any, list[Any]]], watched: list[int], gradients: bool) -> dict[str, Any]:
    operands = [operand for operand, _ in built]
    before = [list(map(_state, memories)) for _, memories in built]
    build.seed(0)
    generator = gpu.generator_state()
    output = module.forward(*operands)
    gpu.synchronise()
    if isinstance(output, torch._C.ScriptObject):
        return {"packs": True}
    answer = {
        "output": values.encode(output),
        "drew": not torch.equal(generator, gpu.generator_state()),
        "is_view": _is_view(output, [memory for _, memories in built for memory in memories]),
        "mutated": {
            at: values.encode(operand)
            for at, (operand, memories) in enumerate(built)
            if at in watched or list(map(_state, memories)) != before[at]
        },
    }
    if gradients:
        try:
            answer["gradients"] = {at: values.encode(tensor) for at, tensor in _gradients(output, operands).items()}
        except RuntimeError as error:
            answer["gradient_error"] = replay.message(error)
    return answer


def call(
    records: dict[str, str],
    operands: list[Any],
    source: str,
    target: str,
    most_bytes: int,
    grad: bool,
    gradients: bool,
    engine: str | None,
    wide: bool,
    nudge: int,
    watched: list[int],
) -> dict[str, Any]:
    """`records` are those of an archive that makes the call. Elements are read from `source` and left in `target`.

    The operands at the positions `watched` are reported as mutated even if they are not.
    """
    tap.stop_optimising()
    build.reset()
    torch.set_grad_enabled(grad)
    if wide:
        torch.set_default_dtype(torch.float64)
    stage.enter("run")
    with build.engine(engine), open(source, "rb", buffering=0) as saved, bulk.routed(_Results(target, most_bytes)):
        try:
            module = _module(tuple(records.items()), wide)
        except Exception as error:
            return {"error": replay.message(error), "loads": False}
        try:
            builder = _Operands(saved, wide, nudge)
            return _call(module, [builder.build(spec) for spec in operands], watched, gradients)
        except OSError:
            raise
        except Exception as error:
            return {"error": replay.message(error)}


def passes(script: str) -> bool:
    """Whether a repro would exit 0."""
    try:
        runpy.run_path(script)
    except (SystemExit, Exception):
        return False
    return True


def resave(path: str, target: str, device: str | None) -> bool:
    """Whether this torch could."""
    try:
        build.load(path, device).save(target)
    except RuntimeError:
        return False
    return True
