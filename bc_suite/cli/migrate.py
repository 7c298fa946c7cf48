"""bc-suite migrate"""

from pathlib import Path

import click

from bc_suite.cli import common
from bc_suite.jobs.migrate import MigrateOptions, migrate
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings
from bc_suite.report import machine, migration, migration_page, terminal


@click.command(
    "migrate",
    short_help="From a folder of models to one that is verified under a new torch.",
    help="Record each model in FOLDER under a torch that it can trust, check it under the new one, upgrade it if it "
    "differs, and write what matches to the output folder.\n\n"
    "Inputs are guessed. To give real ones, edit migrate.toml in the output folder and run the command again.",
    epilog="Exit status: 1 if a model is blocked, else 2 if one is unverified, else 0.",
)
@click.argument("folder", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--output", "-o", required=True, metavar="FOLDER", type=click.Path(path_type=Path), help="Where to write."
)
@common.torch_options
@click.option(
    "--from",
    "from_release",
    metavar="RELEASE",
    help="The release in production.  [default: one that could have written each file, if they all agree]",
)
@click.option("--from-python", metavar="EXE", help="The interpreter in production.")
@click.option("--no-install", is_flag=True, help="Trust only releases that are installed; download none.")
@common.run_options
@common.memory_option
@common.format_option()
@common.verbose_option
@common.guarded
@common.with_settings
def command(
    folder: Path,
    output: Path,
    from_release: str | None,
    from_python: str | None,
    no_install: bool,
    form: str,
    verbose: bool,
    settings: RunSettings,
) -> int:
    options = MigrateOptions(from_release=from_release, from_python=from_python, install=not no_install)
    with terminal.progress(slow=True) as progress, Reader(settings, progress) as reader:
        report = migrate(reader, folder, output, options, migration_page.html)
    if form == "json":
        terminal.emit(machine.as_json(report))
    else:
        terminal.show(migration.lines(report, verbose=verbose))
    return report.exit_code
