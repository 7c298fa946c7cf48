"""Verdicts, and the exit codes that they lead to."""

from collections.abc import Iterable
from typing import Literal

Verdict = Literal["pass", "loads", "known-break", "too-new", "fail", "unchecked"]

EXIT_OK = 0
EXIT_INCOMPATIBLE = 1
EXIT_UNCHECKED = 2


def exit_code(verdicts: Iterable[Verdict]) -> int:
    seen = set(verdicts)
    if "fail" in seen:
        return EXIT_INCOMPATIBLE
    return EXIT_UNCHECKED if "unchecked" in seen else EXIT_OK
