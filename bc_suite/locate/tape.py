"""Stepping through a tapped archive under the old torch. Only one call's operands are ever on disk."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import msgspec

from bc_suite.golden.record import Conditions, Example
from bc_suite.locate.sites import MARK, OPERANDS_FILE
from bc_suite.readers.gpus import Gpu
from bc_suite.readers.observation import Played
from bc_suite.readers.requests import Request
from bc_suite.readers.workers import Torch, Worker


class Visit(msgspec.Struct, tag="visit", frozen=True):
    """A call was made, in grad mode or not, and its operands are in the file. `callers` are outermost first."""

    site: int
    callers: list[int]
    grad: bool
    raised: bool
    wrote_parameter: bool


class Unsaved(msgspec.Struct, tag="unsaved", frozen=True):
    """torch can't save a call's operands, and the run can't go on."""

    site: int


class TapeEnd(msgspec.Struct, tag="end", frozen=True):
    """What the example's calls gave, or else why the archive did not load."""

    played: Played | None = None
    error: str | None = None


Stop = Visit | Unsaved | TapeEnd


class _Start(Request[Stop], frozen=True):
    handler = "tap.start"
    answer = Stop

    path: str
    mark: str
    example: Example
    rounds: int
    conditions: Conditions


class _Resume(Request[Stop], frozen=True):
    handler = "tap.resume"
    answer = Stop

    @property
    def size(self) -> int:
        return 0  # The worker holds the run, and must not be replaced.


def operands_file(tapped: Path) -> Path:
    return tapped.with_name(OPERANDS_FILE)


def stops(
    torch: Torch, tapped: Path, example: Example, rounds: int, conditions: Conditions
) -> Generator[Stop, None, None]:
    """`example` has one mode. Raises WorkerDied."""
    request: Request[Any] = _Start(str(tapped), MARK, example.without_results(), rounds, conditions)
    with Worker(torch) as plain:
        worker = plain.on(Gpu.under(conditions))
        while True:
            # Some file systems write a file out at once if it is truncated.
            operands_file(tapped).unlink(missing_ok=True)
            stop = worker.ask(request)
            yield stop
            if not isinstance(stop, Visit):
                return
            request = _Resume()
