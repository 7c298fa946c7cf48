"""`Reader`: the torch that a job's settings choose. Jobs take an open one, so that many files cost one start."""

from contextlib import ExitStack
from functools import cached_property
from typing import Self

from bc_suite.findings import Finding, Progress, make, quiet
from bc_suite.readers.build import Build
from bc_suite.readers.envs import choose_python
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Torch, Worker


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
        return self._opened.enter_context(open_torch(self.settings, self.progress))

    @cached_property
    def torch(self) -> Torch:
        return self._parent.torch.shared(self.settings) if self._parent else self._start()

    @cached_property
    def second_torch(self) -> Torch:
        """Another start of the same torch, which shares no state with the first."""
        return self._parent.second_torch.shared(self.settings) if self._parent else self._start()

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
    return Torch(python, settings)


def loader_note(build: Build) -> list[Finding]:
    if not build.private_loader:
        return []
    message = (
        f"torch {build.release} has no public torch.jit.load: "
        f"only the private loader {build.private_loader} remains, and it was used"
    )
    return [make("private-loader", message)]
