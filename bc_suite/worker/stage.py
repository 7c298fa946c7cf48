"""Leaves word of what the worker is doing, for the host to read if it dies or hangs."""

from __future__ import annotations

import os

_descriptors: list[int] = []


def report_to(descriptor: int) -> None:
    _descriptors.append(descriptor)


def enter(name: str) -> None:
    for descriptor in _descriptors:
        os.pwrite(descriptor, name.encode().ljust(32), 0)
