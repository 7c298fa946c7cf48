"""What `locate` costs on ResNet-18, once both releases of torch are imported. Linux only."""

import contextlib
import os
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bc_suite import Call
from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError
from bc_suite.golden import store
from bc_suite.jobs.record import RecordOptions, record
from bc_suite.locate import Location, locate
from bc_suite.readers.reader import Reader
from bc_suite.readers.requests import Job
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Worker

_JOB = str(Path(__file__).parent / "jobs" / "resnet.py")
_OLD = "1.12"
_SECONDS_BETWEEN_LOOKS = 0.002


class LocateCost(NamedTuple):
    """Times are CPU seconds, and sizes bytes. `first_call` includes loading the archive."""

    old: str
    new: str
    calls: int
    cpu: float
    first_call: float
    later_call: float
    disk: int
    archive_size: int


def _cpu() -> float:
    """Of this process, and of the workers that have ended, which its children forked."""
    ticks = 0
    for children in Path("/proc/self/task").glob("*/children"):
        for child in children.read_text().split():
            fields = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()
            ticks += sum(map(int, fields[11:15]))
    return time.process_time() + ticks / os.sysconf("SC_CLK_TCK")


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total


@contextlib.contextmanager
def _sizes_of(folder: Path) -> Iterator[list[int]]:
    sizes: list[int] = []
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_SECONDS_BETWEEN_LOOKS):
            sizes.append(_size(folder))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield sizes
    finally:
        done.set()
        watcher.join()


@contextlib.contextmanager
def _temporary_files_in(folder: Path) -> Iterator[None]:
    folder.mkdir()
    usual, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        yield
    finally:
        tempfile.tempdir = usual


def _located(path: Path, old: Reader, new: Reader) -> Location:
    with Archive.open(path) as archive:
        location = locate(archive, path, store.load(path), old.torch, new.torch)
    if location.verdict != "pass":
        raise BcSuiteError(f"locate does not pass the unchanged network: its verdict is {location.verdict}")
    return location


def measure(repeats: int, folder: Path) -> LocateCost:
    path, scratch = folder / "resnet18.pt", folder / "scratch"
    with _temporary_files_in(scratch), Reader(RunSettings(torch=_OLD)) as old, Reader() as new:
        old.worker.run(Job(_JOB, "write", {"path": str(path)}), type(None))
        record(old, path, [Call(["float32[1,3,224,224]"])], RecordOptions())
        plain = Job(_JOB, "plain_run", {"path": str(path), "inputs": store.load(path).calls[0].inputs})
        with _sizes_of(scratch) as sizes:
            location = _located(path, old, new)

        timings = []
        for _ in range(repeats):
            with Worker(new.torch) as worker:
                first_call, later_call = worker.run(plain, tuple[float, float])
            start = _cpu()
            _located(path, old, new)
            timings.append((_cpu() - start, first_call, later_call))
    cpu, first_call, later_call = map(statistics.median, zip(*timings, strict=True))
    return LocateCost(
        location.old, location.new, location.compared, cpu, first_call, later_call, max(sizes), path.stat().st_size
    )
