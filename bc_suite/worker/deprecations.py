"""Hearing torch say that something which an archive does will stop working."""

from __future__ import annotations

import re
import warnings
from functools import lru_cache
from typing import Any

import torch

_DEPRECATED = re.compile("deprecat|will be removed", re.IGNORECASE)
# These are said of every archive, and tell nothing about this one.
_OF_THE_LOADER = re.compile(
    r"torch\.jit\.\w+`? is (deprecated|not supported)|Lite Interpreter is deprecated|^TorchScript"
)
_MOST = 10

_heard: list[str] = []
_listening = [False]


@lru_cache(maxsize=256)
def _deprecation(warning: str) -> str | None:
    """In one line, if it is one."""
    text = " ".join(warning.partition(" (Triggered internally")[0].split())[:600]
    return text if _DEPRECATED.search(text) and not _OF_THE_LOADER.search(text) else None


def _hear(message: Warning | str, *_: Any, **__: Any) -> None:
    if _listening[0] and len(_heard) < _MOST:
        text = _deprecation(str(message))
        if text and text not in _heard:
            _heard.append(text)


def install() -> None:
    """No warning is printed from here on."""
    warnings.simplefilter("always")
    warnings.showwarning = _hear
    if hasattr(torch, "set_warn_always"):
        torch.set_warn_always(True)  # Or only the first archive in a worker would draw it.


class listening:
    """A generator would cost more than many of the calls that it wraps."""

    def __enter__(self) -> None:
        _listening[0] = True

    def __exit__(self, *_: object) -> None:
        _listening[0] = False


def take() -> list[str]:
    heard = list(_heard)
    _heard.clear()
    return heard
