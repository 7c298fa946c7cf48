"""bc-suite matrix"""

from pathlib import Path

import click

from bc_suite.cli import common
from bc_suite.files import mode_for, refuse_overwrite, write_file
from bc_suite.findings import BcSuiteError
from bc_suite.folders import Search
from bc_suite.jobs.check import CheckOptions, select
from bc_suite.jobs.matrix import choose_readers, code_of, matrix
from bc_suite.known_breaks import KnownBreaks
from bc_suite.readers.settings import RunSettings
from bc_suite.report import machine, matrix_page, terminal
from bc_suite.report import matrix as matrix_text


@click.command(
    "matrix",
    short_help="Check archives under many releases, and show who can read what.",
    help="Check archives under several releases, older and newer, and give each one's working range.\n\n"
    "Each PATH is an archive or a folder to search. Without one, the bundled corpus is used.",
)
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option(
    "--torch",
    "torches",
    metavar="R1,R2,...",
    multiple=True,
    help="The readers, installed on demand; or `installed`, or `all` (70 GB or more).",
)
@click.option("--python", "pythons", metavar="EXE", multiple=True, help="Add this interpreter's torch as a reader.")
@click.option(
    "--html",
    metavar="FILE",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Also write one self-contained page.",
)
@common.selection_options
@common.run_options
@common.condition_options
@common.strict_option
@common.load_only_option
@common.known_breaks_option
@common.format_option()
@common.verbose_option
@common.guarded
@common.with_settings
def command(
    paths: tuple[str, ...],
    torches: tuple[str, ...],
    pythons: tuple[str, ...],
    html: Path | None,
    settings: RunSettings,
    keyword: str | None,
    known_breaks: str | None,
    strict: bool,
    load_only: bool,
    form: str,
    verbose: bool,
) -> int:
    if html and html.is_file() and html.suffix.lower() not in (".html", ".htm"):
        raise BcSuiteError(f"--html would replace {html}, which is not a page")
    readers = choose_readers(torches, pythons, settings)
    search = Search()
    subjects = select(paths, keyword, search)
    if html:
        inputs = [*(subject.path for subject in subjects), *settings.files]
        if known_breaks:
            inputs.append(known_breaks)
        refuse_overwrite([html], inputs)
    options = CheckOptions(known_breaks=KnownBreaks.given(known_breaks), strict=strict, load_only=load_only)
    with terminal.progress() as progress:
        report = matrix(readers, subjects, options, progress)
    report.findings.extend(search.findings())
    if form == "json":
        terminal.emit(machine.as_json(report))
    else:
        terminal.show(matrix_text.lines(report, verbose=verbose))
    if html:
        code = [code_of(subject) for subject in subjects]
        write_file(html, matrix_page.html(report, code), mode_for(subject.path for subject in subjects))
        terminal.show([f"Wrote {html}"], err=True)
    return report.exit_code
