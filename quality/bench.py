"""`make bench`: the speed of check, gate and inspect, as ratios measured within one run. Linux only."""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import click

from bc_suite.cli import common
from bc_suite.findings import EXIT_OK, BcSuiteError
from bc_suite.golden import store
from bc_suite.golden.corpus import bundled
from bc_suite.jobs.check.subjects import Subject, select
from bc_suite.readers.pool import cores
from bc_suite.readers.reader import open_torch
from bc_suite.readers.requests import Job
from bc_suite.readers.workers import Worker
from bc_suite.report import terminal

_JOBS = Path(__file__).parent / "jobs"
_SUITE = [sys.executable, "-m", "bc_suite"]
_SAMPLED = 5
_SCALE = 10


def _family(pid: int) -> Iterator[int]:
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from _family(int(child))


def _memory(pid: int) -> int:
    """KiB of the process and its descendants, with shared pages counted once."""
    total = 0
    with contextlib.suppress(OSError):
        for member in _family(pid):
            lines = Path(f"/proc/{member}/smaps_rollup").read_text().splitlines()
            total += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return total


def _run(command: list[str], *, watch: bool = False) -> tuple[float, int]:
    """Seconds, and peak memory if watched."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while watch and process.poll() is None:
            peak = max(peak, _memory(process.pid))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
    if process.returncode not in (0, 1) or (process.returncode and "gate" not in command):
        raise BcSuiteError(f"{' '.join(command)} exited with status {process.returncode}")
    return time.perf_counter() - start, peak


def _medians(repeats: int, *commands: list[str]) -> list[float]:
    """The commands take turns, so that a drift in the machine's speed reaches them all."""
    times = [[_run(command)[0] for command in commands] for _ in range(repeats)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def _bare(worker: Worker, subjects: list[Subject], plan: Path) -> list[str]:
    goldens = [store.load(subject.path) for subject in subjects]
    calls = [
        [] if g.needs_accelerator else [call for example in g.examples for call in example.without_results().calls]
        for g in goldens
    ]
    archives = [(str(subject.path), each) for subject, each in zip(subjects, calls, strict=True)]
    worker.run(Job(str(_JOBS / "plan.py"), "write", {"archives": archives, "path": str(plan)}), type(None))
    return [sys.executable, str(_JOBS / "bare.py"), str(plan)]


def _ratio(name: str, part: float, whole: float, unit: str = "s") -> None:
    terminal.show([f"{name:58} {part / whole:7.3g}   ({part:,.2f} {unit} against {whole:,.2f} {unit})"])


@click.command(help=__doc__)
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
@common.guarded
def main(repeats: int) -> int:
    subjects = select([])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with open_torch() as torch, Worker(torch) as worker:
            bare = _bare(worker, subjects, folder / "all")
            singles = [
                _bare(worker, [each], folder / str(n))
                for n, each in enumerate(subjects[:: len(subjects) // _SAMPLED + 1])
            ]
            terminal.show(
                [f"torch {torch.build.version}, {cores()} cores, {len(subjects):,} archives, median of {repeats}"]
            )
        check, floor = _medians(repeats, [*_SUITE, "check"], bare)
        _ratio("check / one bare process", check, floor)
        _ratio(
            f"check / a fresh process per archive (from {len(singles)})",
            check,
            statistics.mean(_medians(1, *singles)) * len(subjects),
        )
        copies = [str(shutil.copytree(bundled(), folder / f"copy{n}")) for n in range(_SCALE)]
        (small, light), (large, heavy) = (
            _run([*_SUITE, "check", *paths], watch=True) for paths in (copies[:1], copies)
        )
        _ratio(f"{_SCALE} times the corpus: time", large, small)
        _ratio(f"{_SCALE} times the corpus: peak memory of all processes", heavy / 1024, light / 1024, "MiB")
    gates = {
        "gate": [],
        "gate --all-ops": ["--all-ops"],
        "gate --all-ops --baseline 1.12": ["--all-ops", "--baseline", "1.12"],
        "gate --add-field": ["--add-field", "bool? zero_init=None"],
    }
    importing, *times = _medians(
        repeats, [sys.executable, "-c", "import torch"], *([*_SUITE, "gate", *flags] for flags in gates.values())
    )
    for label, seconds in zip(gates, times, strict=True):
        _ratio(f"{label} / import torch", seconds, importing)
    model = Path(os.environ.get("BC_SUITE_SAMPLES", ""), "silero_vad_2022_10_v3.jit")
    if model.is_file():
        dump = [sys.executable, "-m", "torch.utils.model_dump", "--style", "json", str(model)]
        ours, theirs = _medians(repeats, [*_SUITE, "inspect", str(model)], dump)
        _ratio("inspect / torch.utils.model_dump", ours, theirs)
    else:
        terminal.show([f"inspect was not measured: BC_SUITE_SAMPLES does not name a folder with {model.name}"])
    return EXIT_OK


if __name__ == "__main__":
    main()
