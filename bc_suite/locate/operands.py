"""A call's operands, read as data from the file that a tapped archive saved them in."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite, prod
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bc_suite.archive.objects import TYPE_TAG, Global, Instance, Pairs, PickledCall, StoredTensor
from bc_suite.golden.values import (
    NUMPY_DTYPES,
    Channels,
    Complex,
    Device,
    Dict,
    Float,
    List,
    Object,
    Tensor,
    Tuple,
    Value,
    map_tensors,
    tensors_in,
)
from bc_suite.locate import saved_file

SPARSE = "sparse"
_SPARSE_COO = 1
_MEMORY_DTYPES = {name: name for name in (*NUMPY_DTYPES, "bfloat16")}
_MEMORY_DTYPES |= {"qint8": "int8", "quint8": "uint8", "qint32": "int32"}
_LIST_TYPES = {
    "build_intlist": "List[int]",
    "build_doublelist": "List[float]",
    "build_boollist": "List[bool]",
    "build_tensorlist": "List[Tensor]",
}


class View(Tensor, tag="view", kw_only=True):
    """A tensor as it lay in memory. Views with one `memory_number` share their `memory`, which is flat.

    `flags` are "conj" and "neg". The memory of a bfloat16 tensor holds its bits.
    """

    memory: Tensor
    memory_number: int
    offset: int
    flags: tuple[str, ...] = ()


class UnreadableOperand(Exception):
    """One that can't be built again. The message says what it is."""


class ScriptedOperand(Exception):
    """An instance of one of the archive's own classes or enums. No kernel takes one, so its call computes nothing."""


@dataclass(frozen=True)
class Operands:
    """Their values and their TorchScript types. Each memory is `stored_at` a place in `file`."""

    values: list[Value]
    types: list[str]
    file: Path

    @property
    def views(self) -> list[View]:
        return [tensor for tensor in tensors_in(*self.values) if isinstance(tensor, View)]

    def with_memories(self, change: Callable[[Tensor], Tensor]) -> list[Value]:
        """The values, with each memory changed once."""
        memories = {view.memory_number: view.memory for view in self.views}
        changed = {number: change(memory) for number, memory in memories.items()}

        def on_new_memory(tensor: Tensor) -> Tensor:
            if isinstance(tensor, View):
                return replace(tensor, memory=changed[tensor.memory_number])
            return tensor

        return [map_tensors(value, on_new_memory) for value in self.values]


def stored_elements(file: Path, tensor: Tensor) -> NDArray[Any]:
    start, _ = tensor.stored_at or (0, 0)
    if tensor.dtype == "bfloat16":
        bits = np.fromfile(file, np.uint16, prod(tensor.shape), offset=start)
        return (bits.astype(np.uint32) << 16).view(np.float32)
    return np.fromfile(file, tensor.carrier, prod(tensor.shape), offset=start)


def _number(number: float) -> Any:
    return number if isfinite(number) else repr(number)


class _Converter:
    """Turns a pickle's inert objects into values. Of each storage it keeps the part that its tensors cover."""

    def __init__(self, path: Path, starts: dict[str, int], tensors: list[StoredTensor]) -> None:
        self._path, self._starts = path, starts
        self._sharing: dict[str, list[StoredTensor]] = defaultdict(list)
        for tensor in tensors:
            self._sharing[tensor.storage.record].append(tensor)

    def value(self, saved: object) -> Value:
        match saved:
            case StoredTensor():
                return self._view(saved)
            case float() if not isfinite(saved):
                return Float(_number(saved))
            case None | bool() | int() | float():
                return saved
            case str() if saved.isprintable() or saved.isascii():
                return saved
            case list():
                return List([self.value(item) for item in saved])
            case tuple():
                return Tuple([self.value(item) for item in saved])
            case Pairs(items):
                return Dict([(self.value(key), self.value(item)) for key, item in items])
            case PickledCall(Global("torch.jit._pickle"), (container, *_)):
                return self.value(container)
            case PickledCall(Global("torch", "device"), (str(name),)):
                return Device(name)
            case PickledCall(Global("builtins", "complex"), (float(real), float(imaginary))):
                return Complex(_number(real), _number(imaginary))
            case PickledCall(Global(_, "_rebuild_sparse_tensor"), (layout, shape, _, indices, values, *_)):
                if layout == _SPARSE_COO:
                    return Object(SPARSE, [self.value(indices), self.value(values), self.value(shape)])
                raise UnreadableOperand("a compressed sparse tensor")
            case Instance(kind, state) if kind.module.startswith("__torch__.torch.classes."):
                return Object(str(kind), [self.value(state)])
            case Instance(kind) | PickledCall(kind) if kind.is_scripted:
                raise ScriptedOperand
        raise UnreadableOperand("a value of an unknown kind")

    def _view(self, tensor: StoredTensor) -> View:
        storage = tensor.storage
        if storage.dtype.name not in _MEMORY_DTYPES or storage.record not in self._starts:
            raise UnreadableOperand(f"a {storage.dtype.name} tensor on {storage.device}")
        sharing = [other for other in self._sharing[storage.record] if other.extent]
        first = min((other.offset for other in sharing), default=0)
        length = max((other.extent for other in sharing), default=0) - first
        stored_at = (self._starts[storage.record] + first * storage.dtype.size, length * storage.dtype.size)
        view = View(
            storage.dtype.name,
            list(tensor.shape),
            list(tensor.strides),
            device=storage.device,
            requires_grad=tensor.requires_grad,
            memory=Tensor(_MEMORY_DTYPES[storage.dtype.name], [length], device=storage.device, stored_at=stored_at),
            memory_number=list(self._sharing).index(storage.record),
            offset=tensor.offset - first if tensor.extent else 0,
            flags=tensor.flags,
        )
        match tensor.quantizer:
            case (_, float(scale), int(zero_point)):
                view.quantization = (scale, zero_point)
            case (_, scales, zero_points, int(axis)):
                view.channels = Channels(axis, self._numbers(scales), self._numbers(zero_points))
        return view

    def _numbers(self, saved: object) -> list[Any]:
        """torch has saved a tensor's scales both as a list and as a tensor."""
        match self.value(saved):
            case View(memory=memory):
                return list(stored_elements(self._path, memory).tolist())
            case List(items):
                return items
        raise UnreadableOperand("a tensor that is quantized in an unknown way")


def _type(saved: object) -> str:
    match saved:
        case None:
            return "Optional[Tensor]"
        case bool() | int() | float() | str():
            return type(saved).__name__
        case tuple():
            return f"Tuple[{', '.join(map(_type, saved))}]"
        case PickledCall(function, (_, str(tag))) if function == TYPE_TAG:
            return tag
        case PickledCall(Global(_, builder)) if builder in _LIST_TYPES:
            return _LIST_TYPES[builder]
        case PickledCall(Global("torch", "device")):
            return "Device"
        case PickledCall(Global("builtins", "complex")):
            return "complex"
        case Instance(kind):
            return str(kind)
        # Before 1.5, other lists and dicts were saved without their types.
        case list():
            return f"List[{_common_type(saved)}]"
        case Pairs([(key, _), *_] as items):
            return f"Dict[{_type(key)}, {_common_type([item for _, item in items])}]"
    return "Tensor"


def _common_type(items: list[object]) -> str:
    present = [item for item in items if item is not None]
    held = _type(present[0]) if present else "Tensor"
    return held if len(present) == len(items) else f"Optional[{held}]"


def read(path: Path) -> Operands:
    """Raises UnreadableOperand, and ScriptedOperand."""
    saved = saved_file.read(path)
    # The first item is only there so that the tuple is never empty.
    items = saved.value[1:] if isinstance(saved.value, tuple) else ()
    converter = _Converter(path, saved.starts, saved.tensors)
    return Operands([converter.value(item) for item in items], [_type(item) for item in items], path)
