"""Writing a zip as torch does: one top folder, uncompressed records, data aligned to 64 bytes."""

import io
import re
import struct
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import IO, NamedTuple

import zipfile36

from bc_suite.archive.container import Container

ALIGNMENT = 64
_LOCAL_HEADER = 30
_ZIP64_EXTRA = 20
_CHUNK = 1 << 20


class Copy(NamedTuple):
    """A record that is streamed from another archive, and then filled up with zeros to `at_least` bytes."""

    container: Container
    name: str
    at_least: int = 0


Records = Mapping[str, bytes | Copy]


class _Entry(zipfile36.ZipInfo):  # type: ignore[misc]
    """An entry whose name may have bytes that aren't UTF-8, as an extra file's may."""

    def _encodeFilenameFlags(self) -> tuple[bytes, int]:
        try:
            name, flags = super()._encodeFilenameFlags()
        except UnicodeEncodeError:
            return self.filename.encode(errors="surrogateescape"), self.flag_bits
        return name, flags


def _content(record: bytes | Copy) -> tuple[int, Iterator[bytes]]:
    if isinstance(record, bytes):
        return len(record), iter([record])
    size = record.container.size(record.name)
    zeros = (bytes(min(_CHUNK, record.at_least - start)) for start in range(size, record.at_least, _CHUNK))
    return max(size, record.at_least), chain(record.container.chunks(record.name), zeros)


def plain_root(container: Container) -> str:
    """Its top folder's name, in characters that every release can read."""
    return re.sub(r"[^\w.-]", "_", container.root, flags=re.ASCII) or "archive"


def write(file: IO[bytes], root: str, records: Records) -> None:
    """The same records always give the same bytes."""
    with zipfile36.ZipFile(file, "w") as archive:
        for name, record in records.items():
            size, chunks = _content(record)
            entry = _Entry(f"{root}/{name}")
            entry.create_system, entry.external_attr, entry.file_size = 3, 0o644 << 16, size
            zip64 = size * 1.05 > zipfile36.ZIP64_LIMIT
            name_size = len(entry.filename.encode(errors="surrogateescape"))
            start = file.tell() + _LOCAL_HEADER + name_size + 4 + _ZIP64_EXTRA * zip64
            padding = -start % ALIGNMENT
            entry.extra = b"FB" + struct.pack("<H", padding) + b"Z" * padding
            with archive.open(entry, "w", force_zip64=zip64) as stream:
                for chunk in chunks:
                    stream.write(chunk)
            entry.extra = b""  # The index needs no padding.


def to_bytes(root: str, records: Records) -> bytes:
    buffer = io.BytesIO()
    write(buffer, root, records)
    return buffer.getvalue()
