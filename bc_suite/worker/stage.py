"""Leaves word of what the worker is doing, for the host to read if it dies or hangs."""

from __future__ import annotations

import mmap
import os

_LENGTH = 32
_pages: list[mmap.mmap] = []


def report_to(descriptor: int) -> None:
    os.pwrite(descriptor, b" " * _LENGTH, 0)
    _pages.append(mmap.mmap(descriptor, _LENGTH))


def enter(name: str) -> None:
    for page in _pages:
        page[:] = name.encode().ljust(_LENGTH)[:_LENGTH]
