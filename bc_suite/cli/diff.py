"""bc-suite diff"""

from pathlib import Path

import click

from bc_suite.cli import common
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK
from bc_suite.jobs.diff import diff
from bc_suite.report import differences, machine, terminal


@click.command(
    "diff",
    short_help="Show what differs between two archives.",
    help="Show what differs between two archives in calls, code, structure and weights, without torch. Value names, "
    "debug records and zip order are ignored. Exits 1 if anything differs.",
)
@click.argument("a", type=click.Path(path_type=Path))
@click.argument("b", type=click.Path(path_type=Path))
@common.format_option()
@common.verbose_option
@common.guarded
def command(a: Path, b: Path, form: str, verbose: bool) -> int:
    with terminal.progress():
        findings = diff(a, b)
    if form == "json":
        terminal.emit(machine.as_json({"a": str(a), "b": str(b), "findings": findings}))
    else:
        terminal.show(differences.diff_lines((str(a), str(b)), findings, verbose=verbose))
    return EXIT_INCOMPATIBLE if findings else EXIT_OK
