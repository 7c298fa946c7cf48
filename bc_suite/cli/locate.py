"""bc-suite locate"""

from pathlib import Path

import click

from bc_suite.cli import common
from bc_suite.golden.record import Tolerance
from bc_suite.jobs.locate import LocateOptions, locate, write_repros
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings
from bc_suite.report import machine, terminal
from bc_suite.report.locate import locate_lines


@click.command(
    "locate",
    short_help="Name the operator calls that changed since an archive's golden.",
    help="Run an archive's golden under the release that recorded it, and make each operator call again, alone and on "
    "the same operands, under another torch. If the outputs differ and no call does, try the optimiser and the loader.",
)
@click.argument("archive")
@common.torch_options
@click.option("--from-python", metavar="EXE", help="The old torch's interpreter.  [default: the golden's release]")
@common.run_options
@click.option(
    "--from-load-library", "from_libraries", multiple=True, metavar="LIB", help="The same, for the old torch."
)
@click.option("--from-import", "from_imports", multiple=True, metavar="MODULE", help="The same, for the old torch.")
@common.memory_option
@common.tolerance_options
@click.option("--repros", metavar="FOLDER", help="Write each changed call's script there.")
@common.format_option()
@common.verbose_option
@common.guarded
@common.with_settings
def command(
    archive: str,
    settings: RunSettings,
    from_python: str | None,
    from_libraries: tuple[str, ...],
    from_imports: tuple[str, ...],
    rtol: float | None,
    atol: float | None,
    min_cosine: float | None,
    repros: str | None,
    form: str,
    verbose: bool,
) -> int:
    options = LocateOptions(
        from_python=from_python,
        from_imports=from_imports,
        from_libraries=from_libraries,
        tolerance=Tolerance.given(rtol, atol, min_cosine),
    )
    with terminal.progress() as progress, common.naming(archive), Reader(settings, progress) as reader:
        report = locate(reader, Path(archive), options)
    scripts = write_repros(report, Path(repros)) if repros else []
    if form == "json":
        terminal.emit(machine.as_json(report))
    else:
        terminal.show(locate_lines(report, list(map(str, scripts)), verbose=verbose))
    return report.exit_code
