"""Does a TorchScript archive that one torch release wrote still mean the same under another?

The names in `__all__` are the public Python API. Every module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from bc_suite.findings import BcSuiteError, Finding

if TYPE_CHECKING:
    from bc_suite.api import Call, CheckReport, MigrationReport, Recording, Result, check, migrate, record

__all__ = [
    "BcSuiteError",
    "Call",
    "CheckReport",
    "Finding",
    "MigrationReport",
    "Recording",
    "Result",
    "check",
    "migrate",
    "record",
]


def __getattr__(name: str) -> object:
    # Loaded on first use: every pytest run imports this package, whether or not it asks for the plugin.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("bc_suite.api"), name)
