"""What every command returns or raises: findings, verdicts, progress and the one root exception."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "note"]
Verdict = Literal["pass", "known-break", "too-new", "fail", "unchecked"]

EXIT_OK = 0
EXIT_INCOMPATIBLE = 1
EXIT_UNCHECKED = 2

OPTIMISE_WARNING = (
    "under -O or PYTHONOPTIMIZE, torch's Python-level checks (its asserts) are off; bc-suite's verdicts are the same"
)


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that a command saw. `id` is stable; the wording is not."""

    id: str
    severity: Severity
    message: str
    place: str | None = None
    expected: str | None = None
    seen: str | None = None
    detail: str | None = None
    next_step: str | None = None
    operator: str | None = None
    known_break: str | None = None


class BcSuiteError(Exception):
    """The work could not be done. The message names the cause in the user's terms."""

    def __init__(self, message: str, *, id: str = "usage", next_step: str | None = None) -> None:
        super().__init__(message)
        self.id = id
        self.next_step = next_step

    def finding(self) -> Finding:
        return Finding(self.id, "error", str(self), next_step=self.next_step)


class Step(NamedTuple):
    """A progress report: a line of text, or a position in counted work when `total` is set."""

    text: str
    done: int = 0
    total: int = 0


Progress = Callable[[Step], None]


def quiet(step: Step) -> None:
    """The progress callback of callers that show none."""


def errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def exit_code(verdicts: Iterable[Verdict]) -> int:
    seen = set(verdicts)
    if "fail" in seen:
        return EXIT_INCOMPATIBLE
    return EXIT_UNCHECKED if "unchecked" in seen else EXIT_OK


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")
