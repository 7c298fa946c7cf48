"""Opening the torch that a command's options choose."""

import os
from collections.abc import Iterable

from bc_suite.files import StrPath
from bc_suite.findings import BcSuiteError, Finding, Progress, quiet
from bc_suite.readers.envs import choose_python
from bc_suite.readers.settings import DEFAULT_TIMEOUT
from bc_suite.readers.build import Build
from bc_suite.readers.requests import Setup
from bc_suite.readers.workers import Torch


def open_torch(
    python: StrPath | None = None,
    torch: str | None = None,
    *,
    load_libraries: Iterable[StrPath] = (),
    imports: Iterable[StrPath] = (),
    timeout: float = DEFAULT_TIMEOUT,
    memory_cap: int | None = None,
    progress: Progress = quiet,
) -> Torch:
    """`memory_cap` is in MiB."""
    if not 0 < timeout < 1e9:
        raise BcSuiteError(f"the timeout must be a positive number of seconds, not {timeout}")
    setup = Setup(
        tuple(os.path.abspath(path) for path in load_libraries),
        tuple(os.fspath(module) for module in imports),
        memory_cap=(memory_cap or 0) << 20,
    )
    return Torch(choose_python(python, torch, progress), setup=setup, timeout=timeout)


def loader_note(build: Build) -> list[Finding]:
    if not build.private_loader:
        return []
    message = (
        f"torch {build.release} has no public torch.jit.load: "
        f"only the private loader {build.private_loader} remains, and it was used"
    )
    return [Finding("private-loader", "note", message)]
