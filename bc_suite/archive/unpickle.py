"""An inert reader for torch's pickles: it builds data, and can neither import nor call."""

import posixpath
import struct
from typing import Any

from bc_suite.archive import problems
from bc_suite.archive.objects import (
    DTYPE_BY_STORAGE,
    DType,
    Global,
    Instance,
    Pairs,
    PickledCall,
    Storage,
    StoredTensor,
)

# Wrappers that only tag their first argument with a type.
_TAGS = {"build_intlist", "build_doublelist", "build_boollist", "build_tensorlist", "restore_type_tag"}
_CONSTANTS: dict[int, object] = {ord("N"): None, 0x88: True, 0x89: False, ord(")"): ()}
_NUMBERS = {
    ord("K"): struct.Struct("<B"),
    ord("M"): struct.Struct("<H"),
    ord("J"): struct.Struct("<i"),
    ord("G"): struct.Struct(">d"),
}
# Opcode to the width of its length or index.
_STRINGS = {ord("X"): 4, 0x8C: 1, 0x8D: 8, ord("T"): 4, ord("U"): 1, ord("B"): 4, ord("C"): 1}
_PUTS = {ord("q"): 1, ord("r"): 4}
_GETS = {ord("h"): 1, ord("j"): 4}


class Located(str):
    """A string that knows which bytes of the pickle spelled or recalled it, so that it can be replaced in place."""

    span: tuple[int, int]


class Unpickler:
    """Reads one pickle. Storage keys name records in `folder`. `keep_tags` is for a pickle to be written again."""

    def __init__(
        self, data: bytes, name: str, folder: str = "", *, signed_bytes: bool = False, keep_tags: bool = False
    ) -> None:
        self._data, self._name, self._folder, self._keep_tags = data, name, folder, keep_tags
        self._numbers = _NUMBERS | {ord("K"): struct.Struct("<b")} if signed_bytes else _NUMBERS
        self._at = 0
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, object] = {}
        self.tensors: list[StoredTensor] = []
        self.globals: set[Global] = set()

    def load(self, located: list[Located] | None = None) -> object:
        """With `located`, every string is a Located, and is added to that list."""
        try:
            for _ in range(problems.MAX_PICKLE_STEPS):
                start = self._at
                code = self._data[start]
                self._at += 1
                if code == ord("."):
                    return self._stack.pop()
                self._step(code)
                if located is not None and (code in _STRINGS or code in _GETS) and isinstance(self._stack[-1], str):
                    text = self._stack[-1] = Located(self._stack[-1])
                    text.span = start, self._at
                    located.append(text)
        except (IndexError, KeyError, TypeError, ValueError, AttributeError, struct.error):
            raise problems.damaged(f"{self._name} is not a well-formed pickle (at byte {self._at})") from None
        raise problems.over_limit(f"the number of opcodes in {self._name}", problems.MAX_PICKLE_STEPS)

    def _take(self, size: int) -> bytes:
        if self._at + size > len(self._data):
            raise IndexError
        self._at += size
        return self._data[self._at - size : self._at]

    def _unsigned(self, size: int) -> int:
        return int.from_bytes(self._take(size), "little")

    def _line(self) -> str:
        return self._take(self._data.index(b"\n", self._at) + 1 - self._at)[:-1].decode(errors="replace")

    def _since(self, start: int) -> list[Any]:
        if start < 0:
            raise IndexError
        items = self._stack[start:]
        del self._stack[start:]
        return items

    def _step(self, code: int) -> None:
        stack = self._stack
        if code in _PUTS:
            self._memo[self._unsigned(_PUTS[code])] = stack[-1]
        elif code in _GETS:
            stack.append(self._memo[self._unsigned(_GETS[code])])
        elif code in self._numbers:
            stack.append(self._numbers[code].unpack(self._take(self._numbers[code].size))[0])
        elif code in _STRINGS:
            stack.append(self._take(self._unsigned(_STRINGS[code])).decode(errors="surrogateescape"))
        elif code in _CONSTANTS:
            stack.append(_CONSTANTS[code])
        else:
            self._structure(bytes([code]))

    def _structure(self, code: bytes) -> None:
        stack = self._stack
        match code:
            case b"(":
                self._marks.append(len(stack))
                if len(self._marks) > 4 * problems.MAX_NESTING:
                    raise problems.over_limit(f"the nesting in {self._name}", problems.MAX_NESTING)
            case b"t":
                stack.append(tuple(self._since(self._marks.pop())))
            case b"\x85" | b"\x86" | b"\x87":
                stack.append(tuple(self._since(len(stack) - (code[0] - 0x84))))
            case b"]":
                stack.append([])
            case b"}":
                stack.append(Pairs())
            case b"e" | b"a":
                items = self._since(self._marks.pop() if code == b"e" else len(stack) - 1)
                stack[-1].extend(items)
            case b"u" | b"s":
                items = self._since(self._marks.pop() if code == b"u" else len(stack) - 2)
                stack[-1].items.extend(zip(items[::2], items[1::2], strict=True))
            case b"c":
                stack.append(self._global(self._line(), self._line()))
            case b"\x93":
                stack.append(self._global(*self._since(len(stack) - 2)))
            case b"R" | b"\x81":
                function, arguments = self._since(len(stack) - 2)
                if not isinstance(function, Global):
                    raise TypeError
                arguments = arguments if isinstance(arguments, tuple) else (arguments,)  # An enum's value stands alone.
                stack.append(self._reduce(function, arguments) if code == b"R" else Instance(function))
            case b"b":
                state = stack.pop()
                stack[-1].state = state
            case b"Q":
                stack.append(self._storage(*stack.pop()))
            case b"\x8a":
                stack.append(int.from_bytes(self._take(self._unsigned(1)), "little", signed=True))
            case b"\x94":
                self._memo[len(self._memo)] = stack[-1]
            case b"\x80" | b"\x95":
                self._take(1 if code == b"\x80" else 8)
            case b"V":
                stack.append(self._line())
            case b"S":
                stack.append(self._line()[1:-1])
            case b"p":
                self._memo[int(self._line())] = stack[-1]
            case b"0":
                stack.pop()
            case _:
                raise problems.damaged(f"{self._name} has the pickle opcode {code!r}, which torch never writes")

    def _global(self, module: object, name: object) -> Global:
        if not isinstance(module, str) or not isinstance(name, str):
            raise TypeError
        self.globals.add(Global(module, name))
        return Global(module, name)

    def _storage(self, _tag: object, kind: Global, key: object, device: object, length: object, *_: object) -> Storage:
        if not (isinstance(key, str) and isinstance(device, str) and isinstance(length, int)):
            raise TypeError
        name = kind.name.removesuffix("Storage")
        dtype = DTYPE_BY_STORAGE.get(kind.name) or DType(name.lower(), 1, name)
        return Storage(posixpath.join(self._folder, key), dtype, device, length)

    def _reduce(self, function: Global, arguments: tuple[Any, ...]) -> object:
        if function.module == "torch.jit._pickle" and function.name in _TAGS and not self._keep_tags:
            return arguments[0]
        if function == Global("collections", "OrderedDict"):
            return Pairs()
        if function.module != "torch._utils" or function.name not in ("_rebuild_tensor_v2", "_rebuild_qtensor"):
            return PickledCall(function, arguments)
        storage, offset, shape, strides, *rest = arguments
        quantizer = rest.pop(0) if function.name == "_rebuild_qtensor" else None
        sound = isinstance(storage, Storage) and len(shape) == len(strides) <= 64
        if not sound or not all(isinstance(n, int) and 0 <= n < 2**63 for n in (offset, *shape, *strides)):
            raise TypeError
        requires_grad, flags = rest[0] is True, _flags(rest[2]) if len(rest) > 2 else ()
        self.tensors.append(
            StoredTensor(storage, offset, tuple(shape), tuple(strides), requires_grad, quantizer, flags)
        )
        return self.tensors[-1]


def _flags(metadata: object) -> tuple[str, ...]:
    match metadata:
        case Pairs(items) | PickledCall(arguments=(Pairs(items), _)):
            return tuple(sorted(name for name, is_set in items if isinstance(name, str) and is_set is True))
    return ()
