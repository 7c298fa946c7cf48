"""The process that holds an imported torch and forks workers from it."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from bc_suite.findings import Advice, BcSuiteError, Option

_SCRIPT = Path(__file__).parent.parent / "worker" / "launch.py"
_START_SECONDS = 300
LOG_BYTES = 4000
# These say how the user's own programs are to run. In a worker they would make a sound archive fail to load.
_NOT_INHERITED = ("PYTORCH_JIT", "PYTHONWARNINGS")
# A thread that spins while it waits takes the core of the one that it waits for, where workers fill the cores.
WAIT_POLICY = {"OMP_WAIT_POLICY": "PASSIVE"}


def last_lines(log: bytes) -> str:
    return "\n".join([line for line in log.decode(errors="replace").splitlines() if line.strip()][-12:])


class Launcher:
    """Starts at once, so that torch is imported while the host does other work."""

    def __init__(self, python: str, environment: dict[str, str]) -> None:
        self._python = python
        self._lock = threading.Lock()
        self._ready = False
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._control, theirs = socket.socketpair()
        self._control.settimeout(_START_SECONDS)
        self._answers = self._control.makefile("rb")
        inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
        variables = WAIT_POLICY | inherited | environment
        try:
            with theirs:
                # In a session of its own, the whole family is ended by one signal and hears none from the terminal.
                self._process = subprocess.Popen(
                    [python, str(_SCRIPT), str(theirs.fileno())], stdin=subprocess.DEVNULL, stdout=self._log,
                    stderr=self._log, pass_fds=[theirs.fileno()], start_new_session=True, env=variables,
                )  # fmt: skip
        except OSError as error:
            self._release()
            raise BcSuiteError(f"cannot start {python}: {error.strerror}", id="no-torch") from None

    def _answer(self) -> object:
        with contextlib.suppress(OSError, ValueError):
            if line := self._answers.readline():
                return json.loads(line)
        reason = "" if self._log.closed else self._last_words()
        raise BcSuiteError(
            f"{self._python} has no working torch: {reason or 'it ended without a word'}",
            id="no-torch",
            next_step=Advice(
                "Install torch there (Python 3.7 or newer), or choose one with {} or {}.",
                Option("torch", "RELEASE"),
                Option("python", "EXE"),
            ),
        )

    def _last_words(self) -> str:
        start = max(0, os.fstat(self._log.fileno()).st_size - LOG_BYTES)
        return last_lines(os.pread(self._log.fileno(), LOG_BYTES, start)).rpartition("\n")[2]

    def _ask(self, message: bytes, descriptors: list[int]) -> int:
        with self._lock:
            if not self._ready:
                self._ready = self._answer() == "ready"
            with contextlib.suppress(OSError):
                if descriptors:
                    socket.send_fds(self._control, [message], descriptors)
                else:
                    self._control.sendall(message)
            return int(str(self._answer()))

    def fork(self, descriptors: list[int]) -> int:
        return self._ask(b"fork", descriptors)

    def end(self, pid: int) -> int:
        """Kills a worker if it still runs; its exit code, negative for a signal."""
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)  # Unreaped until the next line, so the id can't be another's.
        return os.waitstatus_to_exitcode(self._ask(str(pid).encode(), []))

    def close(self) -> None:
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        with self._lock:
            self._release()

    def _release(self) -> None:
        for resource in (self._answers, self._control, self._log):
            resource.close()
