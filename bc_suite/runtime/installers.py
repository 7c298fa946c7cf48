"""Filling a folder with one torch release, through uv, pip or a conda client."""

import os
import shutil
import subprocess
from collections import deque
from collections.abc import Callable
from pathlib import Path

from bc_suite.findings import BcSuiteError, Progress, Step
from bc_suite.releases import minor
from bc_suite.runtime import pythons


def python_in(folder: Path) -> Path:
    return folder / "bin" / "python"


def _requirements(release: str) -> list[str]:
    # An index may omit `requires-python`, so what old releases need is pinned.
    if minor(release) < (2, 0):
        return [f"torch=={release}", "numpy==1.21.6", "typing_extensions==4.7.1", "future", "setuptools==59.5.0"]
    return [f"torch=={release}", "numpy<2" if minor(release) < (2, 3) else "numpy", "setuptools<80"]


def _run(command: list[str], progress: Progress) -> None:
    tail: deque[str] = deque(maxlen=12)
    name = Path(command[0]).name
    try:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
            errors="replace", env={key: value for key, value in os.environ.items() if key != "PYTHONPATH"},
        )  # fmt: skip
    except OSError as error:
        raise BcSuiteError(f"cannot run {name}: {error.strerror}", id="no-torch") from None
    with process:
        try:
            for line in process.stdout or ():
                if line.strip():
                    tail.append(line.rstrip())
                    progress(Step(f"  {line.strip()}"))
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        raise BcSuiteError(f"{name} failed with exit status {process.returncode}:\n" + "\n".join(tail), id="no-torch")


def _conda() -> str | None:
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def _conda_create(conda: str, folder: Path, packages: list[str], progress: Progress) -> None:
    _run([conda, "create", "-y", "-p", str(folder), "--override-channels", "-c", "conda-forge", *packages], progress)


def _uv() -> str | None:
    try:
        from uv import find_uv_bin

        return find_uv_bin()
    except (ImportError, FileNotFoundError):
        return shutil.which("uv")


def _environment(release: str, folder: Path, progress: Progress, uv: str | None) -> None:
    """An empty environment, on an installed Python if one fits, else on one from conda or uv."""
    versions = pythons.supported(release)
    if base := pythons.find(versions):
        _run([base, "-m", "venv", *(["--without-pip"] if uv else []), str(folder)], progress)
        return
    if conda := _conda():
        _conda_create(conda, folder, [f"python={versions[0]}", "pip"], progress)
        return
    reason = ""
    if uv:
        try:
            _run([uv, "venv", "--no-project", "--python", versions[0], str(folder)], progress)
            return
        except BcSuiteError as error:
            reason = f"\n{error}"
    raise BcSuiteError(
        f"it needs Python {' or '.join(sorted(versions, key=minor))}, and none was found.{reason}",
        id="no-torch",
        next_step=f"Put python{versions[0]} on PATH, or install it with pyenv, or install micromamba.",
    )


def _with_uv(release: str, folder: Path, progress: Progress) -> None:
    uv = _uv()
    if not uv:
        raise BcSuiteError("uv is not installed", id="no-torch", next_step="pip install uv, or use --installer pip.")
    _environment(release, folder, progress, uv)
    # Without a download cache, removing an environment frees all of its space.
    options = ["--no-cache", "--python", str(python_in(folder))]
    _run([uv, "pip", "install", *options, *_requirements(release)], progress)
    # Importing torch from source files takes several times as long.
    pythons.ask(str(python_in(folder)), "import torch")


def _with_pip(release: str, folder: Path, progress: Progress) -> None:
    _environment(release, folder, progress, None)
    pip = [str(python_in(folder)), "-m", "pip", "install", "--no-cache-dir", "--progress-bar", "off"]
    _run([*pip, "pip>=23"], progress)  # Under a constraints file, pip 20 silently installs another torch.
    _run([*pip, *_requirements(release)], progress)


def _with_conda(release: str, folder: Path, progress: Progress) -> None:
    conda = _conda()
    if not conda:
        raise BcSuiteError(
            "micromamba, mamba and conda are all missing from PATH", id="no-torch",
            next_step="Install one of them, or use --installer uv.",
        )  # fmt: skip
    _conda_create(conda, folder, [f"pytorch-cpu=={release}", "python>=3.7", "numpy"], progress)


INSTALLERS: dict[str, Callable[[str, Path, Progress], None]] = {"uv": _with_uv, "pip": _with_pip, "conda": _with_conda}
