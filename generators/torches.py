"""The releases that one run of the generators needs, each started only when it is first wanted."""

from contextlib import ExitStack
from typing import Self

from bc_suite.findings import Progress
from bc_suite.jobs.record.recorder import Recorder
from bc_suite.readers.envs import choose_python
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Torch, Worker

_TIMEOUT = 60
# Set and dict order reach the saved bytes.
_WRITER = {"PYTHONHASHSEED": "0"}
# The second launch stands in for another machine, so that a result is found to vary if it depends on the hash seed,
# on the CPU's vector instructions or on uninitialised memory.
_ANOTHER_MACHINE = {
    "ATEN_CPU_CAPABILITY": "default",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "MALLOC_PERTURB_": "165",
}


class Torches:
    """`own` is the interpreter whose torch counts as the installed release."""

    def __init__(self, own: str, progress: Progress) -> None:
        self._progress = progress
        self._open: dict[str, tuple[ExitStack, Recorder]] = {}
        started = self._start(own)
        self.own = started[1].first.torch.build.release
        self._open[self.own] = started

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for stack, _recorder in self._open.values():
            stack.close()

    @staticmethod
    def _start(python: str) -> tuple[ExitStack, Recorder]:
        stack = ExitStack()
        launches = [
            stack.enter_context(Torch(python, RunSettings(timeout=_TIMEOUT), environment=each))
            for each in (_WRITER, _ANOTHER_MACHINE)
        ]
        return stack, Recorder(*(stack.enter_context(Worker(launch)) for launch in launches))

    def recorder(self, release: str) -> Recorder:
        if release not in self._open:
            self._open[release] = self._start(choose_python(torch=release, progress=self._progress))
        return self._open[release][1]

    def close(self, release: str) -> None:
        if release != self.own and release in self._open:
            self._open.pop(release)[0].close()
