"""bc-suite upgrade"""

from typing import Any

import click

from bc_suite.cli import common
from bc_suite.jobs.upgrade import upgrade
from bc_suite.report import archives, machine, terminal


@click.command(
    "upgrade",
    short_help="Repair an old archive so that it gives its original results today.",
    help="Rewrite an archive so that plain torch loads it and computes what its writer computed. The input is never "
    "changed. If it has a golden, the new file must match it or nothing is written.",
)
@click.argument("archive")
@click.option("--output", "-o", metavar="FILE", help="The new archive.")
@click.option(
    "--written-by", metavar="RELEASE", help="The torch that wrote it, where the file and its golden don't say."
)
@click.option("--device", type=click.Choice(["cpu"]), help="Also move every tensor and device in it to the CPU.")
@click.option("--dry-run", is_flag=True, help="Show the repairs and the code diff, and write nothing.")
@click.option("--force", is_flag=True, help="Replace an existing output.")
@common.torch_options
@common.run_options
@common.format_option()
@common.guarded
def command(form: str, **options: Any) -> int:
    with terminal.progress() as progress, common.naming(options["archive"]):
        report = upgrade(progress=progress, **options)
    if form == "json":
        terminal.emit(machine.as_json(report))
    else:
        terminal.show(archives.upgrade_lines(report, dry_run=options["dry_run"]))
    return report.exit_code
