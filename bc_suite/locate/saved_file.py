"""The file that `torch.save` writes in archived code. Its tensors are uncompressed, and are read where they lie."""

import os
import pickletools
import struct
import zipfile
from pathlib import Path
from typing import IO, NamedTuple

from bc_suite.archive.objects import StoredTensor
from bc_suite.archive.unpickle import Unpickler
from bc_suite.findings import BcSuiteError

_LOCAL_HEADER = struct.Struct("<26xHH")
_FOLDER = "data"
_PREAMBLE_PICKLES = 3
_COUNT_BYTES = 8


class SavedFile(NamedTuple):
    """The inert value, the tensors in it, and where in the file each of their records starts."""

    value: object
    tensors: list[StoredTensor]
    starts: dict[str, int]


def _zipped(file: IO[bytes]) -> SavedFile:
    starts = {}
    with zipfile.ZipFile(file) as zipped:
        for entry in zipped.infolist():
            file.seek(entry.header_offset)
            name_length, extra_length = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
            starts[entry.filename.partition("/")[2]] = file.tell() + name_length + extra_length
        unpickler = Unpickler(zipped.read("archive/data.pkl"), "the operands", _FOLDER, keep_tags=True)
    return SavedFile(unpickler.load(), unpickler.tensors, starts)


def _next_pickle(file: IO[bytes]) -> bytes:
    start = file.tell()
    for _ in pickletools.genops(file):
        pass
    length = file.tell() - start
    file.seek(start)
    return file.read(length)


def _sequential(file: IO[bytes]) -> SavedFile:
    """torch 1.4's: a preamble, the value, the keys of its storages, and then each of those after its length."""
    for _ in range(_PREAMBLE_PICKLES):
        _next_pickle(file)
    unpickler = Unpickler(_next_pickle(file), "the operands", _FOLDER, keep_tags=True)
    value = unpickler.load()
    _next_pickle(file)

    storages = {tensor.storage.record: tensor.storage for tensor in unpickler.tensors}
    starts = {}
    position = file.tell()
    for number in range(len(storages)):
        storage = storages[f"{_FOLDER}/{number}"]
        starts[storage.record] = position + _COUNT_BYTES
        position += _COUNT_BYTES + storage.length * storage.dtype.size
    if position != file.seek(0, os.SEEK_END):
        raise ValueError("the file is cut short")
    return SavedFile(value, unpickler.tensors, starts)


def read(path: Path) -> SavedFile:
    try:
        with path.open("rb") as file:
            return _zipped(file) if file.peek(2).startswith(b"PK") else _sequential(file)
    except (zipfile.BadZipFile, ValueError):
        # torch doesn't say when it can't write all of a file.
        message = f"a call's operands were not saved whole in {path.parent}; the disk may be full"
        raise BcSuiteError(message, id="worker-error", next_step="Make room there, or set TMPDIR.") from None
