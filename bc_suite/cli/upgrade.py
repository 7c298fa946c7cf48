"""bc-suite upgrade"""

from pathlib import Path

import click

from bc_suite.cli import common
from bc_suite.findings import BcSuiteError
from bc_suite.jobs import upgrade
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings
from bc_suite.report import machine, terminal, upgrades


@click.command(
    "upgrade",
    short_help="Repair an archive so that another release gives its original results.",
    help="Rewrite an archive so that plain torch loads it and computes what its writer computed. With --torch, that "
    "may be a release older than the writer. The input is never changed. If it has a golden, "
    "the new file must match it or nothing is written.",
    epilog="Exit status: 0 if its outputs match its golden, 1 if it fails, 2 if it has none to be compared with.",
)
@click.argument("archive")
@click.option("--output", "-o", metavar="FILE", help="The new archive.")
@click.option(
    "--written-by", metavar="RELEASE", help="The torch that wrote it, where the file and its golden don't say."
)
@click.option(
    "--device", "move_to", type=click.Choice(["cpu"]), help="Also move every tensor and device in it to the CPU."
)
@click.option(
    "--accept",
    metavar="ID",
    multiple=True,
    help="Write it although other inputs than the golden's may meet this change, or a change in this operator.",
)
@click.option("--dry-run", is_flag=True, help="Show the repairs and the code diff, and write nothing.")
@click.option("--force", is_flag=True, help="Replace an existing output.")
@common.load_only_option
@common.torch_options
@common.run_options
@common.format_option()
@common.guarded
@common.with_settings
def command(
    archive: str,
    output: str | None,
    written_by: str | None,
    move_to: str | None,
    accept: tuple[str, ...],
    dry_run: bool,
    force: bool,
    load_only: bool,
    settings: RunSettings,
    form: str,
) -> int:
    options = upgrade.UpgradeOptions(
        written_by=written_by, device=move_to, force=force, load_only=load_only, accept=accept
    )
    with terminal.progress() as progress, common.naming(archive), Reader(settings, progress) as reader:
        if dry_run:
            report = upgrade.dry_run(reader, Path(archive), options)
        elif output is None:
            raise BcSuiteError("name the new file with -o, or look first with --dry-run")
        else:
            report = upgrade.upgrade(reader, Path(archive), Path(output), options)
    if form == "json":
        terminal.emit(machine.as_json(report))
    else:
        terminal.show(upgrades.upgrade_lines(report, dry_run=dry_run))
    return report.exit_code
