"""`make bench-large`: what long code, each limit and 2 GB of weights cost. Linux only; uses 4 GB of disk."""

import signal
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

import click

from bc_suite.cli import common
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, BcSuiteError
from bc_suite.readers.reader import open_torch
from bc_suite.readers.requests import Job
from bc_suite.readers.workers import Worker
from bc_suite.report import terminal
from quality import growth

_JOB = str(Path(__file__).parent / "jobs" / "large.py")
_BYTES = 2 << 30
_MOST_MEGABYTES = 200


def _weights(path: Path) -> tuple[int, int]:
    with zipfile.ZipFile(path) as archive:
        return max((entry.file_size, entry.CRC) for entry in archive.infolist())


def _kill_midway(old: Path, new: Path) -> None:
    with subprocess.Popen([sys.executable, "-m", "bc_suite", "upgrade", old, "-o", new, "--load-only"]) as process:
        while not any(path.stat().st_size > _BYTES // 4 for path in new.parent.glob(f".{new.name}.*")):
            if process.poll() is not None:
                raise BcSuiteError("upgrade ended before it could be killed")
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)


def _large_weights(folder: Path) -> Iterator[tuple[str, bool]]:
    old, new, killed = (folder / name for name in ("old.pt", "new.pt", "killed.pt"))
    with open_torch() as torch, Worker(torch) as worker:
        worker.run(Job(_JOB, "write", {"path": str(old), "elements": _BYTES // 4}), type(None))
    for arguments in (["inspect", str(old)], ["upgrade", str(old), "-o", str(new), "--load-only"]):
        peak = growth.cost(*arguments).megabytes
        yield (
            f"{arguments[0]} of 2 GB of weights: {peak:.0f} MB at its peak, without the worker",
            peak < _MOST_MEGABYTES,
        )
    yield "the weights are unchanged", _weights(old) == _weights(new)
    new.unlink()
    _kill_midway(old, killed)
    yield "a killed upgrade leaves nothing under the final name", not killed.exists()


_PARTS = {"growth": growth.growth, "limits": growth.limits, "weights": _large_weights}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(_PARTS)))
@common.guarded
def main(parts: tuple[str, ...]) -> int:
    status = EXIT_OK
    for part in parts or _PARTS:
        with tempfile.TemporaryDirectory() as folder:
            for fact, holds in _PARTS[part](Path(folder)):
                terminal.show([f"{'ok  ' if holds else 'FAIL'}  {fact}"])
                if not holds:
                    status = EXIT_INCOMPATIBLE
    return status


if __name__ == "__main__":
    main()
