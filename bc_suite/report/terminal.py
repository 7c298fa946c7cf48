"""Writing to the terminal. Whatever came from an archive stays text here."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import click

from bc_suite.findings import Progress, Step

OPTIMISE_WARNING = (
    "under -O or PYTHONOPTIMIZE, torch's Python-level checks (its asserts) are off; bc-suite's verdicts are the same"
)
# A line is plain text, or pieces of text each with a colour ("" for none, or "bold").
Line = str | list[tuple[str, str]]
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def safe(text: str) -> str:
    """With control and direction characters spelled out, so that none can act on a terminal or break XML."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def plain(line: Line) -> str:
    text = safe(line if isinstance(line, str) else "".join(text for text, _ in line)).replace("\n", "\\n")
    # A CI runner obeys a log line that starts with `::`, indented or not, or that holds `##[`.
    return re.sub(r"^(\s*)::", r"\1\\::", text).replace("##[", "##\\[")


def _styled(line: Line) -> str:
    if isinstance(line, str):
        return plain(line)
    return "".join(
        click.style(plain(text), fg=None if colour == "bold" else colour, bold=colour == "bold" or None)
        if colour
        else plain(text)
        for text, colour in line
    )


def show(lines: Iterable[Line], *, err: bool = False) -> None:
    if text := "\n".join(map(_styled, lines)):
        encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
        click.echo(text.encode(encoding, "backslashreplace").decode(encoding), err=err)


def emit(document: str) -> None:
    """A machine-readable report, already escaped."""
    click.echo(document.encode())


def show_code(name: str, code: str) -> None:
    show([[(f"# {name}", "bold")]])
    if not sys.stdout.isatty():
        show(code.rstrip("\n").split("\n"))
        return
    from rich.console import Console
    from rich.syntax import Syntax

    Console().print(Syntax(safe(code.rstrip("\n")), "python", theme="ansi_dark", line_numbers=True, word_wrap=True))


@contextmanager
def progress(*, slow: bool = False) -> Iterator[Progress]:
    """Messages go to stderr. On a terminal counted work gets a bar, and elsewhere a line a step if it is `slow`."""
    if not sys.stderr.isatty():

        def log(step: Step) -> None:
            if not step.total:
                show([step.text], err=True)
            elif slow:
                show([f"[{step.done + 1}/{step.total}] {step.text}"], err=True)

        yield log
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", visible=False)

        def update(step: Step) -> None:
            if step.total:
                bar.update(task, description=plain(step.text), completed=step.done, total=step.total, visible=True)
            else:
                bar.console.print(plain(step.text), markup=False, highlight=False)

        yield update
