"""A stand-in accelerator, with which torch pins memory on a machine that has no GPU."""

import os
import shutil
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bc_suite import files, releases
from bc_suite.findings import BcSuiteError
from bc_suite.readers.envs import cache_folder
from bc_suite.readers.requests import Job
from bc_suite.readers.workers import Worker

_WORKER = Path(__file__).parent.parent / "worker"
_SOURCE = _WORKER / "stand_in.cpp"
_TORCH_SIDE = str(_WORKER / "stand_in.py")
_COMPILERS = ("c++", "g++", "clang++")
# Before this release, torch pins only through CUDA unless a call names another device.
_OLDEST = (2, 6)


@dataclass
class NoStandIn(Exception):
    """Why there can be none here."""

    reason: str
    next_step: str


class _Installation(msgspec.Struct):
    folder: str
    cxx11_abi: bool


class StandIn:
    """Gives each worker of one torch a sibling that has the stand-in. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._outcome: Job | NoStandIn | None = None

    def beside(self, worker: Worker) -> Worker | NoStandIn:
        with self._lock:
            if self._outcome is None:
                self._outcome = _prepare(worker)
        if isinstance(self._outcome, NoStandIn):
            return self._outcome
        return worker.sibling(self._outcome)


def _prepare(worker: Worker) -> Job | NoStandIn:
    """The job that registers it, once that has been seen to work."""
    try:
        registration = Job(_TORCH_SIDE, "register", {"library": str(_library(worker))})
        accelerator = worker.sibling(registration).torch.build.accelerator
    except NoStandIn as obstacle:
        return obstacle
    except BcSuiteError as error:
        return NoStandIn(f"the stand-in does not start: {error}", "Use a GPU.")
    if accelerator is None:
        return NoStandIn("this torch does not take the stand-in for an accelerator", "Use a GPU.")
    return registration


def _library(worker: Worker) -> Path:
    build = worker.torch.build
    if releases.minor(build.version) < _OLDEST:
        step = f"Use a GPU, or torch {releases.show(_OLDEST)} or later."
        raise NoStandIn(f"torch {build.release} is too old for a stand-in", step)
    return compiled(_SOURCE, worker)


def compiled(source: Path, worker: Worker) -> Path:
    """A shared library for the worker's torch, which is kept in the cache. Raises NoStandIn."""
    build = worker.torch.build
    compiler = _compiler()
    torch = worker.run(Job(_TORCH_SIDE, "installation"), _Installation)
    # A build from source changes under one version, so the time of its core library is part of the name.
    built_at = [path.stat().st_mtime_ns for path in Path(torch.folder, "lib").glob("libtorch_cpu.*")]
    identity = ascii([files.sha256(source), compiler, build.version, torch.folder, built_at])
    library = cache_folder() / "stand-in" / f"{files.sha256(identity)[:16]}.so"
    if not library.exists():
        _compile(compiler, torch, source, library)
    return library


def _compiler() -> str:
    chosen = os.environ.get("CXX")
    for name in [chosen] if chosen else _COMPILERS:
        path = shutil.which(name)
        if path:
            return path
    raise NoStandIn("no C++ compiler for a stand-in", "Install g++.")


def _compile(compiler: str, torch: _Installation, source: Path, library: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="bc-suite-") as scratch:
        made = Path(scratch, library.name)
        command = [
            compiler, "-std=c++20", "-shared", "-fPIC", f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.cxx11_abi)}",
            f"-I{torch.folder}/include", str(source), "-o", str(made),
            f"-L{torch.folder}/lib", "-ltorch_cpu", "-lc10",
        ]  # fmt: skip
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode != 0:
            step = "Name a compiler of C++20 in the variable CXX."
            raise NoStandIn(f"{compiler} can't compile the stand-in: {_first_error(done.stderr)}", step)
        try:
            files.write_file(library, made)
        except BcSuiteError as error:
            raise NoStandIn(str(error), "Set BC_SUITE_CACHE to a folder that you can write to.") from None


def _first_error(log: str) -> str:
    for line in log.splitlines():
        if "error" in line:
            return line
    return log.strip()[-200:] or "it failed without a word"
