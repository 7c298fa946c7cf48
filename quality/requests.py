"""`make bench-requests`: what ten times as many requests cost to record and check. Linux only; uses 700 MB of disk."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from bc_suite.cli import common
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, BcSuiteError
from bc_suite.golden import store
from bc_suite.readers.reader import open_torch
from bc_suite.readers.requests import Job
from bc_suite.readers.workers import Worker
from bc_suite.report import terminal
from bc_suite.report.text import table

_JOB = str(Path(__file__).parent / "jobs" / "served.py")
_FEW, _MANY = 50, 500
_KINDS = {"images": "float32[1,3,224,224] to [1,1000]", "tokens": "int64[1,128] to [1,128,384]"}


class _Cost(NamedTuple):
    """CPU seconds of all processes, and peak megabytes."""

    seconds: float
    host: float
    worker: float


def _peak(pid: int) -> float:
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return 0


def _children(pid: int) -> list[int]:
    children: list[int] = []
    with suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            children += map(int, listing.read_text().split())
    return children


def _cost(*arguments: str | Path) -> _Cost:
    """Workers are the children of the command's children, which import torch."""
    before = os.times()
    host = worker = 0.0
    with subprocess.Popen([sys.executable, "-m", "bc_suite", *arguments], stdout=subprocess.DEVNULL) as command:
        while command.poll() is None:
            host = max(host, _peak(command.pid))
            for launcher in _children(command.pid):
                worker = max([worker, *map(_peak, _children(launcher))])
            time.sleep(0.05)
    if command.returncode:
        raise BcSuiteError(f"{arguments[0]} exited with status {command.returncode}")
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return _Cost(seconds, host, worker)


def _write_requests(folder: Path, kind: str, count: int) -> None:
    folder.mkdir()
    random = np.random.default_rng(0)
    for number in range(count):
        if kind == "images":
            np.save(folder / f"{number}.npy", random.standard_normal((1, 3, 224, 224), "float32"))
        else:
            np.save(folder / f"{number}.npy", random.integers(0, 1000, (1, 128)))


def _measured(worker: Worker, kind: str, count: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        model, requests = Path(folder, "model.pt"), Path(folder, "requests")
        worker.run(Job(_JOB, "write", {"path": str(model), "kind": kind}), type(None))
        _write_requests(requests, kind, count)
        costs = {"record": _cost("record", model, "--requests", requests), "check": _cost("check", model)}
        measures = {"golden, MB": sum(path.stat().st_size for path in store.companions(model)) / 1e6}
    for command, cost in costs.items():
        measures[f"{command}, CPU seconds"] = cost.seconds
        measures[f"{command}, host's peak MB"] = cost.host
        measures[f"{command}, worker's peak MB"] = cost.worker
    return measures


@click.command(help=__doc__)
@common.guarded
def main() -> int:
    status = EXIT_OK
    with open_torch() as torch, Worker(torch) as worker:
        for kind, shapes in _KINDS.items():
            few, many = (_measured(worker, kind, count) for count in (_FEW, _MANY))
            rows = [[shapes, str(_FEW), str(_MANY), "ratio"]]
            for name in few:
                rows.append([name, f"{few[name]:.1f}", f"{many[name]:.1f}", f"{many[name] / few[name]:.1f}"])
                if many[name] / few[name] > _MANY / _FEW:
                    status = EXIT_INCOMPATIBLE
            terminal.show([*table(rows, ""), ""])
    return status


if __name__ == "__main__":
    main()
