"""torch values to and from JSON. The host's `golden.values` defines the same shapes as types."""

from __future__ import annotations

import ctypes
import enum
import math
import sys
from typing import Any, NamedTuple

import torch

from . import build, bulk

INLINE_ELEMENTS = 1024
# Types that NumPy has; any other is widened to one that holds it exactly.
_PORTABLE = frozenset((
    "bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float16", "float32", "float64",
    "complex64", "complex128",
))  # fmt: skip
_PLAIN = {getattr(torch, name): name for name in (*_PORTABLE, "bfloat16") if hasattr(torch, name)}
_MOST_COPIED = 1 << 22
_IMMUTABLE = (int, float, complex, str, type(None))
# Slicing this costs a fraction of any call through ctypes.
_ADDRESS_SPACE = memoryview((ctypes.c_char * sys.maxsize).from_address(0)).cast("B")


def _name(constant: object) -> str:
    return str(constant).rpartition(".")[2]


def _number(value: Any) -> Any:
    return value if math.isfinite(value) else repr(value)


def _numbers(values: list[Any]) -> list[Any]:
    return values if math.isfinite(sum(values)) else [_number(value) for value in values]


def _is_plain(value: Any) -> bool:
    """Whether it is a tensor whose dtype, shape, strides and memory say all that there is to say. Most are."""
    return bool(
        type(value) is torch.Tensor
        and value.dtype in _PLAIN
        and value.layout == torch.strided
        and getattr(value, "is_cpu", False)  # It came with 1.13, after the methods below.
        and not (value.is_nested or value.is_neg() or value.is_conj() or value._is_zerotensor())
        and not (build.accelerator() and value.is_pinned())
        and not any(getattr(value, "names", ()))
    )


def memory_of(tensor: Any, strides: Any = None) -> memoryview:
    """The bytes of a tensor on the CPU, not copied. They last only as long as it does.

    One that is not contiguous needs its `strides`, and the gaps between its elements come too.
    """
    count = tensor.numel()
    if count and strides:
        count = 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, strides))
    start = tensor.data_ptr()
    return _ADDRESS_SPACE[start : start + count * tensor.element_size()]


class Plain(NamedTuple):
    """The fingerprint of a plain tensor. It has `strides` only if it is not contiguous."""

    dtype: Any
    shape: Any
    strides: Any
    requires_grad: bool
    memory: bytes


def _strides(tensor: Any) -> Any:
    return None if tensor.is_contiguous() else tensor.stride()


def fingerprint(value: Any) -> Any:
    """Changes when the value does, and costs less than encoding it."""
    if isinstance(value, _IMMUTABLE):
        return repr(value)
    if isinstance(value, list):
        return list(map(fingerprint, value))
    if _is_plain(value):
        strides = _strides(value)
        memory = memory_of(value, strides)
        if len(memory) <= _MOST_COPIED:
            return Plain(value.dtype, value.shape, strides, value.requires_grad, bytes(memory))
    with bulk.routed(bulk.Checksums()):
        return encode(value)


def is_unchanged(value: Any, before: Any) -> bool:
    """Whether its fingerprint is still the one `before`."""
    if not (isinstance(before, Plain) and _is_plain(value)):
        return bool(fingerprint(value) == before)
    dtype, shape, strides, requires_grad, memory = before
    if (value.dtype, value.shape, _strides(value), value.requires_grad) != (dtype, shape, strides, requires_grad):
        return False
    return memory.startswith(memory_of(value, strides))  # As long as each other, and so compared without a copy.


def _elements(tensor: Any, dtype: str) -> dict[str, Any]:
    # A sparse or an expanded tensor can stand for more than any memory holds.
    bulk.route().admit(tensor.numel() * tensor.element_size())
    if tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    if dtype.startswith("q"):
        tensor = tensor.int_repr().long()
    elif dtype not in _PORTABLE:
        tensor = tensor.to(torch.complex64 if "complex" in dtype else torch.float32)
    if hasattr(tensor, "_is_zerotensor") and tensor._is_zerotensor():
        tensor = tensor.clone()  # It has no storage to read.
    for resolve in ("resolve_conj", "resolve_neg"):
        if hasattr(tensor, resolve):
            tensor = getattr(tensor, resolve)()
    tensor = tensor.cpu().contiguous()
    if tensor.numel() > INLINE_ELEMENTS:
        return bulk.route().large(memory_of(tensor))
    return {"values": _spelled(tensor, dtype)}


def _spelled(tensor: Any, dtype: str) -> list[Any]:
    """The elements of a contiguous tensor, as JSON has them."""
    if not tensor.numel():
        return []
    if dtype == "float16":
        tensor = tensor.float()
    values: list[Any] = (tensor if tensor.dim() == 1 else tensor.reshape(-1)).tolist()
    if "complex" in dtype:
        values = [part for value in values for part in (value.real, value.imag)]
    return _numbers(values) if "float" in dtype or "complex" in dtype else values


def _quantization(tensor: Any) -> dict[str, Any]:
    if "tensor" in str(tensor.qscheme()):
        return {"quantization": [_number(float(tensor.q_scale())), int(tensor.q_zero_point())]}
    channels = {
        "axis": tensor.q_per_channel_axis(),
        "scales": [_number(scale) for scale in tensor.q_per_channel_scales().tolist()],
        "zero_points": [_number(zero) for zero in tensor.q_per_channel_zero_points().tolist()],
    }
    return {"channels": channels}


def _is_pinned(tensor: Any) -> bool:
    if tensor.layout == torch.strided:
        return bool(tensor.is_pinned())
    if "sparse" not in _name(tensor.layout):
        return False
    elements = tensor._values() if tensor.is_sparse else tensor.detach().values()
    return bool(elements.is_pinned())


def _small_plain_tensor(tensor: Any) -> dict[str, Any]:
    dtype = _PLAIN[tensor.dtype]
    encoded: dict[str, Any] = {"type": "tensor", "dtype": dtype, "shape": list(tensor.shape)}
    if tensor.requires_grad:
        encoded["requires_grad"] = True
        tensor = tensor.detach()
    if not tensor.is_contiguous():
        encoded["strides"] = list(tensor.stride())
        tensor = tensor.contiguous()
    if dtype == "bfloat16":
        tensor = tensor.float()
    if bulk.route().spells_numbers:
        encoded["values"] = _spelled(tensor, dtype)
    else:
        encoded.update(bulk.route().small(memory_of(tensor)))
    return encoded


def _tensor(tensor: Any, elements: bool) -> dict[str, Any]:
    if getattr(tensor, "is_nested", False):
        return {
            "type": "object",
            "name": "nested tensor",
            "parts": [encode(part, elements) for part in tensor.unbind()],
        }
    if min(tensor.shape, default=0) < 0:  # torch makes one where a size overflows unchecked.
        return {"type": "object", "name": f"tensor of the impossible shape {list(tensor.shape)}"}
    if elements and _is_plain(tensor) and tensor.numel() <= INLINE_ELEMENTS:
        return _small_plain_tensor(tensor)
    dtype, device = _name(tensor.dtype), tensor.device.type
    encoded: dict[str, Any] = {"type": "tensor", "dtype": dtype, "shape": list(tensor.shape)}
    if tensor.layout != torch.strided:
        encoded["layout"] = _name(tensor.layout)
    elif not tensor.is_contiguous():
        encoded["strides"] = list(tensor.stride())
    if device != "cpu":
        encoded["device"] = device
    elif build.accelerator() and _is_pinned(tensor):
        encoded["pinned"] = True
    if tensor.requires_grad:
        encoded["requires_grad"] = True
        tensor = tensor.detach()
    if dtype.startswith("q") and hasattr(tensor, "qscheme"):
        encoded.update(_quantization(tensor))
    if any(getattr(tensor, "names", ())):
        encoded["names"] = list(tensor.names)
        tensor = tensor.rename(None)
    if elements and device != "meta":
        encoded.update(_elements(tensor, dtype))
    return encoded


def encode(value: Any, elements: bool = True) -> Any:
    if isinstance(value, torch.Tensor):
        return _tensor(value, elements)
    if isinstance(value, enum.Enum):
        return {"type": "object", "name": type(value).__name__, "parts": [encode(value.value)]}
    if value is None or isinstance(value, (bool, int)):
        return value
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, float):
        return value if math.isfinite(value) else {"type": "float", "value": repr(value)}
    if isinstance(value, complex):
        return {"type": "complex", "real": _number(value.real), "imag": _number(value.imag)}
    if isinstance(value, (list, tuple)):
        return {
            "type": "list" if isinstance(value, list) else "tuple",
            "items": [encode(item, elements) for item in value],
        }
    if isinstance(value, dict):
        return {"type": "dict", "items": [[encode(key), encode(item, elements)] for key, item in value.items()]}
    if isinstance(value, torch.device):
        return {"type": "device", "name": str(value)}
    fields = sorted(getattr(value, "__dict__", {}).items())
    return {"type": "object", "name": type(value).__name__, "parts": [encode(item, elements) for _, item in fields]}


def _device(name: str) -> Any:
    return torch.device("cpu" if name.startswith("cuda") and build.accelerator() != "cuda" else name)


def _quantized(integers: Any, spec: dict[str, Any]) -> Any:
    if "quantization" in spec:
        scale, zero_point = spec["quantization"]
        return torch._make_per_tensor_quantized_tensor(integers, float(scale), zero_point)
    channels = spec["channels"]
    scales = torch.tensor(channels["scales"], dtype=torch.float64)
    zero_points = torch.tensor(channels["zero_points"])
    return torch._make_per_channel_quantized_tensor(integers, scales, zero_points, channels["axis"])


def _decode_tensor(spec: dict[str, Any]) -> Any:
    dtype, shape = spec["dtype"], spec["shape"]
    if not isinstance(getattr(torch, dtype, None), torch.dtype):
        raise TypeError(f"this torch has no dtype {dtype}")
    carrier = getattr(torch, dtype if dtype in _PORTABLE else "int64" if dtype.startswith("q") else "float32")
    if "values" not in spec:
        tensor = torch.empty(shape, dtype=carrier)
        bulk.route().read(spec, memory_of(tensor))
    else:
        values = [float(value) if isinstance(value, str) else value for value in spec["values"]]
        if "complex" in dtype:
            values = [complex(*pair) for pair in zip(values[::2], values[1::2])]
        tensor = torch.tensor(values, dtype=torch.float32 if dtype == "float16" else carrier)
        if len(shape) != 1:
            tensor = tensor.reshape(shape)
    if dtype.startswith("q"):
        return _quantized(tensor.to(getattr(torch, dtype[1:])), spec)
    if tensor.dtype != getattr(torch, dtype):
        tensor = tensor.to(getattr(torch, dtype))
    if "device" in spec:
        # Before it is laid out, since a copy to another device closes the gaps between elements.
        tensor = tensor.to(_device(spec["device"]))
    if "strides" in spec:
        room = 1 + sum((size - 1) * stride for size, stride in zip(shape, spec["strides"]))
        tensor = tensor.new_zeros(max(room, 0)).as_strided(shape, spec["strides"]).copy_(tensor)
    if "layout" in spec:
        tensor = getattr(tensor, "to_" + spec["layout"].replace("sparse_coo", "sparse").lstrip("_"))()
    return tensor.requires_grad_() if spec.get("requires_grad") else tensor


def decode(spec: Any) -> Any:
    if isinstance(spec, list):
        return [decode(item) for item in spec]
    if not isinstance(spec, dict):
        return spec
    kind = spec["type"]
    if kind == "tensor":
        return _decode_tensor(spec)
    if kind in ("list", "tuple"):
        return (list if kind == "list" else tuple)(decode(spec["items"]))
    if kind == "dict":
        return dict(decode(spec["items"]))
    if kind == "device":
        return _device(spec["name"])
    if kind == "float":
        return float(spec["value"])
    if kind == "complex":
        return complex(float(spec["real"]), float(spec["imag"]))
    raise TypeError("a {} cannot be an input".format(spec["name"]))
