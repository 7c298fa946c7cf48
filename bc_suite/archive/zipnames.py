"""Opening a zip whose names are any bytes.

torch stores a file's name as the system gave it, yet flags every name as UTF-8. `zipfile` refuses a name that isn't,
so it is shown the zip without those flags.
"""

import struct
import zipfile
from typing import IO, cast

_INDEX_ENTRY = b"PK\x01\x02"
_INDEX_ENTRY_SIZE = 46
# The flag's byte within an entry of the index and within a local header, and its bit there.
_INDEX_FLAG, _HEADER_FLAG, _UTF8 = 9, 7, 0x08


class _Unflagged:
    """The file, as `zipfile` reads it: first the index in one piece, then local headers and data."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable
        self.headers: set[int] | None = None

    def read(self, size: int = -1) -> bytes:
        start = self.tell()
        data = self._file.read(size)
        if self.headers is None:
            return _unflagged_index(data)
        if start in self.headers and len(data) > _HEADER_FLAG:
            return data[:_HEADER_FLAG] + bytes([data[_HEADER_FLAG] & ~_UTF8]) + data[_HEADER_FLAG + 1 :]
        return data


def _unflagged_index(data: bytes) -> bytes:
    index, at = bytearray(data), 0
    while index.startswith(_INDEX_ENTRY, at) and at + _INDEX_ENTRY_SIZE <= len(index):
        index[at + _INDEX_FLAG] &= ~_UTF8
        # The name, the extra field and the comment follow.
        at += _INDEX_ENTRY_SIZE + sum(struct.unpack_from("<3H", index, at + 28))
    return bytes(index)


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    unflagged = _Unflagged(file)
    opened = zipfile.ZipFile(cast(IO[bytes], unflagged), metadata_encoding="latin-1")
    unflagged.headers = {entry.header_offset for entry in opened.infolist()}
    return opened


def name_of(entry: zipfile.ZipInfo) -> str:
    """For an entry of `open_zip`. Bytes that aren't UTF-8 become surrogate escapes, as in Python's file names."""
    return entry.orig_filename.encode("latin-1").decode(errors="surrogateescape")
