"""The values that go into and come out of a method, as workers send them and goldens store them."""

from collections.abc import Callable
from functools import lru_cache
from itertools import chain
from math import prod
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from bc_suite.golden import drawing
from bc_suite.golden.drawing import Draw

INLINE_ELEMENTS = 1024
# How many numbers each sum of a digest covers.
STRETCH = 2048
NonFinite = Literal["nan", "inf", "-inf"]
Extent = Annotated[int, msgspec.Meta(ge=0)]


@lru_cache
def _carrier(dtype: str) -> np.dtype[Any]:
    if dtype.startswith("q"):
        return np.dtype("int64")
    if dtype in NUMPY_DTYPES:
        return np.dtype(dtype)
    return np.dtype("complex64" if "complex" in dtype else "float32")


class _Tagged(msgspec.Struct, tag_field="type", omit_defaults=True, forbid_unknown_fields=True):
    pass


class Channels(msgspec.Struct, forbid_unknown_fields=True):
    """How a tensor is quantized along one axis."""

    axis: int
    scales: list[float | NonFinite]
    zero_points: list[int | float | NonFinite]


class Digest(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """What is kept of a result's elements: the CRC-32 of their bytes and, for floats, what `compare.digests` sums."""

    crc: int
    scale: Annotated[float, msgspec.Meta(gt=0)] = 1.0
    sums: list[float] = []


class TensorSketch(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """What is kept of a request's large result. `compare.sketches` defines it.

    `peak` is the position of the largest element, and `tops` has each row's top class.
    """

    crc: int
    peak: Extent
    scale: Annotated[float, msgspec.Meta(gt=0)]
    sample: "Tensor"
    sums: "Tensor"
    tops: "Tensor | None" = None

    @property
    def parts(self) -> list["Tensor"]:
        return [part for part in (self.sample, self.sums, self.tops) if part]

    def with_parts(self, change: Callable[["Tensor"], "Tensor"]) -> "TensorSketch":
        tops = self.tops and change(self.tops)
        return TensorSketch(self.crc, self.peak, self.scale, change(self.sample), change(self.sums), tops)


class Tensor(_Tagged, tag="tensor"):
    """Elements are in row-major order: in `values` if few, else in `data`, which a golden keeps at `stored_at`.

    `strides` is given only if the tensor is not contiguous. A sparse tensor's elements are its dense ones, a quantized
    tensor's its integers, and a complex tensor's are real and imaginary parts in turn. A result's `float64` is what the
    same call gave when the model was widened, and `shares` has the positions of the inputs whose memory it lies in.

    A golden keeps only the rule of an input that is `drawn`, and may keep only the `digest` or the `sketch` of
    a result. `rounding` is what float32 does to the small values of a request's result, going by other requests.
    """

    dtype: str
    shape: list[Extent]
    strides: list[Extent] | None = None
    layout: str = "strided"
    device: str = "cpu"
    requires_grad: bool = False
    pinned: bool = False
    quantization: tuple[float | NonFinite, int] | None = None
    channels: Channels | None = None
    names: list[str | None] | None = None
    shares: list[int] | None = None
    drawn: Draw | None = None
    digest: Digest | None = None
    values: list[bool | int | float | NonFinite] | None = None
    data: bytes | None = None
    stored_at: tuple[Extent, Extent] | None = None
    float64: "Tensor | None" = None
    sketch: TensorSketch | None = None
    rounding: Annotated[float, msgspec.Meta(ge=0)] = 0.0

    @property
    def carrier(self) -> np.dtype[Any]:
        """The NumPy type that holds the elements exactly."""
        return _carrier(self.dtype)

    @property
    def has_elements(self) -> bool:
        return self.values is not None or self.data is not None

    def array(self) -> NDArray[Any]:
        """The elements, flat. Raises ValueError if they don't fit the dtype and shape."""
        carrier = _carrier(self.dtype)
        if self.data is not None:
            elements = np.frombuffer(self.data, carrier)
        elif carrier.kind == "c":
            elements = np.array(self.values, dtype=np.finfo(carrier).dtype).view(carrier)
        else:
            elements = np.array(self.values, dtype=carrier)
        if elements.size != prod(self.shape):
            raise ValueError(f"{elements.size} values for the shape {self.shape}")
        return elements

    def __str__(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"


class List(_Tagged, tag="list"):
    items: list["Value"]


class Tuple(_Tagged, tag="tuple"):
    items: list["Value"]


class Dict(_Tagged, tag="dict"):
    items: list[tuple["Value", "Value"]]


class Float(_Tagged, tag="float"):
    """A float that JSON can't spell."""

    value: NonFinite


class Complex(_Tagged, tag="complex"):
    real: float | NonFinite
    imag: float | NonFinite


class Device(_Tagged, tag="device"):
    name: str


class Object(_Tagged, tag="object"):
    name: str
    parts: list["Value"] = []


Value: TypeAlias = bool | int | float | str | Tensor | List | Tuple | Dict | Float | Complex | Device | Object | None

NUMPY_DTYPES = frozenset({
    "bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float16", "float32", "float64",
    "complex64", "complex128",
})  # fmt: skip


def from_array(array: NDArray[Any]) -> Tensor:
    tensor = Tensor(array.dtype.name, list(array.shape))
    flat = np.ascontiguousarray(array, dtype=tensor.carrier).reshape(-1)
    if flat.size > INLINE_ELEMENTS:
        tensor.data = flat.tobytes()
    elif flat.dtype.kind in "fc":
        # The shortest digits that give the same element back.
        parts = flat.view(np.finfo(flat.dtype).dtype)
        tensor.values = [float(str(part)) if np.isfinite(part) else str(part) for part in parts]  # type: ignore[misc]
    else:
        tensor.values = flat.tolist()
    return tensor


def drawn(draw: Draw, dtype: str, shape: list[int]) -> Tensor:
    data = drawing.elements(draw, dtype, _carrier(dtype), prod(shape))
    return Tensor(dtype, shape, drawn=draw, data=data)


def map_tensors(value: Value, change: Callable[[Tensor], Tensor]) -> Value:
    if isinstance(value, Tensor):
        return change(value)
    if not isinstance(value, _Tagged):
        return value
    match value:
        case List(items) | Tuple(items):
            return type(value)([map_tensors(item, change) for item in items])
        case Dict(pairs):
            return Dict([(map_tensors(key, change), map_tensors(item, change)) for key, item in pairs])
        case Object(name, parts):
            return Object(name, [map_tensors(part, change) for part in parts])
    return value


def tensors_in(*values: Value) -> list[Tensor]:
    tensors: list[Tensor] = []
    for value in values:
        # Not `match`, which takes several times as long for each of a corpus's million values.
        if isinstance(value, Tensor):
            tensors.append(value)
        elif not isinstance(value, _Tagged):
            continue
        elif isinstance(value, List | Tuple):
            tensors += tensors_in(*value.items)
        elif isinstance(value, Object):
            tensors += tensors_in(*value.parts)
        elif isinstance(value, Dict):
            tensors += tensors_in(*chain(*value.items))
    return tensors


def show(value: Value) -> str:
    """Python-like text, with tensors by dtype and shape."""
    match value:
        case Tensor():
            return f"tensor({value})"
        case List(items):
            return f"[{', '.join(map(show, items))}]"
        case Tuple(items):
            return f"({', '.join(map(show, items))}{',' if len(items) == 1 else ''})"
        case Dict(pairs):
            return "{" + ", ".join(f"{show(key)}: {show(item)}" for key, item in pairs) + "}"
        case Float(text):
            return text
        case Complex(real, imag):
            return f"complex({real}, {imag})"
        case Device(name):
            return f'device("{name}")'
        case Object(name):
            return f"<{name}>"
        case str():
            return msgspec.json.encode(value).decode()
    return repr(value)
