"""bc-suite check"""

import click

from bc_suite.cli import common
from bc_suite.jobs.check import CheckOptions, check
from bc_suite.known_breaks import KnownBreaks
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings
from bc_suite.report import machine, terminal, text


@click.command(
    "check",
    short_help="Replay archives, and compare their graphs and outputs with their goldens.",
    help="Replay archives under a torch, and compare their graphs and outputs with their goldens.\n\n"
    "Each PATH is an archive or a folder to search. Without one, the bundled corpus is checked.",
)
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@common.torch_options
@common.selection_options
@common.run_options
@common.memory_option
@common.known_breaks_option
@click.option(
    "--accept-graphs", is_flag=True, help="Replace the graph snapshots that differ. Outputs are never replaced."
)
@click.option("--require-accelerator", is_flag=True, help="Count a pinned-memory run that can't be done as unchecked.")
@common.format_option("junit", "github")
@common.verbose_option
@common.guarded
@common.with_settings
def command(
    paths: tuple[str, ...],
    settings: RunSettings,
    keyword: str | None,
    known_breaks: str | None,
    accept_graphs: bool,
    require_accelerator: bool,
    form: str,
    verbose: bool,
) -> int:
    options = CheckOptions(
        known_breaks=KnownBreaks.given(known_breaks),
        accept_graphs=accept_graphs,
        require_accelerator=require_accelerator,
    )
    with terminal.progress() as progress, Reader(settings, progress) as reader:
        report = check(reader, paths, options, keyword)
    if form == "text":
        terminal.show(text.check_lines(report, verbose=verbose))
    elif form == "json":
        terminal.emit(machine.as_json(report))
    elif form == "junit":
        terminal.emit(machine.as_junit("bc-suite check", machine.check_items(report), report.findings))
    else:
        terminal.emit(machine.as_github(machine.check_items(report), report.findings, text.summary(report)))
    return report.exit_code
