"""`make bench`: the speed of check, gate, inspect and locate, as ratios measured within one run. Linux only."""

import contextlib
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import msgspec

from bc_suite.archive import lift, write
from bc_suite.archive.read import Archive
from bc_suite.cli import common
from bc_suite.findings import EXIT_OK, BcSuiteError
from bc_suite.golden import store
from bc_suite.golden.corpus import bundled
from bc_suite.golden.record import Conditions
from bc_suite.jobs.check.subjects import Subject, select
from bc_suite.readers.launcher import WAIT_POLICY
from bc_suite.readers.pool import cores
from bc_suite.readers.reader import open_torch
from bc_suite.readers.requests import Job
from bc_suite.readers.stand_in import NoStandIn, StandIn
from bc_suite.readers.workers import Worker
from bc_suite.report import terminal
from quality import locating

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


class Cost(NamedTuple):
    """Of a command and the processes that it starts. `memory` is their peak in KiB, if it was watched."""

    cpu: float
    memory: int


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _run(command: list[str], *, watch: bool = False) -> Cost:
    cpu_before, peak = _children_cpu(), 0
    environment = WAIT_POLICY | os.environ  # As a worker has it, so that the floor pays for no more than `check` does.
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment) as process:
        while watch and process.poll() is None:
            peak = max(peak, _memory(process.pid))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
    if process.returncode not in (0, 1) or (process.returncode and "gate" not in command):
        raise BcSuiteError(f"{' '.join(command)} exited with status {process.returncode}")
    return Cost(_children_cpu() - cpu_before, peak)


def _medians(repeats: int, *commands: list[str]) -> list[float]:
    """CPU seconds. The commands take turns, so that a drift in the machine's speed reaches them all."""
    times = [[_run(command).cpu for command in commands] for _ in range(repeats)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


@contextlib.contextmanager
def _on_one_core() -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _for_pinning(worker: Worker) -> tuple[Job, ...] | None:
    """What a process must run before it can pin memory. None if `check` makes no pinned call here."""
    if worker.torch.build.accelerator:
        return ()
    sibling = StandIn().beside(worker)
    return None if isinstance(sibling, NoStandIn) else sibling.torch.setup.jobs


def _loads(subject: Subject, scratch: Path, for_pinning: tuple[Job, ...] | None) -> list[dict[str, object]]:
    """What `check` has torch do for one fixture."""
    golden = store.load(subject.path)
    conditions = golden.conditions or Conditions()
    examples = [] if golden.needs_accelerator and for_pinning is None else golden.examples
    load: dict[str, object] = {
        "path": str(subject.path),
        "lite": False,
        "rounds": golden.rounds,
        "gradients": golden.has_gradients,
        "threads": conditions.threads,
        "first": msgspec.to_builtins(for_pinning) if golden.needs_accelerator and for_pinning else [],
        "examples": [example.without_results() for example in examples],
    }
    with Archive.open(subject.path) as archive:
        if archive.legacy:
            lifted = scratch / subject.name.replace("/", "-")
            lifted.write_bytes(write.to_bytes("lifted", lift.lift(archive, archive.legacy)))
            return [load, {**load, "path": str(lifted)}]
    return [load, {**load, "lite": True}] if subject.path.suffix == ".ptl" else [load]


def _bare(worker: Worker, subjects: list[Subject], plan: Path) -> list[str]:
    """The command of a process that makes the same loads and calls as a check of `subjects`."""
    for_pinning = _for_pinning(worker)
    for subject in subjects:
        loads = _loads(subject, plan.parent, for_pinning)
        worker.run(Job(str(_JOBS / "plan.py"), "add", {"loads": loads}), type(None))
    worker.run(Job(str(_JOBS / "plan.py"), "write", {"path": str(plan)}), type(None))
    return [sys.executable, str(_JOBS / "bare.py"), str(plan)]


def _ratio(name: str, part: float, whole: float, unit: str = "CPU s") -> None:
    terminal.show([f"{name:58} {part / whole:7.3g}   ({part:,.2f} against {whole:,.2f} {unit})"])


def _check(repeats: int, folder: Path) -> None:
    subjects = select([])
    sampled = subjects[:: len(subjects) // _SAMPLED + 1]
    with open_torch() as torch, Worker(torch) as worker:
        bare = _bare(worker, subjects, folder / "all")
        singles = [_bare(worker, [subject], folder / str(number)) for number, subject in enumerate(sampled)]
        terminal.show([f"torch {torch.build.version}, {len(subjects):,} archives, median of {repeats}"])
    with _on_one_core():
        check, floor = _medians(repeats, [*_SUITE, "check", "-j1"], bare)
        each_afresh = statistics.mean(_medians(1, *singles)) * len(subjects)
    _ratio("check -j1 / one bare process", check, floor)
    _ratio(f"check -j1 / a fresh process per archive (from {len(singles)})", check, each_afresh)


def _scale(repeats: int, folder: Path) -> None:
    copies = [str(shutil.copytree(bundled(), folder / f"copy{number}")) for number in range(_SCALE)]
    small, large = (_run([*_SUITE, "check", *paths], watch=True) for paths in (copies[:1], copies))
    _ratio(f"{_SCALE} times the corpus, on {cores()} cores: time", large.cpu, small.cpu)
    _ratio(f"{_SCALE} times the corpus: peak memory of all processes", large.memory / 1024, small.memory / 1024, "MiB")


def _gate(repeats: int, folder: Path) -> None:
    gates = {
        "gate": [],
        "gate --all-ops": ["--all-ops"],
        "gate --all-ops --baseline 1.12": ["--all-ops", "--baseline", "1.12"],
        "gate --add-field": ["--add-field", "bool? zero_init=None"],
    }
    commands = [[*_SUITE, "gate", *flags] for flags in gates.values()]
    importing, *times = _medians(repeats, [sys.executable, "-c", "import torch"], *commands)
    for label, seconds in zip(gates, times, strict=True):
        _ratio(f"{label} / import torch", seconds, importing)


def _inspect(repeats: int, folder: Path) -> None:
    model = Path(os.environ.get("BC_SUITE_SAMPLES", ""), "silero_vad_2022_10_v3.jit")
    if not model.is_file():
        terminal.show([f"inspect was not measured: BC_SUITE_SAMPLES does not name a folder with {model.name}"])
        return
    dump = [sys.executable, "-m", "torch.utils.model_dump", "--style", "json", str(model)]
    ours, theirs = _medians(repeats, [*_SUITE, "inspect", str(model)], dump)
    _ratio("inspect / torch.utils.model_dump", ours, theirs)


def _locate(repeats: int, folder: Path) -> None:
    cost = locating.measure(repeats, folder)
    terminal.show(
        [f"ResNet-18 on one image, from torch {cost.old} to {cost.new}, {cost.calls} calls, without start-up"]
    )
    _ratio("locate / loading it and calling it once", cost.cpu, cost.first_call)
    _ratio("locate / one more call of the loaded network", cost.cpu, cost.later_call)
    _ratio("locate: peak of disk / the archive", cost.disk / 2**20, cost.archive_size / 2**20, "MiB")


_PARTS = {"check": _check, "scale": _scale, "gate": _gate, "inspect": _inspect, "locate": _locate}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(_PARTS)))
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
@common.guarded
def main(parts: tuple[str, ...], repeats: int) -> int:
    for part in parts or _PARTS:
        with tempfile.TemporaryDirectory() as folder:
            _PARTS[part](repeats, Path(folder))
    return EXIT_OK


if __name__ == "__main__":
    main()
