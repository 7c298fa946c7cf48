"""An inert reader for torch's pickles: it builds data, and can neither import nor call."""

import pickle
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
# Of the pickle module, only the names of its opcodes are used.
_CONSTANTS: dict[bytes, object] = {
    pickle.NONE: None,
    pickle.NEWTRUE: True,
    pickle.NEWFALSE: False,
    pickle.EMPTY_TUPLE: (),
}
_NUMBERS = {
    pickle.BININT1: struct.Struct("<B"),
    pickle.BININT2: struct.Struct("<H"),
    pickle.BININT: struct.Struct("<i"),
    pickle.BINFLOAT: struct.Struct(">d"),
}
_SIGNED_NUMBERS = _NUMBERS | {pickle.BININT1: struct.Struct("<b")}
_TUPLE_SIZES = {pickle.TUPLE1: 1, pickle.TUPLE2: 2, pickle.TUPLE3: 3}
# These give the width of the length, or the index into the memo, that follows each opcode.
_STRINGS = {
    pickle.SHORT_BINUNICODE: 1, pickle.BINUNICODE: 4, pickle.BINUNICODE8: 8,
    pickle.SHORT_BINSTRING: 1, pickle.BINSTRING: 4,
    pickle.SHORT_BINBYTES: 1, pickle.BINBYTES: 4,
}  # fmt: skip
_PUTS = {pickle.BINPUT: 1, pickle.LONG_BINPUT: 4}
_GETS = {pickle.BINGET: 1, pickle.LONG_BINGET: 4}


class Located(str):
    """A string that knows which bytes of the pickle spelled or recalled it, so that it can be replaced in place."""

    span: tuple[int, int]


class Unpickler:
    """Reads one pickle. Storage keys name records in `folder`. `keep_tags` is for a pickle to be written again."""

    def __init__(
        self, data: bytes, name: str, folder: str = "", *, signed_bytes: bool = False, keep_tags: bool = False
    ) -> None:
        self._data, self._name, self._folder, self._keep_tags = data, name, folder, keep_tags
        self._numbers = _SIGNED_NUMBERS if signed_bytes else _NUMBERS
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
                code = self._take(1)
                if code == pickle.STOP:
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
        end = self._data.index(b"\n", self._at)
        line = self._data[self._at : end]
        self._at = end + 1
        return line.decode(errors="replace")

    def _since(self, start: int) -> list[Any]:
        items = self._stack[start:]
        del self._stack[start:]
        return items

    def _pop(self, count: int) -> list[Any]:
        if count > len(self._stack):
            raise IndexError
        return self._since(len(self._stack) - count)

    def _pop_to_mark(self) -> list[Any]:
        return self._since(self._marks.pop())

    def _step(self, code: bytes) -> None:
        stack = self._stack
        if code in _PUTS:
            self._memo[self._unsigned(_PUTS[code])] = stack[-1]
        elif code in _GETS:
            stack.append(self._memo[self._unsigned(_GETS[code])])
        elif code in self._numbers:
            layout = self._numbers[code]
            (number,) = layout.unpack(self._take(layout.size))
            stack.append(number)
        elif code in _STRINGS:
            length = self._unsigned(_STRINGS[code])
            stack.append(self._take(length).decode(errors="surrogateescape"))
        elif code in _CONSTANTS:
            stack.append(_CONSTANTS[code])
        else:
            self._structure(code)

    def _structure(self, code: bytes) -> None:
        stack = self._stack
        match code:
            case pickle.MARK:
                self._marks.append(len(stack))
                if len(self._marks) > 4 * problems.MAX_NESTING:
                    raise problems.over_limit(f"the nesting in {self._name}", problems.MAX_NESTING)
            case pickle.TUPLE:
                stack.append(tuple(self._pop_to_mark()))
            case pickle.TUPLE1 | pickle.TUPLE2 | pickle.TUPLE3:
                stack.append(tuple(self._pop(_TUPLE_SIZES[code])))
            case pickle.EMPTY_LIST:
                stack.append([])
            case pickle.EMPTY_DICT:
                stack.append(Pairs())
            case pickle.APPEND:
                self._add_items(self._pop(1))
            case pickle.APPENDS:
                self._add_items(self._pop_to_mark())
            case pickle.SETITEM:
                self._add_pairs(self._pop(2))
            case pickle.SETITEMS:
                self._add_pairs(self._pop_to_mark())
            case pickle.GLOBAL:
                stack.append(self._global(self._line(), self._line()))
            case pickle.STACK_GLOBAL:
                stack.append(self._global(*self._pop(2)))
            case pickle.REDUCE:
                stack.append(self._reduce(*self._pop_call()))
            case pickle.NEWOBJ:
                kind, _ = self._pop_call()
                stack.append(Instance(kind))
            case pickle.BUILD:
                state = stack.pop()
                stack[-1].state = state
            case pickle.BINPERSID:
                stack.append(self._storage(*stack.pop()))
            case pickle.LONG1:
                digits = self._take(self._unsigned(1))
                stack.append(int.from_bytes(digits, "little", signed=True))
            case pickle.MEMOIZE:
                self._memo[len(self._memo)] = stack[-1]
            case pickle.PROTO:
                self._take(1)
            case pickle.FRAME:
                self._take(8)
            case pickle.UNICODE:
                stack.append(self._line())
            case pickle.STRING:
                stack.append(self._line()[1:-1])
            case pickle.PUT:
                self._memo[int(self._line())] = stack[-1]
            case pickle.POP:
                stack.pop()
            case _:
                raise problems.damaged(f"{self._name} has the pickle opcode {code!r}, which torch never writes")

    def _add_items(self, items: list[Any]) -> None:
        self._stack[-1].extend(items)

    def _add_pairs(self, keys_and_values: list[Any]) -> None:
        keys, values = keys_and_values[::2], keys_and_values[1::2]
        self._stack[-1].items.extend(zip(keys, values, strict=True))

    def _pop_call(self) -> tuple[Global, tuple[Any, ...]]:
        function, arguments = self._pop(2)
        if not isinstance(function, Global):
            raise TypeError
        if not isinstance(arguments, tuple):  # An enum's value stands alone.
            arguments = (arguments,)
        return function, arguments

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
        requires_grad = rest[0] is True
        flags = _flags(rest[2]) if len(rest) > 2 else ()
        tensor = StoredTensor(storage, offset, tuple(shape), tuple(strides), requires_grad, quantizer, flags)
        self.tensors.append(tensor)
        return tensor


def _flags(metadata: object) -> tuple[str, ...]:
    match metadata:
        case Pairs(items) | PickledCall(arguments=(Pairs(items), _)):
            return tuple(sorted(name for name, is_set in items if isinstance(name, str) and is_set is True))
    return ()
