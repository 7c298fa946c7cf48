"""Writing inert objects as the pickle dialect that torch's loader reads."""

import pickle
import struct
from collections.abc import Iterable
from itertools import chain

from bc_suite.archive.objects import Global, Instance, Pairs, PickledCall, Storage, StoredTensor


def string(text: str) -> bytes:
    data = text.encode(errors="surrogateescape")
    return pickle.BINUNICODE + struct.pack("<I", len(data)) + data


def _rebuilding_call(tensor: StoredTensor) -> PickledCall:
    # torch reads the shape and strides as fresh tuples, never from the memo.
    arguments: list[object] = [tensor.storage, tensor.offset, tuple(iter(tensor.shape)), tuple(iter(tensor.strides))]
    function = "_rebuild_tensor_v2"
    if tensor.quantizer:
        function = "_rebuild_qtensor"
        arguments.append(tensor.quantizer)
    no_hooks = PickledCall(Global("collections", "OrderedDict"), ())
    arguments += [tensor.requires_grad, no_hooks]
    if tensor.flags:
        arguments.append(Pairs([(flag, True) for flag in tensor.flags]))
    return PickledCall(Global("torch._utils", function), tuple(arguments))


class _Pickler:
    def __init__(self) -> None:
        self.out = bytearray(pickle.PROTO + b"\x02")
        # Holding each object keeps its id from being reused.
        self._memo: dict[int, tuple[int, object]] = {}
        self._storages: dict[Storage, Storage] = {}

    def write(self, value: object) -> None:
        if isinstance(value, Storage):
            value = self._storages.setdefault(value, value)  # torch shares a storage only through the memo.
        if id(value) in self._memo:
            self.out += pickle.LONG_BINGET + struct.pack("<I", self._memo[id(value)][0])
            return
        self._spell(value)
        if isinstance(value, StoredTensor | Storage | Instance | Pairs | PickledCall | list | tuple) and value != ():
            self.out += pickle.LONG_BINPUT + struct.pack("<I", len(self._memo))
            self._memo[id(value)] = (len(self._memo), value)

    def _items(self, before: bytes, items: Iterable[object], after: bytes) -> None:
        self.out += before
        for item in items:
            self.write(item)
        self.out += after

    def _spell(self, value: object) -> None:
        match value:
            case None:
                self.out += pickle.NONE
            case bool():
                self.out += pickle.NEWTRUE if value else pickle.NEWFALSE
            case int() if -(2**31) <= value < 2**31:
                self.out += pickle.BININT + struct.pack("<i", value)
            case int():
                self.out += pickle.LONG1 + b"\x08" + (value % 2**64).to_bytes(8, "little")
            case float():
                self.out += pickle.BINFLOAT + struct.pack(">d", value)
            case str():
                self.out += string(value)
            case tuple():
                self._items(pickle.MARK, value, pickle.TUPLE)
            case list():
                self._items(pickle.EMPTY_LIST + pickle.MARK, value, pickle.APPENDS)
            case Pairs():
                self._items(pickle.EMPTY_DICT + pickle.MARK, chain.from_iterable(value.items), pickle.SETITEMS)
            case Global():
                self.out += pickle.GLOBAL + f"{value.module}\n{value.name}\n".encode()
            case PickledCall(enum, (member,)) if enum.is_scripted:
                self._items(b"", (enum, member), pickle.REDUCE)
            case PickledCall():
                self._items(b"", (value.function, value.arguments), pickle.REDUCE)
            case Instance():
                self.write(value.type)
                self._items(pickle.EMPTY_TUPLE + pickle.NEWOBJ, (value.state,), pickle.BUILD)
            case Storage():
                kind = Global("torch", f"{value.dtype.storage}Storage")
                key = value.record.rpartition("/")[2]
                identity = ("storage", kind, key, value.device, value.length)
                self._items(pickle.MARK, identity, pickle.TUPLE + pickle.BINPERSID)
            case StoredTensor():
                self._spell(_rebuilding_call(value))
            case _:
                raise TypeError(f"cannot pickle {type(value).__name__}")


def dumps(value: object) -> bytes:
    pickler = _Pickler()
    pickler.write(value)
    return bytes(pickler.out + pickle.STOP)
