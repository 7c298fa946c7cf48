"""Filling a folder with one torch release, through uv, pip or a conda client."""

import contextlib
import os
import shutil
import signal
import subprocess
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from uv import find_uv_bin

from bc_suite.findings import BcSuiteError, Progress, Step
from bc_suite.readers import pythons
from bc_suite.releases import minor

_OLDEST_PYTHON_OF_UV = (3, 8)


def python_in(folder: Path) -> Path:
    return folder / "bin" / "python"


def _requirements(release: str) -> list[str]:
    # An index may omit `requires-python`, so what old releases need is pinned.
    if minor(release) < (2, 0):
        return [f"torch=={release}", "numpy==1.21.6", "typing_extensions==4.7.1", "future", "setuptools==59.5.0"]
    return [f"torch=={release}", "numpy<2" if minor(release) < (2, 3) else "numpy", "setuptools<80"]


@contextlib.contextmanager
def _scratch_beside(folder: Path) -> Iterator[Path]:
    """An installer's temporary folder. Its name is fixed, so the next try clears what a kill left."""
    scratch = folder.with_name(f".{folder.name}.scratch")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        # Given this project, uv never looks for the user's, and still reads their own configuration.
        (scratch / "pyproject.toml").write_text("[tool.uv.workspace]\nmembers = []\n")
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _start(command: list[str], scratch: Path) -> subprocess.Popen[str]:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    try:
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            env=environment | {"TMPDIR": str(scratch), "UV_PROJECT": str(scratch)},
            start_new_session=True,  # So that one signal ends the programs that it starts, too.
        )
    except OSError as error:
        raise BcSuiteError(f"cannot run {Path(command[0]).name}: {error.strerror}", id="no-torch") from None


def _run(command: list[str], folder: Path, progress: Progress) -> None:
    last_lines: deque[str] = deque(maxlen=12)
    with _scratch_beside(folder) as scratch, _start(command, scratch) as process:
        try:
            for line in process.stdout or ():
                if line.strip():
                    last_lines.append(line.rstrip())
                    progress(Step(f"  {line.strip()}"))
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise
    if process.returncode:
        summary = f"{Path(command[0]).name} failed with exit status {process.returncode}:"
        raise BcSuiteError("\n".join([summary, *last_lines]), id="no-torch")


def _find_conda() -> str | None:
    return shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")


def _conda_create(conda: str, folder: Path, packages: list[str], progress: Progress) -> None:
    command = [conda, "create", "-y", "-p", str(folder), "--override-channels", "-c", "conda-forge", *packages]
    _run(command, folder, progress)


def _create_environment(release: str, folder: Path, progress: Progress, *, with_pip: bool) -> None:
    """An empty environment, on an installed Python if one fits, else on one from conda or uv."""
    versions = pythons.supported(release)
    if base := pythons.find(versions):
        options = [] if with_pip else ["--without-pip"]
        _run([base, "-m", "venv", *options, str(folder)], folder, progress)
        return
    if conda := _find_conda():
        _conda_create(conda, folder, [f"python={versions[0]}", "pip"], progress)
        return
    missing = f"it needs Python {' or '.join(sorted(versions, key=minor))}, and none was found."
    next_step = f"Put python{versions[0]} on PATH, or install it with pyenv, or install micromamba."
    offered = [version for version in versions if minor(version) >= _OLDEST_PYTHON_OF_UV]
    if not offered:
        raise BcSuiteError(missing, id="no-torch", next_step=next_step)
    options = ["--seed"] if with_pip else []
    try:
        _run([find_uv_bin(), "venv", "--no-project", "--python", offered[0], *options, str(folder)], folder, progress)
    except BcSuiteError as error:
        raise BcSuiteError(f"{missing}\n{error}", id="no-torch", next_step=next_step) from None


def _with_uv(release: str, folder: Path, progress: Progress) -> None:
    _create_environment(release, folder, progress, with_pip=False)
    # Without a download cache, removing an environment frees all of its space.
    install = [find_uv_bin(), "pip", "install", "--no-cache", "--python", str(python_in(folder))]
    _run([*install, *_requirements(release)], folder, progress)


def _with_pip(release: str, folder: Path, progress: Progress) -> None:
    _create_environment(release, folder, progress, with_pip=True)
    install = [str(python_in(folder)), "-m", "pip", "install", "--no-cache-dir", "--progress-bar", "off"]
    _run([*install, "pip>=23"], folder, progress)  # Under a constraints file, pip 20 silently installs another torch.
    _run([*install, *_requirements(release)], folder, progress)


def _with_conda(release: str, folder: Path, progress: Progress) -> None:
    conda = _find_conda()
    if not conda:
        raise BcSuiteError(
            "micromamba, mamba and conda are all missing from PATH",
            id="no-torch",
            next_step="Install one of them, or run: bc-suite envs add RELEASE --installer uv",
        )
    _conda_create(conda, folder, [f"pytorch-cpu=={release}", "python>=3.7", "numpy"], progress)


INSTALLERS: dict[str, Callable[[str, Path, Progress], None]] = {"uv": _with_uv, "pip": _with_pip, "conda": _with_conda}
