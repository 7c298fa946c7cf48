"""Options that several commands share, and turning errors into messages and exit codes."""

import contextlib
import dataclasses
import functools
import os
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, ParamSpec, TypeVar

import click

from bc_suite.findings import EXIT_UNCHECKED, BcSuiteError
from bc_suite.readers.settings import DEFAULT_TIMEOUT, RunSettings
from bc_suite.report import terminal
from bc_suite.report.terminal import OPTIMISE_WARNING

P = ParamSpec("P")
F = TypeVar("F", bound=Callable[..., Any])


def stacked(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    return lambda function: functools.reduce(lambda inner, option: option(inner), reversed(options), function)


torch_options = stacked(
    click.option("--torch", metavar="RELEASE", help="Use this release, such as 2.5, installing it on demand."),
    click.option("--python", metavar="EXE", help="Use this interpreter's torch.  [default: the running one]"),
)
run_options = stacked(
    click.option(
        "--timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        show_default=True,
        metavar="S",
        help="Seconds that one archive may take.",
    ),
    click.option(
        "--load-library", "load_libraries", multiple=True, metavar="LIB", help="A shared library of custom operators."
    ),
    click.option(
        "--import",
        "imports",
        multiple=True,
        metavar="MODULE",
        help="A module or .py file that registers custom operators.",
    ),
)
condition_options = stacked(
    click.option("--device", metavar="cpu|cuda[:N]", help="Put the module and its inputs on this device."),
    click.option("--engine", metavar="NAME", help="The quantized engine, such as fbgemm or qnnpack."),
    click.option("--no-optimiser", is_flag=True, help="Call the model with torch's optimiser off."),
)
tolerance_options = stacked(
    click.option("--rtol", type=float, metavar="X", help="Relative tolerance for every float."),
    click.option("--atol", type=float, metavar="X", help="Absolute tolerance for every float."),
    click.option("--min-cosine", type=float, metavar="X", help="Also accept an output with this cosine similarity."),
)
strict_option = click.option("--strict", is_flag=True, help="Count a fixture whose run was skipped as unchecked.")
load_only_option = click.option("--load-only", is_flag=True, help="Ask only whether it loads, and compare no outputs.")
selection_options = stacked(
    click.option(
        "-k", "keyword", metavar="EXPR", help="Only archives whose names match, as in 'zeros and not legacy'."
    ),
    click.option(
        "--jobs", "-j", type=click.IntRange(1), metavar="N", help="Worker processes.  [default: the cores, up to 4]"
    ),
)
memory_option = click.option(
    "--memory-cap", type=click.IntRange(1), metavar="MIB", help="Memory that a worker may add to torch's own (Linux)."
)
known_breaks_option = click.option("--known-breaks", metavar="FILE", help="Your own known-breaks file.")
verbose_option = click.option("--verbose", "-v", is_flag=True, help="List everything, and shorten nothing.")


def format_option(*more: str) -> Callable[[F], F]:
    return click.option(
        "--format", "form", type=click.Choice(["text", "json", *more]), default="text", show_default=True
    )


def with_settings(command: Callable[..., int]) -> Callable[..., int]:
    """Gathers the options that are named after fields of RunSettings into one argument, `settings`."""
    names = {field.name for field in dataclasses.fields(RunSettings)}

    @functools.wraps(command)
    def run(**given: Any) -> int:
        settings = RunSettings(**{name: given.pop(name) for name in names & set(given)})
        return command(settings=settings, **given)

    return run


def warn_if_optimised() -> None:
    if sys.flags.optimize:
        terminal.show([f"warning: {OPTIMISE_WARNING}"], err=True)


@contextlib.contextmanager
def naming(archive: object) -> Iterator[None]:
    """Puts the file's name before an error about its contents."""
    try:
        yield
    except BcSuiteError as error:
        if error.id not in ("not-torchscript", "damaged-archive", "limit-exceeded", "unreadable-file"):
            raise
        raise BcSuiteError(f"{archive}: {error}", id=error.id, next_step=error.next_step) from None


def show_error(error: BcSuiteError) -> None:
    first, *rest = str(error).split("\n")
    step = [f"Next: {error.next_step}"] if error.next_step else []
    terminal.show([[("error: ", "red"), (first, "")], *rest, *step], err=True)


def guarded(command: Callable[P, int]) -> Callable[P, None]:
    """Exits with what the command returns, or with 2 and a message."""

    @functools.wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        # Ending by an exception lets workers, partial files and half-done installs be cleaned up.
        with contextlib.suppress(ValueError):
            signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
        with exiting_on_errors():
            sys.exit(command(*args, **kwargs))

    return run


@contextlib.contextmanager
def exiting_on_errors() -> Iterator[None]:
    try:
        if sys.stdout is None:
            raise BcSuiteError("stdout is closed, so there is nowhere to report")
        yield
    except BcSuiteError as error:
        _exit(EXIT_UNCHECKED, error)
    except KeyboardInterrupt:
        terminal.show(["interrupted"], err=True)
        _exit(128 + signal.SIGINT)
    except BrokenPipeError:
        _exit(128 + signal.SIGPIPE)
    except MemoryError:
        _exit(EXIT_UNCHECKED, BcSuiteError("there is not enough memory"))
    except OSError as error:
        _exit(EXIT_UNCHECKED, BcSuiteError(f"{error.filename or 'the system refused'}: {error.strerror or error}"))


def _exit(code: int, error: BcSuiteError | None = None) -> NoReturn:
    if error:
        with contextlib.suppress(OSError):
            show_error(error)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            # Python would try again on its way out, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(code)
