"""`Torch`, a torch under test, and the `Worker`s that run things in it."""

import contextlib
import copy
import itertools
import os
import select
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

import msgspec

from bc_suite.findings import BcSuiteError
from bc_suite.readers import conditions, messages
from bc_suite.readers.build import Build
from bc_suite.readers.gpus import DeviceFault, Gpu
from bc_suite.readers.launcher import LOG_BYTES, Launcher, last_lines
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.requests import Job, Request, Setup
from bc_suite.readers.settings import DEFAULT_TIMEOUT, RunSettings

T = TypeVar("T")
# torch keeps a little of every archive that it loads, so a worker is replaced now and then. A new one costs seconds.
_REQUESTS_PER_WORKER = 20_000


class _Answer(msgspec.Struct, Generic[T]):
    """`fault` is an error of the GPU's that the machine is to blame for. One that `is_spoiled` needs a new process."""

    result: T | None = None
    failure: str | None = None
    fault: str | None = None
    is_spoiled: bool = False


class _Whereabouts(NamedTuple):
    """What `worker/stage.py` leaves. `begun` changes with each saved request."""

    stage: str
    begun: str
    request: str


class Torch:
    """An interpreter's torch. Closing it ends every worker."""

    def __init__(
        self, python: str, settings: RunSettings | None = None, *, environment: dict[str, str] | None = None
    ) -> None:
        self.python = python
        self._follow(settings or RunSettings())
        self.launcher = Launcher(python, environment or {})
        self._scratch = tempfile.TemporaryDirectory(prefix="bc-suite-", ignore_cleanup_errors=True)
        self._scratch_numbers = itertools.count()
        self._faults: dict[str, DeviceFault | None] = {}
        self._trying = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.launcher.close()
        self._scratch.cleanup()

    def _follow(self, settings: RunSettings) -> None:
        self.settings, self.timeout = settings, settings.timeout
        self.setup = Setup(
            libraries=tuple(os.path.abspath(path) for path in settings.load_libraries),
            imports=tuple(os.fspath(module) for module in settings.imports),
            memory_cap=(settings.memory_cap or 0) << 20,
        )
        for path in (*self.setup.libraries, *(name for name in self.setup.imports if name.endswith(".py"))):
            if not os.path.isfile(path):
                raise BcSuiteError(f"there is no file {path}")

    def shared(self, settings: RunSettings) -> "Torch":
        """The same start of torch, for workers that follow other settings. It closes with this one."""
        other = copy.copy(self)
        other._follow(settings)
        vars(other).pop("build", None)
        return other

    @cached_property
    def build(self) -> Build:
        with Worker(self, msgspec.structs.replace(self.setup, counts_gpus=True)) as worker:
            build = worker.start()
        conditions.require(self.settings, build)
        device = self.settings.device
        fault = self.fault_of(device) if device and device != "cpu" else None
        if fault:
            raise fault
        return build

    def fault_of(self, device: str) -> DeviceFault | None:
        """What goes wrong when a GPU that torch finds is put to work. It is tried once for each start of torch."""
        with self._trying:
            if device not in self._faults:
                self._faults[device] = None
                try:
                    with Worker(self, Setup(gpu=Gpu(device))) as worker:
                        worker.start()
                except DeviceFault as fault:
                    self._faults[device] = fault
            return self._faults[device]

    @contextlib.contextmanager
    def scratch_file(self) -> Iterator[Path]:
        """A path for an archive that exists only to be loaded."""
        # The folder is ours alone, so the file needn't be made here; ext4 flushes one that a writer truncates.
        path = Path(self._scratch.name, f"{next(self._scratch_numbers)}.pt")
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def loadable(self, path: Path) -> Iterator[str]:
        """A name by which torch can open the file: it takes only UTF-8, and an old Python may take only ASCII."""
        if str(path).isascii():
            yield str(path)
            return
        with self.scratch_file() as link:
            link.symlink_to(path.absolute())
            yield str(link)


class Worker:
    """One long-lived process, started on first use and again after it dies. Not for two threads at once.

    The requests in `on_restart` are sent again to each new process. It sees no GPU unless its setup has one, and a
    request that needs another goes to a second process.
    """

    def __init__(self, torch: Torch, setup: Setup | None = None) -> None:
        self.torch = torch
        self._setup = setup or torch.setup
        self._pid: int | None = None
        self._files = contextlib.ExitStack()
        self.requests = 0
        self.on_restart: list[Request[Any]] = []
        self._sibling: tuple[Job, Worker] | None = None
        self._on_gpu: Worker | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(BcSuiteError):
            self.stop()

    @property
    def is_fresh(self) -> bool:
        """Whether no request can have left its mark, here or on its siblings."""
        return self.requests == 0 and all(sibling.is_fresh for sibling in self._siblings())

    @property
    def can_pin(self) -> bool:
        """Whether its process has an accelerator, which torch needs for that."""
        return self._setup.gpu is not None or self.torch.build.accelerator not in (None, "cuda")

    def fresh(self) -> "Worker":
        """Another that is set up as this one is."""
        return Worker(self.torch, self._setup)

    def on(self, gpu: Gpu | None) -> "Worker":
        """A worker like this one that has that GPU. It stops when this one does."""
        if gpu is None or gpu == self._setup.gpu:
            return self
        if self._on_gpu is None or self._on_gpu._setup.gpu != gpu:
            if self._on_gpu:
                self._on_gpu.stop()
            self._on_gpu = Worker(self.torch, msgspec.structs.replace(self._setup, gpu=gpu))
        return self._on_gpu

    def sibling(self, first: Job) -> "Worker":
        """A worker like this one, but in a process that has run the job `first`. It stops when this one does."""
        if self._sibling is None or self._sibling[0] != first:
            torch = self.torch.shared(self.torch.settings)
            torch.setup = msgspec.structs.replace(self._setup, jobs=(first, *self._setup.jobs))
            if self._sibling:
                self._sibling[1].stop()
            self._sibling = first, Worker(torch)
        return self._sibling[1]

    def _siblings(self) -> Iterator["Worker"]:
        if self._sibling:
            yield self._sibling[1]
        if self._on_gpu:
            yield self._on_gpu

    def start(self) -> Build:
        self.stop()
        self._channel, theirs = socket.socketpair()
        self._files.enter_context(self._channel)
        self._stage = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        # A model may print without end, so its log is a stream of which only the last part is kept.
        self._log, their_log = socket.socketpair()
        self._files.enter_context(self._log)
        with theirs, their_log:
            self._pid = self.torch.launcher.fork([theirs.fileno(), self._stage.fileno(), their_log.fileno()])
        try:
            return self._exchange(self._setup, Build, max(self.torch.timeout, DEFAULT_TIMEOUT))
        except DeviceFault:
            raise
        except (WorkerDied, BcSuiteError) as error:
            self.stop()
            if isinstance(error, WorkerDied) and error.stage == "gpu":
                raise self._fault(f"it {error.how} while starting the device") from None
            what = " or ".join((*self._setup.libraries, *self._setup.imports)) or "torch"
            raise BcSuiteError(f"cannot set up {what}: {error}", id="no-torch") from None

    def stop(self) -> int:
        """Ends the process, so that the next request gets a fresh one; its exit code."""
        for sibling in self._siblings():
            sibling.stop()
        pid, self._pid, self.requests = self._pid, None, 0
        with self._files:
            return self.torch.launcher.end(pid) if pid else 0

    def ask(self, request: Request[T]) -> T:
        answer: T = self.on(request.needed_gpu)._ask(request, request.answer)
        return answer

    def run(self, job: Job, kind: type[T]) -> T:
        return self._ask(job, kind)

    def _ask(self, request: Request[Any], kind: type[T]) -> T:
        if self._pid is None or self.requests >= _REQUESTS_PER_WORKER:
            self.start()
            for earlier in self.on_restart:
                self._exchange(earlier, object, self.torch.timeout)
        self.requests += request.size
        return self._exchange(request, kind, self.torch.timeout)

    def _exchange(self, request: Request[Any], kind: type[T], timeout: float) -> T:
        self._logged = b""
        try:
            self._channel.settimeout(timeout)
            self._channel.sendall(msgspec.json.encode({"handler": request.handler, "arguments": request}) + b"\n")
            line = self._receive(timeout)
        except OSError as error:
            raise self._died(isinstance(error, TimeoutError), timeout) from None
        answer = msgspec.json.decode(line, type=_Answer[kind])  # type: ignore[valid-type]
        if answer.fault is not None or answer.is_spoiled:
            self.stop()
        if answer.fault is not None:
            raise self._fault(messages.reason(answer.fault))
        if answer.failure is not None:
            raise BcSuiteError(answer.failure, id="worker-error")
        return answer.result  # type: ignore[return-value]

    def _fault(self, cause: str) -> DeviceFault:
        return DeviceFault(self._setup.gpu or Gpu(), cause)

    def _receive(self, timeout: float) -> bytearray:
        """The next answer. What the worker prints meanwhile is read too, and first, so that none is left at a crash."""
        poll = select.poll()
        poll.register(self._channel, select.POLLIN)
        poll.register(self._log, select.POLLIN)
        line = bytearray()
        deadline, begun = time.monotonic() + timeout, self._whereabouts().begun
        while not line.endswith(b"\n"):
            seconds = deadline - time.monotonic()
            if seconds <= 0:
                # The timeout is for one saved request, however many there are.
                earlier, begun = begun, self._whereabouts().begun
                if begun == earlier:
                    raise TimeoutError
                deadline = time.monotonic() + timeout
                continue
            ready = dict(poll.poll(min(seconds, 3600) * 1000))
            if self._log.fileno() in ready:
                printed = self._log.recv(1 << 20)
                self._logged = (self._logged + printed)[-LOG_BYTES:]
                if not printed:
                    poll.unregister(self._log)
            elif ready:
                chunk = self._channel.recv(1 << 20)
                if not chunk:
                    raise ConnectionResetError
                line += chunk
        return line

    def _whereabouts(self) -> _Whereabouts:
        page = os.pread(self._stage.fileno(), 512, 0)
        fields = page[:32], page[32:40], page[40:]
        return _Whereabouts(*(field.decode(errors="replace").strip() for field in fields))

    def _died(self, hung: bool, timeout: float) -> WorkerDied:
        (stage, _, request), log = self._whereabouts(), last_lines(self._logged)
        code = self.stop()
        if hung:
            return WorkerDied(True, stage, f"hung (killed after {timeout:g} s)", log, request)
        names = {member.value: member.name for member in signal.Signals}
        how = f"died of {names.get(-code, f'signal {-code}')}" if code < 0 else f"exited with status {code}"
        return WorkerDied(False, stage, how, log, request)
