"""bc-suite inspect"""

from pathlib import Path

import click

from bc_suite.cli import common
from bc_suite.findings import EXIT_OK, BcSuiteError
from bc_suite.golden.names import file_or_fixture
from bc_suite.jobs import inspect
from bc_suite.readers.settings import RunSettings
from bc_suite.report import inspections, machine, terminal


def _graph(path: Path, settings: RunSettings) -> str:
    # Only this view needs a torch, and what starts one is slow to import.
    from bc_suite.jobs.inspect.graph import graph
    from bc_suite.readers.reader import open_torch

    with terminal.progress() as progress, open_torch(settings, progress) as torch:
        return graph(torch, path).text()


def _show_folder(folder: Path, form: str, verbose: bool) -> int:
    with terminal.progress() as progress, common.naming(folder):
        report = inspect.inspect_folder(folder, progress)
    if form == "json":
        terminal.emit(machine.as_json(report))
    else:
        terminal.show(inspections.folder_lines(report, verbose=verbose))
    return report.exit_code


@click.command(
    "inspect",
    short_help="Show what an archive holds, without torch.",
    help="Show what an archive holds, and the known changes in torch that it meets. A folder gives a row for each "
    "archive in it. Nothing is run, and only --graph needs a torch.",
)
@click.argument("archive", type=click.Path(path_type=Path))
@click.option("--code", is_flag=True, help="The archived code.")
@click.option("--graph", is_flag=True, help="The canonical graph, as a torch reads it.")
@click.option("--ops", is_flag=True, help="Every operator call, with its place.")
@click.option("--tensors", is_flag=True, help="Every tensor.")
@common.torch_options
@common.run_options
@common.format_option()
@common.verbose_option
@common.guarded
@common.with_settings
def command(
    archive: Path, code: bool, graph: bool, ops: bool, tensors: bool, form: str, verbose: bool, settings: RunSettings
) -> int:
    archive = file_or_fixture(archive)
    views = [code, graph, ops, tensors]
    if sum(views) > 1:
        raise BcSuiteError("choose one of --code, --graph, --ops and --tensors")
    if archive.is_dir():
        if any(views):
            step = "--code, --graph, --ops and --tensors take one file."
            raise BcSuiteError(f"{archive} is a folder", next_step=step)
        return _show_folder(archive, form, verbose)
    with terminal.progress(), common.naming(archive):
        inspection = inspect.inspect(archive)
    if form == "json":
        document = dict(vars(inspection))
        if code:
            document["code"] = inspect.code(archive)
        if graph:
            document["graph"] = _graph(archive, settings)
        terminal.emit(machine.as_json(document))
    elif code:
        for name, text in inspect.code(archive).items():
            terminal.show_code(name, text)
    elif graph:
        terminal.show(_graph(archive, settings).rstrip("\n").split("\n"))
    elif tensors:
        terminal.show(inspections.tensor_lines(inspection) or ["No tensors"])
    elif ops:
        terminal.show(list(inspections.operator_lines(inspection)) or ["No operators"])
    else:
        terminal.show(inspections.inspection_lines(inspection, verbose=verbose))
    return EXIT_OK
