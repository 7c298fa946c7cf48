"""Hearing the marks that an archive prints at the head of each block of its code."""

from __future__ import annotations

import contextlib
import os
import tempfile
from typing import Iterator

_STDOUT = 1


class Listener:
    """Stands in for `sys.stdout`, and gathers the numbers that follow `mark`. `steps` counts repeats too.

    Past `most_steps` it raises, which ends the call that prints.
    """

    def __init__(self, mark: str, most_steps: int | None) -> None:
        self._mark = mark
        self._most_steps = most_steps
        self.numbers: set[int] = set()
        self.steps = 0

    def flush(self) -> None:
        pass

    def write(self, line: str) -> None:
        _, mark, number = line.rpartition(self._mark)
        if mark and number.strip().isdecimal():
            self.numbers.add(int(number))
            self.steps += 1
            if self.steps == self._most_steps:
                raise RuntimeError("it takes too many steps")


@contextlib.contextmanager
def heard_by(listener: Listener) -> Iterator[None]:
    """It has heard all that was printed once the block has ended."""
    # The first releases print to the descriptor, and later ones through Python.
    with tempfile.TemporaryFile() as printed, contextlib.redirect_stdout(listener):  # type: ignore[type-var]
        usual = os.dup(_STDOUT)
        os.dup2(printed.fileno(), _STDOUT)
        try:
            yield
        finally:
            os.dup2(usual, _STDOUT)
            os.close(usual)
            printed.seek(0)
            for line in printed:
                listener.write(line.decode(errors="replace"))
