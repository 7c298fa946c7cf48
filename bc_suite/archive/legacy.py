"""Reading the `model.json` container of torch 1.0 to 1.2."""

from dataclasses import dataclass

import msgspec

from bc_suite.archive import problems
from bc_suite.archive.container import Container
from bc_suite.archive.objects import DTYPE_BY_NAME, Global, Instance, Pairs, PickledCall, Storage, StoredTensor
from bc_suite.archive.unpickle import Unpickler

DATA_TYPES = {
    "FLOAT": "float32", "DOUBLE": "float64", "FLOAT16": "float16", "INT64": "int64", "INT32": "int32",
    "INT16": "int16", "INT8": "int8", "UINT8": "uint8", "BYTE": "uint8", "BOOL": "bool",
}  # fmt: skip
_QUANTIZED = {"uint8": "quint8", "int8": "qint8", "int32": "qint32"}


class _Json(msgspec.Struct, rename="camel"):
    pass


class _Record(_Json):
    key: str


class Parameter(_Json):
    name: str
    tensor_id: int = 0
    is_buffer: bool = False


class Attribute(_Json):
    name: str
    type: str
    id: int = 0


class ModuleEntry(_Json):
    name: str = ""
    submodules: list["ModuleEntry"] = []
    parameters: list[Parameter] = []
    attributes: list[Attribute] = []
    torchscript_arena: _Record | None = None
    get_state_attribute_id: int | None = None


class _TensorEntry(_Json):
    data: _Record
    data_type: str = "FLOAT"
    dims: list[int] = []
    strides: list[int] = []
    offset: int = 0
    requires_grad: bool = False
    device: str = "cpu"
    is_quantized: bool = False
    scale: float = 1.0
    zero_point: int = 0


class _Model(_Json):
    main_module: ModuleEntry
    proto_version: int = 1
    tensors: list[_TensorEntry] = []


@dataclass
class LegacyModel:
    root: ModuleEntry
    proto_version: int
    tensors: list[StoredTensor]
    attributes: list[object]
    globals: set[Global]

    def values(self, module: ModuleEntry) -> list[tuple[str, object]]:
        """A module's parameters and stored attributes, by name."""
        values = []
        for parameter in module.parameters:
            values.append((parameter.name, _pick(self.tensors, parameter.tensor_id)))
        for attribute in module.attributes:
            if attribute.id >= 0:  # An id of -1 marks an attribute that __setstate__ restores.
                values.append((attribute.name, _pick(self.attributes, attribute.id)))
        return values

    def state(self, module: ModuleEntry) -> object:
        return _pick(self.attributes, module.get_state_attribute_id or 0)


def _pick(table: list[StoredTensor] | list[object], index: object) -> object:
    if not isinstance(index, int) or not 0 <= index < len(table):
        raise problems.damaged("model.json refers to a tensor or attribute that the archive lacks")
    return table[index]


def _tensor(entry: _TensorEntry, container: Container) -> StoredTensor:
    numbers = (entry.offset, *entry.dims, *entry.strides)
    sound = len(entry.dims) == len(entry.strides) <= 64 and all(0 <= number < 2**63 for number in numbers)
    if entry.data_type not in DATA_TYPES or not sound:
        raise problems.damaged(f"model.json describes the tensor in {entry.data.key} wrongly")
    name = DATA_TYPES[entry.data_type]
    quantizer = None
    if entry.is_quantized:
        name = _QUANTIZED.get(name, name)
        quantizer = (Global("torch", "per_tensor_affine"), entry.scale, entry.zero_point)
    dtype = DTYPE_BY_NAME[name]
    storage = Storage(entry.data.key, dtype, entry.device or "cpu", container.size(entry.data.key) // dtype.size)
    return StoredTensor(storage, entry.offset, tuple(entry.dims), tuple(entry.strides), entry.requires_grad, quantizer)


def _resolve(value: object, tensors: list[StoredTensor], done: dict[int, object], depth: int = 0) -> object:
    """`value` with each reference to the tensor table replaced by its tensor. What was shared stays shared."""
    if depth > problems.MAX_NESTING:
        raise problems.over_limit("the nesting in attributes.pkl", problems.MAX_NESTING)
    if id(value) in done:
        return done[id(value)]

    def inner(item: object) -> object:
        return _resolve(item, tensors, done, depth + 1)

    match value:
        case PickledCall(Global(name="build_tensor_from_id"), (index,)) | Instance(Global(name="TensorID"), index):
            result = _pick(tensors, index)
        case Instance(Global("__main__", "IntList"), state):
            result = inner(state)
        case Instance(kind, state):
            result = Instance(kind, inner(state))
        case PickledCall(function, arguments):
            result = PickledCall(function, tuple(map(inner, arguments)))
        case list() | tuple():
            result = type(value)(map(inner, value))
        case Pairs(items):
            result = Pairs([(inner(key), inner(item)) for key, item in items])
        case _:
            return value
    done[id(value)] = result
    return result


def read(container: Container) -> LegacyModel:
    text = container.read("model.json", problems.MAX_CODE_BYTES).removeprefix(b"\xef\xbb\xbf")
    try:
        # Protobuf's JSON spells 64-bit integers as strings.
        model = msgspec.json.decode(text, type=_Model, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise problems.damaged(f"model.json is malformed: {error}") from None
    except RecursionError:
        raise problems.over_limit("the nesting in model.json", problems.MAX_NESTING) from None
    tensors = [_tensor(entry, container) for entry in model.tensors]
    if "attributes.pkl" not in container:
        return LegacyModel(model.main_module, model.proto_version, tensors, [], set())
    # These releases wrote small integers as one signed byte, where pickle means an unsigned one.
    reader = Unpickler(container.read("attributes.pkl"), "attributes.pkl", signed_bytes=True)
    attributes = _resolve(reader.load(), tensors, {})
    if not isinstance(attributes, list | tuple):
        raise problems.damaged("attributes.pkl does not hold a list")
    return LegacyModel(model.main_module, model.proto_version, tensors, list(attributes), reader.globals)
