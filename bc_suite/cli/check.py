"""bc-suite check"""

import click

from bc_suite.cli import common
from bc_suite.findings import BcSuiteError
from bc_suite.golden.record import Tolerance
from bc_suite.jobs.check import CheckOptions, CheckReport, check
from bc_suite.known_breaks import KnownBreaks
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings
from bc_suite.report import checks, machine, terminal


def _show_repro(report: CheckReport) -> None:
    if report.repros:
        terminal.emit(report.repros[0].rstrip("\n"))
    else:
        terminal.show([f"There is no failure with a script. {checks.summary(report)}"], err=True)


@click.command(
    "check",
    short_help="Replay archives, and compare their graphs and outputs with their goldens.",
    help="Replay archives under a torch, and compare their graphs and outputs with their goldens.\n\n"
    "Each PATH is an archive or a folder to search. Without one, the bundled corpus is checked.",
)
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@common.torch_options
@click.option("--from", "from_release", metavar="RELEASE", help="Report only what differs from this base release.")
@click.option("--from-python", metavar="EXE", help="The same, for this interpreter's torch, such as the base build.")
@click.option("--replacement", metavar="NEW", help="Hold this TorchScript, .pt2 or ONNX file to the golden of PATH.")
@click.option("--accept", metavar="ID", multiple=True, help="Pass a replacement in spite of this doubt about it.")
@common.selection_options
@common.run_options
@common.memory_option
@common.condition_options
@common.tolerance_options
@common.strict_option
@common.load_only_option
@click.option("--round-trip", is_flag=True, help="Also save each archive under this torch, load that, and compare.")
@common.known_breaks_option
@click.option("--freeze-results", is_flag=True, help="Store what this torch gives where a known break applies.")
@click.option("--accept-graphs", is_flag=True, help="Replace the graph snapshots that differ, where the outputs match.")
@click.option("--require-accelerator", is_flag=True, help="Take no stand-in for the pinned-memory runs.")
@click.option("--repro", is_flag=True, help="Print only a script that shows the first failure, and needs only torch.")
@common.format_option("junit", "github")
@common.verbose_option
@common.guarded
@common.with_settings
def command(
    paths: tuple[str, ...],
    settings: RunSettings,
    from_release: str | None,
    from_python: str | None,
    replacement: str | None,
    accept: tuple[str, ...],
    keyword: str | None,
    known_breaks: str | None,
    freeze_results: bool,
    accept_graphs: bool,
    require_accelerator: bool,
    strict: bool,
    load_only: bool,
    round_trip: bool,
    rtol: float | None,
    atol: float | None,
    min_cosine: float | None,
    repro: bool,
    form: str,
    verbose: bool,
) -> int:
    if repro and form != "text":
        raise BcSuiteError("--repro prints a script, and --format a report; JSON has each finding's script as `repro`")
    if repro and replacement is not None:
        raise BcSuiteError("there is no script for a replacement, so --repro can't be mixed with --replacement")
    options = CheckOptions(
        known_breaks=KnownBreaks.given(known_breaks),
        freeze_results=freeze_results,
        accept_graphs=accept_graphs,
        require_accelerator=require_accelerator,
        strict=strict,
        load_only=load_only,
        round_trip=round_trip,
        tolerance=Tolerance.given(rtol, atol, min_cosine),
        from_release=from_release,
        from_python=from_python,
        replacement=replacement,
        accept=accept,
    )
    with terminal.progress() as progress, Reader(settings, progress) as reader:
        report = check(reader, paths, options, keyword)
    if repro:
        _show_repro(report)
    elif form == "text":
        terminal.show(checks.lines(report, verbose=verbose))
    elif form == "json":
        terminal.emit(machine.as_json(report))
    elif form == "junit":
        terminal.emit(machine.as_junit("bc-suite check", machine.check_items(report), report.findings))
    else:
        terminal.emit(machine.as_github(machine.check_items(report), report.findings, checks.summary(report)))
    return report.exit_code
