"""Running a tapped archive one operator call at a time.

Its code prints a line before it saves a call's operands, another once they are saved, and a third after the call; and
one on each side of a call of a method or function. torch hands each line to `sys.stdout` as it runs, so the model, in a
thread of its own, can be held there until the host has dealt with the call.
"""

from __future__ import annotations

import os
import queue
import sys
import threading
from typing import Any

import torch

from . import build, replay, stage

_stops: queue.Queue[dict[str, Any]] = queue.Queue()
_go_on = threading.Semaphore(0)


def _stop_at(stop: dict[str, Any]) -> None:
    _stops.put(stop)
    _go_on.acquire()


class _Listener:
    """Stands in for `sys.stdout`. `parameters` are those of the module, once it is loaded."""

    def __init__(self, mark: str) -> None:
        self._mark = mark
        self.parameters: list[Any] = []
        self._saving: int | None = None
        self._visit: dict[str, Any] | None = None
        self._callers: list[int] = []
        self._writes = 0

    def flush(self) -> None:
        pass

    def write(self, line: str) -> None:
        if not line.startswith(self._mark):
            return
        _, moment, site = line.split()
        if moment == "entering":
            self._callers.append(int(site))
        elif moment == "left":
            self._callers.pop()
        elif moment == "saving":
            self.settle()
            self._saving = int(site)
        elif moment == "saved":
            self._saving = None
            self._visit = {"site": int(site), "callers": list(self._callers), "grad": torch.is_grad_enabled()}
            self._writes = self._count_writes()
        else:
            self._report(raised=False)

    def settle(self) -> None:
        """Reports a step that was begun and never ended, since it raised."""
        if self._saving is not None:
            _stop_at({"type": "unsaved", "site": self._saving})
        self._report(raised=True)

    def _count_writes(self) -> int:
        # A view shares the count of the tensor that it is a view of.
        return sum(parameter._version for parameter in self.parameters)

    def _report(self, raised: bool) -> None:
        visit, self._visit = self._visit, None
        if visit:
            wrote = self._count_writes() != self._writes
            _stop_at({"type": "visit", "raised": raised, "wrote_parameter": wrote, **visit})


def _play(listener: _Listener, path: str, example: dict[str, Any], rounds: int, conditions: dict[str, Any]) -> Any:
    # These two settings belong to a thread.
    torch.set_num_threads(1)
    stop_optimising()
    with build.engine(conditions.get("engine") if conditions.get("engine_chosen") else None):
        module = build.load(path, conditions.get("device"))
        if conditions.get("eval"):
            module.eval()
        listener.parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
        (mode,) = example.get("modes", ["grad"])
        return replay.play(module, example, rounds, conditions, mode)


def _run(listener: _Listener, *arguments: Any) -> None:
    try:
        end = {"type": "end", "played": _play(listener, *arguments)}
    except Exception as error:
        end = {"type": "end", "error": replay.message(error)}
    listener.settle()
    _stops.put(end)


def stop_optimising() -> None:
    torch._C._set_graph_executor_optimize(False)


def start(path: str, mark: str, example: dict[str, Any], rounds: int, conditions: dict[str, Any]) -> dict[str, Any]:
    """The first stop. The archive saves operands in the current folder, which becomes its own."""
    os.chdir(os.path.dirname(path))
    listener = _Listener(mark)
    sys.stdout = listener
    stage.enter("run")
    threading.Thread(target=_run, args=(listener, path, example, rounds, conditions), daemon=True).start()
    return _stops.get()


def resume() -> dict[str, Any]:
    """The next stop."""
    stage.enter("run")
    _go_on.release()
    return _stops.get()
