"""Decoding a stored JSON file whose `format` may be one that only a later bc-suite reads."""

from dataclasses import dataclass
from typing import Protocol, TypeVar

import msgspec


class _HasFormat(Protocol):
    format: int


T = TypeVar("T", bound=_HasFormat)


class Versioned(msgspec.Struct):
    """What every format has."""

    format: int


@dataclass
class NewerFormat(ValueError):
    version: int
    newest: int

    def __str__(self) -> str:
        return f"format {self.version}, newer than this bc-suite reads ({self.newest})"


def decode(text: str, kind: type[T], newest: int) -> T:
    """Raises NewerFormat, whether or not the file fits `kind`; or else msgspec's errors."""
    try:
        stored = msgspec.json.decode(text, type=kind)
    except msgspec.ValidationError:
        _refuse_newer(msgspec.json.decode(text, type=Versioned).format, newest)
        raise
    _refuse_newer(stored.format, newest)
    return stored


def _refuse_newer(version: int, newest: int) -> None:
    if version > newest:
        raise NewerFormat(version, newest)
