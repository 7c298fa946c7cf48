"""The elements of a small saved tensor, as plain numbers."""

import itertools
import struct
from math import prod

from bc_suite.archive.container import Container
from bc_suite.archive.objects import StoredTensor

_MOST_STORED = 4096
_CODES = {
    "bool": "?", "uint8": "B", "int8": "b", "int16": "h", "int32": "i", "int64": "q",
    "float16": "e", "float32": "f", "float64": "d",
}  # fmt: skip


def elements(container: Container, tensor: StoredTensor) -> list[float] | None:
    """In row-major order. None if there are many, or they are of a dtype that Python has no number for."""
    storage = tensor.storage
    code = _CODES.get(storage.dtype.name)
    if code is None or not tensor.extent or prod(tensor.shape) > _MOST_STORED or storage.record not in container:
        return None
    if not tensor.bytes_needed <= container.size(storage.record) <= _MOST_STORED * storage.dtype.size:
        return None
    stored = struct.unpack_from(f"<{tensor.extent}{code}", container.read(storage.record))
    numbers = []
    for index in itertools.product(*map(range, tensor.shape)):
        steps = sum(position * stride for position, stride in zip(index, tensor.strides, strict=True))
        numbers.append(stored[tensor.offset + steps])
    return numbers
