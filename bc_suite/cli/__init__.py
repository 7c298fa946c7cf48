"""The command line. Each command's module is imported only when it is asked for, so that `inspect` starts fast."""

import gc
import importlib
import os
import sys
from typing import Any

import click

from bc_suite.cli.common import exiting_on_errors, warn_if_optimised

_COMMANDS = ("check", "migrate", "record", "locate", "inspect", "diff", "gate", "schemas", "upgrade", "matrix", "envs")


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
        with exiting_on_errors():  # --help and --version print too.
            return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"{__name__}.{cmd_name}").command if cmd_name in _COMMANDS else None


# Help is given as text, never as a docstring, which -OO would remove.
@click.group(
    "bc-suite",
    cls=_Commands,
    help="Does a TorchScript archive that one torch release wrote still mean the same under another?",
    epilog="Exit status: 0 nothing incompatible, 1 an incompatibility, 2 could not check.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="bc-suite")
def main() -> None:
    # Syntax trees and reports are many objects in few cycles, which the default would scan again and again.
    gc.set_threshold(1_000_000)
    warn_if_optimised()
