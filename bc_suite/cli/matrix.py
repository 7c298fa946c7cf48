"""bc-suite matrix"""

from pathlib import Path
from typing import Any

import click

from bc_suite.cli import common
from bc_suite.jobs.matrix import code_of
from bc_suite.jobs.matrix import matrix
from bc_suite.files import refuse_overwrite, write_file
from bc_suite.findings import BcSuiteError
from bc_suite.report import machine, terminal
from bc_suite.report import matrix as render


@click.command(
    "matrix",
    short_help="Check archives under many releases, and show who can read what.",
    help="Check archives under several releases, older and newer, and give each one's working range.\n\n"
    "Each PATH is an archive or a folder to search. Without one, the bundled corpus is used.",
)
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option(
    "--torch",
    metavar="R1,R2,...",
    multiple=True,
    help="The readers, installed on demand; or `installed`, or `all` (70 GB or more).",
)
@click.option("--python", metavar="EXE", multiple=True, help="Add this interpreter's torch as a reader.")
@click.option(
    "--html",
    metavar="FILE",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Also write one self-contained page.",
)
@common.selection_options
@common.run_options
@common.known_breaks_option
@common.format_option()
@common.verbose_option
@common.guarded
def command(html: Path | None, form: str, verbose: bool, **options: Any) -> int:
    if html and html.is_file() and html.suffix.lower() not in (".html", ".htm"):
        raise BcSuiteError(f"--html would replace {html}, which is not a page")
    with terminal.progress() as progress:
        report, subjects = matrix(progress=progress, **options)
    if html:
        inputs = [subject.path for subject in subjects] + [*options["imports"], *options["load_libraries"]]
        refuse_overwrite([html], filter(None, [*inputs, options["known_breaks"]]))
    if form == "json":
        terminal.emit(machine.as_json(report))
    else:
        terminal.show(render.lines(report, verbose=verbose))
    if html:
        write_file(html, render.html(report, list(map(code_of, subjects))))
        terminal.show([f"Wrote {html}"], err=True)
    return report.exit_code
