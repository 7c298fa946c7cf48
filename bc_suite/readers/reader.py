"""`Reader`: the torch that a job's settings choose. Jobs take an open one, so that many files cost one start."""

import os
from contextlib import ExitStack
from functools import cached_property
from typing import Self

from bc_suite.findings import Finding, Progress, make, quiet
from bc_suite.readers.build import Build
from bc_suite.readers.envs import choose_python
from bc_suite.readers.requests import Setup
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Torch, Worker


def _setup(settings: RunSettings) -> Setup:
    return Setup(
        libraries=tuple(os.path.abspath(path) for path in settings.load_libraries),
        imports=tuple(os.fspath(module) for module in settings.imports),
        memory_cap=(settings.memory_cap or 0) << 20,
    )


class Reader:
    """Nothing is installed or started until it is first used, so that a job can refuse bad input before that.

    With a `parent`, it uses that reader's starts of torch, in workers of its own that follow `settings`.
    """

    def __init__(
        self, settings: RunSettings | None = None, progress: Progress = quiet, *, parent: "Reader | None" = None
    ) -> None:
        self.settings = settings or RunSettings()
        self.progress = progress
        self._parent = parent
        self._opened = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def _start(self) -> Torch:
        python = choose_python(self.settings.python, self.settings.torch, self.progress)
        return self._opened.enter_context(Torch(python, setup=_setup(self.settings), timeout=self.settings.timeout))

    def _borrow(self, torch: Torch) -> Torch:
        return torch.shared(_setup(self.settings), self.settings.timeout)

    @cached_property
    def torch(self) -> Torch:
        return self._borrow(self._parent.torch) if self._parent else self._start()

    @cached_property
    def second_torch(self) -> Torch:
        """Another start of the same torch, which shares no state with the first."""
        return self._borrow(self._parent.second_torch) if self._parent else self._start()

    @cached_property
    def worker(self) -> Worker:
        return self._opened.enter_context(Worker(self.torch))

    @cached_property
    def second_worker(self) -> Worker:
        return self._opened.enter_context(Worker(self.second_torch))

    @property
    def build(self) -> Build:
        return self.torch.build


def open_torch(settings: RunSettings | None = None, progress: Progress = quiet) -> Torch:
    """For callers that run workers of their own."""
    settings = settings or RunSettings()
    python = choose_python(settings.python, settings.torch, progress)
    return Torch(python, setup=_setup(settings), timeout=settings.timeout)


def loader_note(build: Build) -> list[Finding]:
    if not build.private_loader:
        return []
    message = (
        f"torch {build.release} has no public torch.jit.load: "
        f"only the private loader {build.private_loader} remains, and it was used"
    )
    return [make("private-loader", message)]
