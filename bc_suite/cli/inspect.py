"""bc-suite inspect"""

from pathlib import Path

import click

from bc_suite.cli import common
from bc_suite.findings import EXIT_OK, BcSuiteError
from bc_suite.jobs.inspect import inspect
from bc_suite.readers.settings import RunSettings
from bc_suite.report import archives, machine, terminal


def _graph(path: Path, settings: RunSettings) -> str:
    # Only this view needs a torch, and what starts one is slow to import.
    from bc_suite.jobs.inspect.graph import graph
    from bc_suite.readers.reader import open_torch

    with terminal.progress() as progress, open_torch(settings, progress) as torch:
        return graph(torch, path).text()


@click.command(
    "inspect",
    short_help="Show what an archive holds, without torch.",
    help="Show what an archive holds, and the known changes in torch that it meets. Nothing in it is run, and only "
    "--graph needs a torch.",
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
    if code + graph + ops + tensors > 1:
        raise BcSuiteError("choose one of --code, --graph, --ops and --tensors")
    with common.naming(archive):
        found, sources = inspect(archive)
    if form == "json":
        more = {"code": sources} if code else {"graph": _graph(archive, settings)} if graph else {}
        terminal.emit(machine.as_json(vars(found) | more))
    elif code:
        for name, text in sources.items():
            terminal.show_code(name, text)
    elif graph:
        terminal.show(_graph(archive, settings).rstrip("\n").split("\n"))
    elif tensors:
        terminal.show(archives.tensor_lines(found) or ["No tensors"])
    else:
        terminal.show(
            list(archives.operator_lines(found) if ops else archives.inspection_lines(found, verbose=verbose))
            or ["No operators"]
        )
    return EXIT_OK
