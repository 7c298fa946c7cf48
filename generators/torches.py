"""The releases that one run of the generators needs, each started only when it is first wanted."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Self

from bc_suite import releases
from bc_suite.findings import Progress
from bc_suite.jobs.record.recorder import Recorder
from bc_suite.readers.envs import choose_python
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Torch, Worker

_TIMEOUT = 60
# Set and dict order reach the saved bytes.
_WRITER = {"PYTHONHASHSEED": "0"}
# The second launch stands in for another machine, so that a result is found to vary if it depends on the hash seed,
# on the CPU's vector instructions or on uninitialised memory. Under glibc, a write past a tensor's end also kills it.
_ANOTHER_MACHINE = {
    "ATEN_CPU_CAPABILITY": "default",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "MALLOC_PERTURB_": "165",
    "MALLOC_CHECK_": "3",
    "LD_PRELOAD": "libc_malloc_debug.so.0",
}


class Torches:
    """`own` is the release of the torch that `settings` choose. Only it gets their imports and libraries."""

    def __init__(self, settings: RunSettings, progress: Progress) -> None:
        self.settings = settings
        self._progress = progress
        self._open: dict[str, tuple[ExitStack, Recorder]] = {}
        stack, recorder = self._start(settings)
        self.own = recorder.first.torch.build.release
        self._open[self.own] = stack, recorder

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for stack, _recorder in self._open.values():
            stack.close()

    def _start(self, settings: RunSettings) -> tuple[ExitStack, Recorder]:
        python = choose_python(settings.python, settings.torch, self._progress)
        stack = ExitStack()
        workers = []
        for environment in (_WRITER, _ANOTHER_MACHINE):
            launch = stack.enter_context(Torch(python, replace(settings, timeout=_TIMEOUT), environment=environment))
            workers.append(stack.enter_context(Worker(launch)))
        return stack, Recorder(*workers)

    def recorder(self, release: str) -> Recorder:
        if release not in self._open:
            self._open[release] = self._start(RunSettings(torch=release))
        return self._open[release][1]

    def reference_for(self, writer: str) -> Recorder:
        """The torch that says what a writer's archive means today: the reference, unless no release is like it."""
        has_additions = bool(self.settings.imports or self.settings.load_libraries)
        if writer == self.own and (has_additions or writer not in releases.RELEASES):
            return self.recorder(writer)
        return self.recorder(releases.REFERENCE)

    def close(self, release: str) -> None:
        if release != self.own and release in self._open:
            self._open.pop(release)[0].close()
