"""bc-suite check"""

import click

from bc_suite.cli import common
from bc_suite.golden.record import Tolerance
from bc_suite.jobs.check import CheckOptions, check
from bc_suite.known_breaks import KnownBreaks
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings
from bc_suite.report import checks, machine, terminal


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
@common.condition_options
@common.tolerance_options
@common.strict_option
@common.load_only_option
@click.option("--round-trip", is_flag=True, help="Also save each archive under this torch, load that, and compare.")
@common.known_breaks_option
@click.option("--accept-graphs", is_flag=True, help="Replace the graph snapshots that differ, where the outputs match.")
@click.option("--require-accelerator", is_flag=True, help="Take no stand-in for the pinned-memory runs.")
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
    strict: bool,
    load_only: bool,
    round_trip: bool,
    rtol: float | None,
    atol: float | None,
    min_cosine: float | None,
    form: str,
    verbose: bool,
) -> int:
    options = CheckOptions(
        known_breaks=KnownBreaks.given(known_breaks),
        accept_graphs=accept_graphs,
        require_accelerator=require_accelerator,
        strict=strict,
        load_only=load_only,
        round_trip=round_trip,
        tolerance=Tolerance.given(rtol, atol, min_cosine),
    )
    with terminal.progress() as progress, Reader(settings, progress) as reader:
        report = check(reader, paths, options, keyword)
    if form == "text":
        terminal.show(checks.lines(report, verbose=verbose))
    elif form == "json":
        terminal.emit(machine.as_json(report))
    elif form == "junit":
        terminal.emit(machine.as_junit("bc-suite check", machine.check_items(report), report.findings))
    else:
        terminal.emit(machine.as_github(machine.check_items(report), report.findings, checks.summary(report)))
    return report.exit_code
