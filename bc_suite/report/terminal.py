"""Writing to the terminal. Whatever came from an archive stays text here."""

import re
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager

import click

from bc_suite.findings import Progress
from bc_suite.report import activity

OPTIMISE_WARNING = (
    "under -O or PYTHONOPTIMIZE, torch's Python-level checks (its asserts) are off; bc-suite's verdicts are the same"
)
# A line is plain text, or pieces of text each with a colour ("" for none, or "bold").
Line = str | list[tuple[str, str]]
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def _spelled_out(character: re.Match[str]) -> str:
    return character[0].encode("unicode_escape").decode()


def safe(text: str) -> str:
    """With control and direction characters spelled out, so that none can act on a terminal or break XML."""
    return _UNSAFE.sub(_spelled_out, text)


def plain(line: Line) -> str:
    """One safe line, without its colours."""
    if not isinstance(line, str):
        line = "".join(text for text, _ in line)
    line = safe(line).replace("\n", "\\n")
    # A CI runner obeys a log line that starts with `::`, indented or not, or that holds `##[`.
    line = re.sub(r"^(\s*)::", r"\1\\::", line)
    return line.replace("##[", "##\\[")


def _coloured(text: str, colour: str) -> str:
    if not colour:
        return text
    if colour == "bold":
        return click.style(text, bold=True)
    return click.style(text, fg=colour)


def _styled(line: Line) -> str:
    if isinstance(line, str):
        return plain(line)
    return "".join(_coloured(plain(text), colour) for text, colour in line)


def show(lines: Iterable[Line], *, err: bool = False) -> None:
    text = "\n".join(map(_styled, lines))
    if not text:
        return
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    printable = text.encode(encoding, "backslashreplace").decode(encoding)
    click.echo(printable, err=err)


def emit(document: str) -> None:
    """A machine-readable report, already escaped."""
    click.echo(document.encode())


def show_code(name: str, code: str) -> None:
    code = code.rstrip("\n")
    heading: Line = [(f"# {name}", "bold")]
    show([heading])
    if not sys.stdout.isatty():
        show(code.split("\n"))
        return
    # rich is slow to import, and only a terminal needs it.
    from rich.console import Console
    from rich.syntax import Syntax

    Console().print(Syntax(safe(code), "python", theme="ansi_dark", line_numbers=True, word_wrap=True))


def _running_command() -> str:
    """With the file that it was given, if it takes one."""
    context = click.get_current_context(silent=True)
    if context is None:
        return "Working"
    return f"{context.command_path} {context.params.get('archive') or ''}".strip()


def progress_lines(title: str, *, slow: bool = False) -> AbstractContextManager[Progress]:
    """On stderr. Each counted step gets a line only if the work is `slow`."""
    return activity.as_lines(activity.Activity(title), lambda text: show([text], err=True), every_step=slow)


def progress(*, slow: bool = False) -> AbstractContextManager[Progress]:
    """Messages go to stderr, and so does what is being done: as a bar on a terminal, and elsewhere as lines."""
    if sys.stderr.isatty():
        return activity.as_bar(activity.Activity(_running_command()), plain)
    return progress_lines(_running_command(), slow=slow)
