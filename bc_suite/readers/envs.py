"""The user's cache of installed torch releases."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import filelock

from bc_suite import releases
from bc_suite.files import write_file
from bc_suite.findings import BcSuiteError, Progress, Step, during, quiet
from bc_suite.readers.installers import INSTALLERS, python_in
from bc_suite.readers.workers import Torch

# Written last, so an environment without it is a half-finished one.
_READY = "bc-suite-ready"


@dataclass(frozen=True)
class Env:
    release: str
    torch: str
    python: str


def cache_folder() -> Path:
    if chosen := os.environ.get("BC_SUITE_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bc-suite"


def _folder(release: str) -> Path:
    return cache_folder() / "envs" / release


def _ready(release: str) -> Env | None:
    folder = _folder(release)
    if not (folder / _READY).is_file() or not python_in(folder).exists():
        return None
    return Env(release, (folder / _READY).read_text().strip(), str(python_in(folder)))


@contextmanager
def _locked(release: str, progress: Progress) -> Iterator[None]:
    lock = filelock.FileLock(_folder(release).with_name(f".{release}.lock"))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        progress(Step(f"Waiting for another process that is installing torch {release}"))
        with during(progress, f"waiting for the install of torch {release}"):
            lock.acquire()
    except OSError as error:
        step = "Set BC_SUITE_CACHE to a folder that you can write to."
        raise BcSuiteError(
            f"cannot write to {cache_folder()}: {error.strerror}", id="no-torch", next_step=step
        ) from None
    try:
        yield
    finally:
        lock.release()


def installed() -> list[Env]:
    """The oldest first."""
    environments = []
    for folder in (cache_folder() / "envs").glob("[0-9]*"):
        if env := _ready(folder.name):
            environments.append(env)
    return sorted(environments, key=lambda env: releases.order(env.release))


def add(release: str, *, installer: str | None = None, progress: Progress = quiet) -> Env:
    """The cached environment of a release, installed first if need be."""
    release = releases.resolve(release)
    installer = installer or os.environ.get("BC_SUITE_INSTALLER") or "uv"
    if installer not in INSTALLERS:
        raise BcSuiteError(f"unknown installer {installer!r}; choose from {', '.join(INSTALLERS)}")
    if env := _ready(release):
        return env
    folder = _folder(release)
    with _locked(release, progress):
        if env := _ready(release):
            return env
        progress(Step(f"Installing torch {release} with {installer} into {folder} (once; 1 to 6 GB)"))
        shutil.rmtree(folder, ignore_errors=True)
        try:
            with during(progress, f"installing torch {release}"):
                INSTALLERS[installer](release, folder, progress)
                version = _verify(release, str(python_in(folder)))
            write_file(folder / _READY, version + "\n")
        except BaseException as error:
            shutil.rmtree(folder, ignore_errors=True)
            if isinstance(error, BcSuiteError):
                message = f"cannot install torch {release}: {error}"
                raise BcSuiteError(message, id="no-torch", next_step=error.next_step) from None
            raise
    return Env(release, version, str(python_in(folder)))


def _verify(release: str, python: str) -> str:
    """Starts the new torch as every command will. That also compiles its modules, which makes later starts quick."""
    try:
        with Torch(python, environment={"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""}) as torch:
            version = torch.build.version
    except BcSuiteError as error:
        raise BcSuiteError(f"it was installed, but {error}") from None
    if releases.release_of(version) != release:
        raise BcSuiteError(f"the installer chose torch {version} instead")
    return version


def remove(release: str) -> str:
    release = releases.resolve(release)
    if not _folder(release).exists():
        raise BcSuiteError(f"torch {release} is not installed", next_step="bc-suite envs list")
    with _locked(release, quiet):
        (_folder(release) / _READY).unlink(missing_ok=True)
        shutil.rmtree(_folder(release))
    return release


def choose_python(
    python: str | os.PathLike[str] | None = None, torch: str | None = None, progress: Progress = quiet
) -> str:
    """The interpreter that `--python` or `--torch` asks for; the running one by default."""
    if python and torch:
        raise BcSuiteError("--python and --torch both choose a torch; give only one")
    if python:
        executable = shutil.which(os.path.expanduser(python))
        if not executable:
            raise BcSuiteError(f"there is no interpreter at {os.fspath(python)}", id="no-torch")
        return os.path.abspath(executable)
    if torch is None or releases.resolve(torch) == own_release():
        return sys.executable
    return add(torch, progress=progress).python


def python_at_hand(release: str) -> str | None:
    """The interpreter that has the release, if that takes no installing."""
    if release == own_release():
        return sys.executable
    for env in installed():
        if env.release == release:
            return env.python
    return None


def own_release() -> str | None:
    """The torch of the running interpreter, which needs no installing."""
    try:
        return releases.release_of(metadata.version("torch"))
    except metadata.PackageNotFoundError:
        return None
