"""`make sweep`: looks for unlisted breaks, by saving many programs under old releases and replaying them today."""

import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from bc_suite import releases
from bc_suite.cli import common
from bc_suite.findings import EXIT_OK, BcSuiteError, Step
from bc_suite.keywords import matcher
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.reader import open_torch
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Worker
from bc_suite.report import terminal
from generators import authoring
from generators.cases import Case
from quality import trials
from quality.sweep_calls import INPUTS, calls
from quality.sweep_programs import programs

WRITERS = ("1.0", "1.2", "1.4", "1.6", "1.8", "1.12", "2.0")
# A trace needs inputs that the call accepts, so several are offered.
_ATTEMPTS = {"script": ("negative",), "trace": ("negative", "unit", "integer")}


def _saved(writer: Worker, code: str, how: Any, folder: Path) -> Path | None:
    for name in _ATTEMPTS[how]:
        try:
            return authoring.written(writer, Case("sweep", code, INPUTS[name], how=how), folder)
        except (BcSuiteError, WorkerDied):
            continue
    return None


@dataclass
class _Tally:
    """`left` maps a program and a finding that its upgraded archives still have, to their writers."""

    ran: list[str] = field(default_factory=list)
    broken: set[str] = field(default_factory=set)
    left: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, name: str, path: Path, writer: Worker, reader: Worker) -> None:
        release = writer.torch.build.release
        examples = [each for inputs in INPUTS.values() if (each := trials.accepted(writer, path, [*inputs.values()]))]
        self.ran += [name] * bool(examples)
        if examples and trials.differences(reader, path, examples):
            self.broken.add(name)
            for finding in trials.differences(reader, path, examples, upgrade_from=release):
                self.left[name, finding.id].add(release)


@click.command(help=__doc__)
@click.argument("writers", metavar="[RELEASE]...", nargs=-1)
@common.torch_options
@click.option("-k", "keyword", metavar="EXPR", help="Only programs whose code matches.")
@common.guarded
@common.with_settings
def main(writers: tuple[str, ...], keyword: str | None, settings: RunSettings) -> int:
    matches, tried, tally = matcher(keyword), [releases.resolve(each) for each in writers or WRITERS], _Tally()
    listed = [*((call, f"return {call}") for call in calls()), *programs()]
    chosen = [(name, code, how) for name, code in listed if matches(code) for how in _ATTEMPTS]
    with terminal.progress() as progress, open_torch(settings, progress) as today, Worker(today) as reader:
        for release in tried:
            with (
                open_torch(RunSettings(torch=release, timeout=10), progress) as old,
                Worker(old) as writer,
                tempfile.TemporaryDirectory() as folder,
            ):
                for done, (name, code, how) in enumerate(chosen):
                    progress(Step(f"torch {release}", done, len(chosen)))
                    if path := _saved(writer, code, how, Path(folder)):
                        tally.add(name, path, writer, reader)
    terminal.show(
        f"NOT REPAIRED  {name}: {id}, written by {releases.spans(found, tried)}"
        for (name, id), found in tally.left.items()
    )
    repaired = len(tally.broken - {name for name, _ in tally.left})
    terminal.show([
        f"torch {today.build.version}: {len(set(tally.ran))} programs ran, in {len(tally.ran):,} archives from "
        f"{len(tried)} releases. {len(tally.broken)} differ today; upgrade repairs {repaired} of them in full."
    ])  # fmt: skip
    return EXIT_OK


if __name__ == "__main__":
    main()
