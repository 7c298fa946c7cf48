"""Leaves word of what the worker is doing, for the host to read if it dies or seems to hang.

The page has the stage, how many saved requests have been begun, and the name of the one that is being made.
"""

from __future__ import annotations

import mmap
import os

_STAGE, _BEGUN, _REQUEST = slice(0, 32), slice(32, 40), slice(40, 512)
_pages: list[mmap.mmap] = []


def report_to(descriptor: int) -> None:
    os.pwrite(descriptor, b" " * _REQUEST.stop, 0)
    _pages.append(mmap.mmap(descriptor, _REQUEST.stop))


def _write(field: slice, text: str) -> None:
    length = field.stop - field.start
    for page in _pages:
        page[field] = text.encode().ljust(length)[:length]


def enter(name: str) -> None:
    _write(_STAGE, name)
    _write(_REQUEST, "")


def begin_request(name: str) -> None:
    _write(_REQUEST, name)
    for page in _pages:
        _write(_BEGUN, str(int(page[_BEGUN].strip() or 0) + 1))
