"""`make harm`: fails if a fixture that matches its golden no longer does once it is upgraded."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import click

from bc_suite.cli import common
from bc_suite.compare import runs
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, Finding, errors
from bc_suite.golden import store
from bc_suite.golden.corpus import CRAFTED, Corpus
from bc_suite.golden.record import Golden
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.reader import open_torch
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Worker
from bc_suite.report import terminal
from bc_suite.steps.trial import Trial
from quality import trials


def written_fixtures(corpus: Corpus) -> list[Path]:
    """Those that a real release wrote."""
    names = (name for entry in corpus.index.cases.values() for name in entry.fixtures)
    return [corpus.folder / name for name in names if not name.startswith(CRAFTED)]


def _errors(reader: Worker, path: Path, golden: Golden) -> list[Finding]:
    trial = Trial(reader, path, golden)
    try:
        seen = trial.observe()
    except WorkerDied as died:
        return [runs.death(died)]
    return list(errors([*runs.load(golden, seen), *runs.as_findings(trial.differences(seen))]))


@dataclass
class Harm:
    """`kept` counts the fixtures that match their goldens, and whose code `upgrade` changes all the same."""

    kept: int = 0
    harmed: list[str] = field(default_factory=list)

    def run(self, fixtures: Iterable[Path], reader: Worker) -> None:
        for path in fixtures:
            golden = store.load(path)
            ways = {
                "with its golden": (golden.torch, None),
                "with --written-by": (None, golden.torch),
                "with neither": (None, None),
            }
            if not trials.is_rewritten(path, meaning=golden.torch) and not trials.is_rewritten(path):
                continue
            if golden.rejected or _errors(reader, path, golden):
                continue
            self.kept += 1
            for way, (meaning, written_by) in ways.items():
                with trials.upgraded(reader, path, meaning=meaning, written_by=written_by) as new:
                    for finding in _errors(reader, new, golden) if new else ():
                        self.harmed.append(f"{path.parent.name}/{path.name}, {way}: {finding.message}")


@click.command(help=__doc__)
@common.torch_options
@common.guarded
@common.with_settings
def main(settings: RunSettings) -> int:
    fixtures, harm = written_fixtures(Corpus.open()), Harm()
    with terminal.progress() as progress, open_torch(settings, progress) as today, Worker(today) as reader:
        harm.run(fixtures, reader)
        summary = (
            f"torch {today.build.version}: of {len(fixtures):,} fixtures, upgrade rewrites {harm.kept:,} that match "
            f"their goldens; it spoils {len(harm.harmed)}."
        )
    terminal.show([*(f"HARMED  {line}" for line in harm.harmed), summary])
    return EXIT_INCOMPATIBLE if harm.harmed else EXIT_OK


if __name__ == "__main__":
    main()
