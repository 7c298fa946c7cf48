"""The torch side of the stand-in accelerator, whose library is compiled from stand_in.cpp."""

from __future__ import annotations

import ctypes
import os
import types
from typing import Any

import torch

NAME = "standin"


def installation() -> dict[str, Any]:
    """What a compiler must know of this torch."""
    return {"folder": os.path.dirname(torch.__file__), "cxx11_abi": torch.compiled_with_cxx11_abi()}


def register(library: str) -> None:
    ctypes.CDLL(library).bc_suite_register_stand_in()
    torch.utils.rename_privateuse1_backend(NAME)
    device_module = types.ModuleType(NAME)
    vars(device_module).update(
        is_available=lambda: True,
        is_initialized=lambda: True,
        device_count=lambda: 1,
        current_device=lambda: 0,
        manual_seed_all=lambda seed: None,
        _is_in_bad_fork=lambda: False,
    )
    torch._register_device_module(NAME, device_module)
