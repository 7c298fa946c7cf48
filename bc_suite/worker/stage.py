"""Leaves word of what the worker is doing, for the host to read if it dies or hangs."""

from __future__ import annotations

import mmap
import os

_NAME_LENGTH = 32
_LENGTH = 512
_pages: list[mmap.mmap] = []


def report_to(descriptor: int) -> None:
    os.pwrite(descriptor, b" " * _LENGTH, 0)
    _pages.append(mmap.mmap(descriptor, _LENGTH))


def enter(name: str, request: str = "") -> None:
    """`request` names the saved request that is being made."""
    text = name.encode().ljust(_NAME_LENGTH)[:_NAME_LENGTH] + request.encode()
    for page in _pages:
        page[:] = text.ljust(_LENGTH)[:_LENGTH]
