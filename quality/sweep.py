"""`make sweep`: looks for unlisted breaks, by saving many calls under old releases and replaying them today."""

import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import click

from bc_suite import releases
from bc_suite.cli import common
from bc_suite.commands.keywords import matcher
from bc_suite.commands.torches import open_torch
from bc_suite.findings import EXIT_OK, BcSuiteError, Step
from bc_suite.report import terminal
from bc_suite.runtime.workers import Worker, WorkerDied
from generators import authoring
from generators.cases import Case
from quality import trials
from quality.sweep_calls import INPUTS, calls

WRITERS = ("1.0", "1.2", "1.4", "1.6", "1.8", "1.12", "2.0")
# A trace needs inputs that the call accepts, so several are offered.
_ATTEMPTS = {"script": ("negative",), "trace": ("negative", "unit", "integer")}


def _saved(writer: Worker, call: str, how: Any, folder: Path) -> Path | None:
    for name in _ATTEMPTS[how]:
        try:
            return authoring.written(writer, Case("sweep", f"return {call}", INPUTS[name], how=how), folder)
        except (BcSuiteError, WorkerDied):
            continue
    return None


@click.command(help=__doc__)
@click.argument("writers", metavar="[RELEASE]...", nargs=-1)
@common.torch_options
@click.option("-k", "keyword", metavar="EXPR", help="Only calls that match.")
@common.guarded
def main(writers: tuple[str, ...], keyword: str | None, **options: Any) -> int:
    chosen, tried = list(filter(matcher(keyword), calls())), [releases.resolve(each) for each in writers or WRITERS]
    broken: dict[str, set[str]] = defaultdict(set)
    left: dict[tuple[str, str], set[str]] = defaultdict(set)
    ran: list[str] = []
    with terminal.progress() as progress, open_torch(progress=progress, **options) as today, Worker(today) as reader:
        for release in tried:
            with (
                open_torch(torch=release, timeout=10, progress=progress) as old,
                Worker(old) as writer,
                tempfile.TemporaryDirectory() as folder,
            ):
                for done, (call, how) in enumerate((call, how) for call in chosen for how in _ATTEMPTS):
                    progress(Step(f"torch {release}", done, 2 * len(chosen)))
                    if not (path := _saved(writer, call, how, Path(folder))):
                        continue
                    examples = list(
                        filter(
                            None,
                            map(
                                partial(trials.accepted, writer, path),
                                (list(each.values()) for each in INPUTS.values()),
                            ),
                        )
                    )
                    ran += [call] * bool(examples)
                    if examples and trials.differences(reader, path, examples):
                        broken[call].add(release)
                        for finding in trials.differences(reader, path, examples, upgrade_from=release):
                            left[call, finding.id].add(release)
    terminal.show(
        f"NOT REPAIRED  {call}: {id}, written by {releases.spans(found, tried)}" for (call, id), found in left.items()
    )
    repaired = len(broken.keys() - {call for call, _ in left})
    terminal.show([
        f"torch {today.build.version}: {len(set(ran))} calls ran, in {len(ran):,} archives from {len(tried)} releases. "
        f"{len(broken)} calls differ today; upgrade repairs {repaired} of them in full."
    ])  # fmt: skip
    return EXIT_OK


if __name__ == "__main__":
    main()
