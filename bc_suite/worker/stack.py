"""Importing a torch whose libraries ask for an executable stack, as the wheels of 1.10 and 1.12 do."""

import importlib
import os
import sys

# From 2.41 on, glibc grants such a stack only to a process that was started with this.
_TUNABLE = "glibc.rtld.execstack=2"


def import_torch() -> None:
    """Imports torch, starting this program again if it must. Any other torch keeps the safer stack."""
    try:
        importlib.import_module("torch")
    except (ImportError, OSError) as error:
        tunables = list(filter(None, os.environ.get("GLIBC_TUNABLES", "").split(":")))
        if "cannot enable executable stack" not in str(error) or _TUNABLE in tunables:
            raise
        os.environ["GLIBC_TUNABLES"] = ":".join([*tunables, _TUNABLE])
        os.execv(sys.executable, [sys.executable, *sys.argv])
