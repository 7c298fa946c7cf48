"""bc-suite schemas"""

from pathlib import Path

import click

from bc_suite.cli import common
from bc_suite.findings import EXIT_OK, count
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings
from bc_suite.report import terminal
from bc_suite.schemas import live, snapshots


@click.command(
    "schemas",
    short_help="Write a torch's operator schemas to a file, as a baseline for the gate.",
    help="Write a snapshot of every operator and custom class that a torch has, with those of the libraries that "
    "you name. Take one before an edit, and give it to `gate --baseline` afterwards.",
)
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Where to write it. Only an earlier snapshot is ever replaced.",
)
@common.torch_options
@common.run_options
@common.guarded
@common.with_settings
def command(settings: RunSettings, output: Path) -> int:
    snapshots.require_replaceable(output)
    with terminal.progress() as progress, Reader(settings, progress) as reader:
        snapshot = live.take(reader.worker)
    snapshots.write(output, snapshot)
    terminal.show([f"Wrote {count(len(snapshot.lines), 'schema')} of torch {snapshot.release} to {output}"])
    return EXIT_OK
