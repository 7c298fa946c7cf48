"""The zip layer: named records under one top folder, read with the checks that torch leaves out."""

import hashlib
import lzma
import os
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from bc_suite.archive import identify, problems, zipnames
from bc_suite.findings import BcSuiteError

_CHUNK = 1 << 20
_ZIP_ERRORS = (
    zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error, EOFError, OSError, OverflowError, RuntimeError,
    ValueError,
)  # fmt: skip


def _is_litter(name: str) -> bool:
    """Whether a file manager left this record. An extra file may have any name, so none is."""
    if name.startswith("extra/"):
        return False
    leaf = name.rpartition("/")[2]
    return "__MACOSX" in name.split("/") or leaf in (".DS_Store", "Thumbs.db", "desktop.ini") or leaf.startswith("._")


def _roots(names: set[str]) -> list[str]:
    """The folders that hold an archive, each with its final slash."""
    roots = []
    for name in names:
        leaf = name.rpartition("/")[2]
        folder = name.removesuffix(leaf)
        has_data = f"{folder}data.pkl" in names
        is_legacy = leaf == "model.json" and f"{folder}version" in names and not has_data
        if is_legacy or (leaf == "constants.pkl" and has_data):
            roots.append(folder)
    return roots


def _declared_entries(file: IO[bytes], size: int) -> int:
    """The entry count from the zip's trailer, so that a flood is refused before it is listed."""
    file.seek(max(0, size - 66_000))
    tail = file.read()
    trailer = tail.rfind(b"PK\x05\x06")
    if trailer < 0:
        return 0
    zip64_trailer = trailer - 76
    if zip64_trailer >= 0 and tail.startswith(b"PK\x06\x06", zip64_trailer):
        return int.from_bytes(tail[zip64_trailer + 32 : zip64_trailer + 40], "little")
    return int.from_bytes(tail[trailer + 10 : trailer + 12], "little")


class Container:
    """An open archive's records. `quirks` says how it differs from a zip that torch wrote."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        if error := identify.by_signature(file):
            raise error
        size = file.seek(0, os.SEEK_END)
        if _declared_entries(file, size) > problems.MAX_ENTRIES:
            raise problems.over_limit("the number of zip entries", problems.MAX_ENTRIES)
        try:
            self._zip = zipnames.open_zip(file)
        except _ZIP_ERRORS:
            raise problems.damaged("the zip's index is missing or broken; the file is probably truncated") from None
        self.quirks: list[str] = []
        self._digests: dict[str, str] = {}
        self._check_sizes(size)
        self.root, self._entries = self._index()

    @classmethod
    def open(cls, path: Path) -> "Container":
        if path.exists() and not path.is_file():
            raise problems.foreign("it is a folder" if path.is_dir() else "it is not a regular file")
        try:
            file = path.open("rb")
        except OSError as error:
            raise BcSuiteError(f"cannot read the file: {error.strerror}", id="unreadable-file") from None
        try:
            return cls(file)
        except BaseException:
            file.close()
            raise

    def close(self) -> None:
        self._file.close()

    def _check_sizes(self, size: int) -> None:
        entries = self._zip.infolist()
        if len(entries) > problems.MAX_ENTRIES:
            raise problems.over_limit("the number of zip entries", problems.MAX_ENTRIES)
        if sum(entry.compress_size for entry in entries) > size:
            raise problems.damaged("its entries overlap or run past the end of the file")
        limit = max(problems.MAX_EXPANDED_BYTES, problems.MAX_EXPANSION * size)
        if sum(entry.file_size for entry in entries) > limit:
            raise problems.over_limit("the expanded size in bytes", limit)

    def _head(self, entry: zipfile.ZipInfo) -> bytes:
        try:
            with self._zip.open(entry) as stream:
                return stream.read(identify.HEAD_BYTES)
        except _ZIP_ERRORS:
            return b""

    def _listing(self) -> list[tuple[str, zipfile.ZipInfo]]:
        listed = [(zipnames.name_of(entry), entry) for entry in self._zip.infolist()]
        # Where torch wrote a backslash, it is part of a name.
        if any(name.endswith(("\\data.pkl", "\\model.json")) and "/extra/" not in name for name, _ in listed):
            self.quirks.append("its entry names use backslashes")
            listed = [(name.replace("\\", "/"), entry) for name, entry in listed]
        return [(name.removeprefix("./"), entry) for name, entry in listed]

    def _find_root(self, files: dict[str, zipfile.ZipInfo]) -> str:
        if error := identify.as_package(files):
            raise error
        roots = _roots(set(files))
        if not roots:
            names = [name for name in files if not _is_litter(name)]
            raise identify.by_entries(names, lambda name: self._head(files[name]), self._file)
        root = min(roots, key=len)
        if any(not other.startswith(root) for other in roots):
            raise problems.foreign(f"it is a zip that holds {len(roots)} unpacked archives", "Zip each by itself.")
        return root

    def _index(self) -> tuple[str, dict[str, zipfile.ZipInfo]]:
        listed = self._listing()
        root = self._find_root({name: entry for name, entry in listed if not name.endswith("/")})
        entries, stray = {}, []
        for name, entry in listed:
            record = name.removeprefix(root)
            if not name.startswith(root) or _is_litter(record):
                stray.append(name)
            elif record in entries:
                raise problems.damaged("two entries have the same name")
            elif not name.endswith("/"):
                entries[record] = entry

        if not root:
            self.quirks.append("its top folder is missing")
        elif root.count("/") > 1:
            self.quirks.append(f"its files are nested in {root}")
        if stray:
            self.quirks.append(f"it has stray entries such as {stray[0]}")
        if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries.values()):
            self.quirks.append("it is compressed with a method other than deflate")
        return root.rstrip("/").rpartition("/")[2], entries

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def size(self, name: str) -> int:
        return self._entry(name).file_size

    def _entry(self, name: str) -> zipfile.ZipInfo:
        if name not in self._entries:
            raise problems.damaged(f"the record {name} is missing")
        return self._entries[name]

    @contextmanager
    def _reading(self, name: str) -> Iterator[IO[bytes]]:
        entry = self._entry(name)
        if entry.flag_bits & 1:
            raise problems.foreign("it is a password-protected zip")
        try:
            with self._zip.open(entry) as stream:
                try:
                    yield stream
                except zipfile.BadZipFile:  # Once an entry is open, only its checksum raises this.
                    raise problems.damaged(f"the record {name} fails its CRC check") from None
        except _ZIP_ERRORS as error:
            raise problems.damaged(f"the record {name} cannot be read ({error})") from None

    def chunks(self, name: str) -> Iterator[bytes]:
        """A record in pieces, so that none has to fit in memory. Its CRC and length are checked at the end."""
        total = 0
        with self._reading(name) as stream:
            while chunk := stream.read(_CHUNK):
                total += len(chunk)
                yield chunk
        if total != self.size(name):
            raise problems.damaged(f"the record {name} is shorter than the zip's index says")

    def read(self, name: str, limit: int = problems.MAX_PICKLE_BYTES) -> bytes:
        if self.size(name) > limit:
            raise problems.over_limit(f"the size in bytes of {name}", limit)
        return b"".join(self.chunks(name))

    def has_string_table(self) -> bool:
        """Whether the debug records are in the form that torch has written since 1.12."""
        for name, entry in self._entries.items():
            if name.startswith("code/") and name.endswith(".debug_pkl"):
                return b"FORMAT_WITH_STRING_TABLE" in self._head(entry)[:64]
        return False

    def digest(self, name: str) -> str:
        """The record's SHA-256."""
        if name not in self._digests:
            digest = hashlib.sha256()
            for chunk in self.chunks(name):
                digest.update(chunk)
            self._digests[name] = digest.hexdigest()
        return self._digests[name]

    def verify(self) -> None:
        for name in self:
            if name.startswith("code/") and name.endswith(".py"):
                identify.refuse_without_weights(self.read(name))
                continue
            for _ in self.chunks(name):
                pass
