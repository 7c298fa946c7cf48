"""Does a TorchScript archive that one torch release wrote still mean the same under another?

The names in `__all__` are the public Python API. Every module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from bc_suite.findings import BcSuiteError, Finding

if TYPE_CHECKING:
    from bc_suite.jobs.check import check
    from bc_suite.jobs.record import Call
    from bc_suite.jobs.record import Recording
    from bc_suite.jobs.record import record
    from bc_suite.jobs.check.results import CheckReport
    from bc_suite.jobs.check.results import Result

__all__ = ["BcSuiteError", "Call", "CheckReport", "Finding", "Recording", "Result", "check", "record"]

_HOMES = {
    "check": "check",
    "record": "record",
    "Call": "record",
    "Recording": "record",
    "CheckReport": "results",
    "Result": "results",
}


def __getattr__(name: str) -> object:
    # Loaded on first use: every pytest run imports this package, whether or not it asks for the plugin.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"bc_suite.commands.{_HOMES[name]}"), name)
