"""A finding, and the exception that becomes one."""

from collections.abc import Iterable
from dataclasses import dataclass

from bc_suite.findings.catalogue import KINDS
from bc_suite.findings.kind import Severity


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that a command saw. `id` is stable; the wording is not.

    `repro` is a script that needs only torch, and exits 1 under one that has the fault. `other_places` are those,
    besides `place`, that `detail` lists.
    """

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
    repro: str | None = None
    other_places: tuple[str, ...] | None = None


def make(
    id: str,
    message: str,
    *,
    place: str | None = None,
    expected: str | None = None,
    seen: str | None = None,
    detail: str | None = None,
    next_step: str | None = None,
) -> Finding:
    """A finding with the severity that the catalogue gives its id, and its next step unless there is a better one."""
    kind = KINDS[id]
    return Finding(id, kind.severity, message, place, expected, seen, detail, next_step or kind.next_step)


class BcSuiteError(Exception):
    """The work could not be done. The message names the cause in the user's terms."""

    def __init__(self, message: str, *, id: str = "usage", next_step: str | None = None) -> None:
        super().__init__(message)
        self.id = id
        self.next_step = next_step

    def finding(self) -> Finding:
        return Finding(self.id, "error", str(self), next_step=self.next_step)


def errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def count(number: int, noun: str) -> str:
    if number != 1:
        noun += "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}"
