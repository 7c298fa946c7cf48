"""Writing inert objects as the pickle dialect that torch's loader reads."""

import struct

from bc_suite.archive.objects import Global, Instance, Pairs, PickledCall, Storage, StoredTensor


def string(text: str) -> bytes:
    data = text.encode(errors="surrogateescape")
    return b"X" + struct.pack("<I", len(data)) + data


class _Pickler:
    def __init__(self) -> None:
        self.out = bytearray(b"\x80\x02")
        # Holding each object keeps its id from being reused.
        self._memo: dict[int, tuple[int, object]] = {}
        self._storages: dict[Storage, Storage] = {}

    def write(self, value: object) -> None:
        if isinstance(value, Storage):
            value = self._storages.setdefault(value, value)  # torch shares a storage only through the memo.
        if id(value) in self._memo:
            self.out += b"j" + struct.pack("<I", self._memo[id(value)][0])
            return
        self._spell(value)
        if isinstance(value, StoredTensor | Storage | Instance | Pairs | PickledCall | list | tuple) and value != ():
            self.out += b"r" + struct.pack("<I", len(self._memo))
            self._memo[id(value)] = (len(self._memo), value)

    def _items(self, before: bytes, items: tuple[object, ...] | list[object], after: bytes) -> None:
        self.out += before
        for item in items:
            self.write(item)
        self.out += after

    def _spell(self, value: object) -> None:
        match value:
            case None:
                self.out += b"N"
            case bool():
                self.out += b"\x88" if value else b"\x89"
            case int() if -(2**31) <= value < 2**31:
                self.out += b"J" + struct.pack("<i", value)
            case int():
                self.out += b"\x8a\x08" + (value % 2**64).to_bytes(8, "little")
            case float():
                self.out += b"G" + struct.pack(">d", value)
            case str():
                self.out += string(value)
            case tuple():
                self._items(b"(", value, b"t")
            case list():
                self._items(b"](", value, b"e")
            case Pairs():
                self._items(b"}(", [part for item in value.items for part in item], b"u")
            case Global():
                self.out += f"c{value.module}\n{value.name}\n".encode()
            case PickledCall(enum, (member,)) if enum.is_scripted:
                self._items(b"", (enum, member), b"R")
            case PickledCall():
                self._items(b"", (value.function, value.arguments), b"R")
            case Instance():
                self.write(value.type)
                self._items(b")\x81", (value.state,), b"b")
            case Storage():
                kind, key = Global("torch", f"{value.dtype.storage}Storage"), value.record.rpartition("/")[2]
                self._items(b"(", ("storage", kind, key, value.device, value.length), b"tQ")
            case StoredTensor():
                name = "_rebuild_qtensor" if value.quantizer else "_rebuild_tensor_v2"
                quantizer = (value.quantizer,) if value.quantizer else ()
                # torch reads the shape and strides as fresh tuples, never from the memo.
                view = (value.storage, value.offset, tuple(iter(value.shape)), tuple(iter(value.strides)))
                hooks = PickledCall(Global("collections", "OrderedDict"), ())
                flags = (Pairs([(flag, True) for flag in value.flags]),) if value.flags else ()
                self._spell(
                    PickledCall(Global("torch._utils", name), (*view, *quantizer, value.requires_grad, hooks, *flags))
                )
            case _:
                raise TypeError(f"cannot pickle {type(value).__name__}")


def dumps(value: object) -> bytes:
    pickler = _Pickler()
    pickler.write(value)
    return bytes(pickler.out + b".")
