"""The inert objects that an archive's pickles and `model.json` describe."""

from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple


class DType(NamedTuple):
    name: str
    size: int
    storage: str

    @property
    def per_byte(self) -> int:
        """How many elements share a byte."""
        return {"quint4x2": 2, "quint2x4": 4}.get(self.name, 1)


# In the order of torch's ScalarType, whose numbers are what archived code spells: dtype=6 is float32.
DTYPES = (
    DType("uint8", 1, "Byte"), DType("int8", 1, "Char"), DType("int16", 2, "Short"), DType("int32", 4, "Int"),
    DType("int64", 8, "Long"), DType("float16", 2, "Half"), DType("float32", 4, "Float"), DType("float64", 8, "Double"),
    DType("complex32", 4, "ComplexHalf"), DType("complex64", 8, "ComplexFloat"),
    DType("complex128", 16, "ComplexDouble"), DType("bool", 1, "Bool"), DType("qint8", 1, "QInt8"),
    DType("quint8", 1, "QUInt8"), DType("qint32", 4, "QInt32"),
    DType("bfloat16", 2, "BFloat16"), DType("quint4x2", 1, "QUInt4x2"), DType("quint2x4", 1, "QUInt2x4"),
    DType("bits1x8", 1, "Bits1x8"), DType("bits2x4", 1, "Bits2x4"), DType("bits4x2", 1, "Bits4x2"),
    DType("bits8", 1, "Bits8"), DType("bits16", 2, "Bits16"), DType("float8_e5m2", 1, "Float8_e5m2"),
    DType("float8_e4m3fn", 1, "Float8_e4m3fn"), DType("float8_e5m2fnuz", 1, "Float8_e5m2fnuz"),
    DType("float8_e4m3fnuz", 1, "Float8_e4m3fnuz"), DType("uint16", 2, "UInt16"), DType("uint32", 4, "UInt32"),
    DType("uint64", 8, "UInt64"),
)  # fmt: skip
DTYPE_BY_NAME = {dtype.name: dtype for dtype in DTYPES}
DTYPE_BY_STORAGE = {f"{dtype.storage}Storage": dtype for dtype in DTYPES}


@dataclass(frozen=True)
class Storage:
    record: str
    dtype: DType
    device: str
    length: int


@dataclass(eq=False)
class StoredTensor:
    storage: Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    requires_grad: bool = False
    quantizer: object = None
    # "conj" or "neg": the values are those of the record, conjugated or negated.
    flags: tuple[str, ...] = ()

    @property
    def extent(self) -> int:
        """How many elements the storage must have for all of the tensor's to lie in it."""
        if not prod(self.shape) or self.storage.device == "meta":
            return 0
        return 1 + self.offset + sum((size - 1) * step for size, step in zip(self.shape, self.strides, strict=True))

    @property
    def bytes_needed(self) -> int:
        return -(-self.extent // self.storage.dtype.per_byte) * self.storage.dtype.size

    def __str__(self) -> str:
        return f"{self.storage.dtype.name}[{','.join(map(str, self.shape))}]"


@dataclass(frozen=True)
class Global:
    """A name that a pickle refers to. It is never imported."""

    module: str
    name: str

    @property
    def is_scripted(self) -> bool:
        """Whether the archive's own code defines it. One that a pickle calls is an enum."""
        return self.module.partition(".")[0] == "__torch__"

    def __str__(self) -> str:
        return f"{self.module}.{self.name}"


# It is called with a list or dict, and the text of its type.
TYPE_TAG = Global("torch.jit._pickle", "restore_type_tag")


@dataclass(eq=False, slots=True)
class PickledCall:
    """A call that a pickle asks for. It is never made."""

    function: Global
    arguments: tuple[object, ...]


@dataclass(eq=False, slots=True)
class Instance:
    """A module or an instance of a script class. `state` is its attributes, or what `__getstate__` returned."""

    type: Global
    state: object = None


@dataclass(eq=False, slots=True)
class Pairs:
    """A dict as its items in order. Keys are never hashed, so a hostile one costs nothing."""

    items: list[tuple[object, object]] = field(default_factory=list)
