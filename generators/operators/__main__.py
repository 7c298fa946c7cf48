"""Lists the installed torch's operators that no stored graph calls, by reason."""

from collections import defaultdict

import click

from bc_suite.cli import common
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK
from bc_suite.golden.corpus import Corpus
from bc_suite.readers.reader import open_torch
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Worker
from bc_suite.report import terminal
from bc_suite.report.text import prose
from generators.operators import coverage, exemptions
from generators.operators.planning import public_schemas


@click.command(help=__doc__)
@common.torch_options
@common.guarded
@common.with_settings
def main(settings: RunSettings) -> int:
    with terminal.progress() as progress, open_torch(settings, progress) as torch, Worker(torch) as worker:
        version, operators = torch.build.version, public_schemas(worker)
    uncalled = coverage.uncalled(Corpus.open(), operators)
    by_reason = defaultdict(list)
    for operator, reason in uncalled.items():
        by_reason[reason].append(operator)
    for reason, names in by_reason.items():
        terminal.show([f"{reason or 'NO REASON: run make archives'} ({len(names)})", *prose(" ".join(names), "  ")])
    for namespace in exemptions.NAMESPACES:
        public = {name for name in operators if name.startswith(f"{namespace}::") and exemptions.is_public(name)}
        called = len(public - set(uncalled))
        terminal.show(
            [f"torch {version}: stored graphs call {called:,} of {len(public):,} public {namespace} operators"]
        )
    return EXIT_INCOMPATIBLE if None in by_reason else EXIT_OK


if __name__ == "__main__":
    main()
