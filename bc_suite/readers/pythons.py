"""Finding an interpreter that a torch release has wheels for."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from bc_suite.releases import minor


def supported(release: str) -> list[str]:
    """Python versions with wheels of this release, the best tried first."""
    for newest, versions in (
        ((1, 3), ["3.7"]),
        ((1, 7), ["3.7", "3.8"]),
        ((1, 10), ["3.7", "3.8", "3.9"]),
        ((1, 13), ["3.7", "3.8", "3.9", "3.10"]),
        ((2, 1), ["3.11", "3.10", "3.9", "3.8"]),
        ((2, 4), ["3.11", "3.12", "3.10", "3.9"]),
        ((2, 8), ["3.11", "3.12", "3.13", "3.10"]),
    ):
        if minor(release) <= newest:
            return versions
    return ["3.11", "3.12", "3.13", "3.14"]


def find(versions: list[str]) -> str | None:
    """An installed interpreter of one of these versions."""
    if f"{sys.version_info.major}.{sys.version_info.minor}" in versions:
        return sys.executable
    for version in versions:
        for candidate in _candidates(version):
            # A pyenv shim is on PATH even when it can't run.
            if ask(candidate, "import sys; print('%d.%d' % sys.version_info[:2])") == version:
                return candidate
    return None


def _candidates(version: str) -> Iterator[str]:
    if on_path := shutil.which(f"python{version}"):
        yield on_path
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    yield from map(str, sorted(pyenv.glob(f"versions/{version}.*/bin/python"), reverse=True))


def ask(python: str, program: str) -> str | None:
    """What a one-line program prints, or None if the interpreter can't run it."""
    try:
        done = subprocess.run([python, "-I", "-c", program], capture_output=True, text=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()
