"""Hearing the marks that an archive prints at the head of each block of its code."""

from __future__ import annotations

import contextlib
import os
import tempfile
from typing import Iterator

_STDOUT = 1


class _Listener:
    """Stands in for `sys.stdout`."""

    def __init__(self, mark: str) -> None:
        self._mark = mark
        self.numbers: set[int] = set()

    def flush(self) -> None:
        pass

    def write(self, line: str) -> None:
        _, mark, number = line.rpartition(self._mark)
        if mark and number.strip().isdecimal():
            self.numbers.add(int(number))


@contextlib.contextmanager
def heard(mark: str) -> Iterator[set[int]]:
    """The numbers that follow `mark` in what is printed. The set is whole once the block has ended."""
    listener = _Listener(mark)
    # The first releases print to the descriptor, and later ones through Python.
    with tempfile.TemporaryFile() as printed, contextlib.redirect_stdout(listener):  # type: ignore[type-var]
        usual = os.dup(_STDOUT)
        os.dup2(printed.fileno(), _STDOUT)
        try:
            yield listener.numbers
        finally:
            os.dup2(usual, _STDOUT)
            os.close(usual)
            printed.seek(0)
            for line in printed:
                listener.write(line.decode(errors="replace"))
