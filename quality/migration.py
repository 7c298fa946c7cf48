"""Measure migrate: its time and its starts of torch for ten times the files, and its result after a kill."""

import random
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click

from bc_suite.cli import common
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, BcSuiteError
from bc_suite.golden.corpus import Corpus, bundled
from bc_suite.readers import envs
from bc_suite.report import terminal

_WRITER = "1.6.0"
# Three that match as they are, and two that need a repair.
_CASES = ("net-conv", "module-state", "zeros", "break-floor-divide", "break-stft-return-complex")
_MOST_GROWTH = 11


@dataclass(frozen=True)
class _Migration:
    """A folder to migrate. Each torch is reached through a script that notes its starts."""

    folder: Path

    def prepare(self, copies: int) -> None:
        cases = Corpus.open().index.cases
        for copy in range(copies):
            (self.folder / "models" / str(copy)).mkdir(parents=True)
            for case in _CASES:
                fixture = bundled() / str(cases[case].fixture_of(_WRITER))
                shutil.copy(fixture, self.folder / "models" / str(copy))
        for name, python in (("old", envs.choose_python(torch=_WRITER)), ("new", sys.executable)):
            script = self.folder / name
            script.write_text(f'#!/bin/sh\necho >> "$0.starts"\nexec {shlex.quote(python)} "$@"\n')
            script.chmod(0o755)

    def start(self) -> subprocess.Popen[bytes]:
        command = ["migrate", "models", "-o", "out", "--from-python", "./old", "--python", "./new", "--format", "json"]
        return subprocess.Popen(
            [sys.executable, "-m", "bc_suite", *command],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def finish(self) -> dict[str, bytes]:
        """The report, and every file of the output but the notes that only save time."""
        with self.start() as process:
            report, log = process.communicate()
        if process.returncode != EXIT_OK:
            raise BcSuiteError(f"migrate exited with status {process.returncode}:\n{(log + report).decode()[-2000:]}")
        paths = [path for path in (self.folder / "out").rglob("*") if path.is_file() and ".bc-suite" not in path.parts]
        return {"report": report} | {str(path): path.read_bytes() for path in paths}

    def starts(self) -> list[int]:
        return [(self.folder / f"{name}.starts").read_text().count("\n") for name in ("old", "new")]


def _cpu_seconds(migration: _Migration) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    migration.finish()
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def _growth(folder: Path, copies: int) -> Iterator[tuple[str, bool]]:
    small, large = _Migration(folder / "small"), _Migration(folder / "large")
    small.prepare(copies)
    large.prepare(10 * copies)
    few, many = _cpu_seconds(small), _cpu_seconds(large)
    files = copies * len(_CASES)
    text = f"{files} files: {few:.1f} s of CPU; {10 * files}: {many:.1f} s; {many / few:.1f} times as long"
    yield text, many / few <= _MOST_GROWTH
    text = f"starts of the old and the new torch: {small.starts()}, then {large.starts()}"
    yield text, small.starts() == large.starts()
    again = _cpu_seconds(large)
    yield f"a rerun with nothing changed: {again / many:.2f} of the time", large.starts()[0] == small.starts()[0]


def _kills(folder: Path, kills: int) -> Iterator[tuple[str, bool]]:
    """Each falls a random moment after a random line of progress, so that few are spent on torch's import."""
    migration, chance = _Migration(folder / "killed"), random.Random(0)
    migration.prepare(1)
    whole, alike, landed = migration.finish(), 0, 0
    for _ in range(kills):
        shutil.rmtree(migration.folder / "out")
        with migration.start() as process:
            for _ in range(chance.randint(len(_CASES), 3 * len(_CASES) + 1)):
                if process.stderr:
                    process.stderr.readline()
            time.sleep(chance.uniform(0, 0.3))
            process.send_signal(chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM]))
            process.communicate()
        landed += process.returncode != EXIT_OK
        alike += migration.finish() == whole
    yield f"{landed} of {kills} kills fell within the run; {alike} reruns gave the same bytes", alike == kills


@click.command(help=__doc__)
@click.option("--copies", type=click.IntRange(1), default=4, show_default=True, help="Of five files, in the small run.")
@click.option("--kills", type=click.IntRange(0), default=20, show_default=True)
@common.guarded
def main(copies: int, kills: int) -> int:
    status = EXIT_OK
    with tempfile.TemporaryDirectory() as folder:
        for measurements in (_growth(Path(folder), copies), _kills(Path(folder), kills)):
            for fact, holds in measurements:
                terminal.show([f"{'ok  ' if holds else 'FAIL'}  {fact}"])
                status = status if holds else EXIT_INCOMPATIBLE
    return status


if __name__ == "__main__":
    main()
