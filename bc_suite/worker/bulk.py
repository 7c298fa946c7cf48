"""Where the elements of large tensors go. In a replay they travel in a file, since text would take many times the
memory; the host's `readers.bulk` is the other end.
"""

from __future__ import annotations

import base64
import contextlib
import hashlib
import io
import os
import zlib
from typing import Any, Container, Iterator


class OverLimit(Exception):
    pass


def _in_message(memory: Any) -> dict[str, Any]:
    return {"data": base64.b64encode(memory).decode()}


class Inline:
    """In the message itself. Unless it `spells_numbers`, even a small tensor goes as bytes, which is quicker.

    Bytes whose CRC-32 is among the `checksums` go as that alone, since the host has nothing more to learn from them.
    """

    spells_numbers = True
    checksums: Container[int] = ()

    def admit(self, size: int) -> None:
        """Raises OverLimit if so many bytes would be too many."""

    def small(self, memory: Any) -> dict[str, Any]:
        """The fields by which an encoded tensor gives these bytes."""
        return self._abridged(memory) or _in_message(memory)

    def large(self, memory: Any) -> dict[str, Any]:
        return self._abridged(memory) or self.put(memory)

    def _abridged(self, memory: Any) -> dict[str, Any] | None:
        if not self.checksums:
            return None
        checksum = zlib.crc32(memory)
        return {"digest": {"crc": checksum}} if checksum in self.checksums else None

    def put(self, memory: Any) -> dict[str, Any]:
        return _in_message(memory)

    def read(self, spec: dict[str, Any], memory: Any) -> None:
        """Fills `memory` with the bytes that an encoded tensor gives."""
        memory[:] = base64.b64decode(spec["data"])


class Checksums(Inline):
    """Nowhere: it is enough to know whether they change."""

    def put(self, memory: Any) -> dict[str, Any]:
        return {"checksum": zlib.crc32(memory)}


class InFile(Inline):
    """Inputs are read from a file, and results are added to its end, each distinct one once."""

    def __init__(self, path: str, most_bytes: int) -> None:
        self._path = path
        self._most_bytes = most_bytes
        self._written = 0
        self._inputs: io.BufferedReader | None = None
        self._places: dict[bytes, list[int]] = {}

    def admit(self, size: int) -> None:
        if size > self._most_bytes:
            raise OverLimit

    def put(self, memory: Any) -> dict[str, Any]:
        digest = hashlib.sha256(memory).digest()
        if digest not in self._places:
            self._written += len(memory)
            self.admit(self._written)
            with open(self._path, "ab") as file:
                self._places[digest] = [file.seek(0, os.SEEK_END), len(memory)]
                file.write(memory)
        return {"stored_at": self._places[digest]}

    def read(self, spec: dict[str, Any], memory: Any) -> None:
        start, _ = spec["stored_at"]
        if self._inputs is None:
            self._inputs = open(self._path, "rb")  # noqa: SIM115
        self._inputs.seek(start)
        self._inputs.readinto(memory)

    def close(self) -> None:
        if self._inputs:
            self._inputs.close()


_routes = [Inline()]


def route() -> Inline:
    return _routes[-1]


@contextlib.contextmanager
def routed(other: Inline) -> Iterator[None]:
    _routes.append(other)
    try:
        yield
    finally:
        _routes.pop()
