"""What `migrate` returns."""

from dataclasses import dataclass, field
from typing import Literal

from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, EXIT_UNCHECKED, Finding

MigrationOutcome = Literal["safe", "repaired", "unverified", "blocked"]
InputSource = Literal["guessed", "manifest", "golden"]


@dataclass(frozen=True, kw_only=True)
class Migrated:
    """One file. `name` is its path within the folder, and `output` where it was written, if it is safe or repaired.

    `writer` is the range of releases that could have written it, and `trusted` the one whose results it was compared
    with. `conditions` must hold for the outcome to; `caveats` say what the comparison leaves open.
    """

    archive: str
    name: str
    outcome: MigrationOutcome
    output: str | None = None
    writer: str | None = None
    trusted: str | None = None
    inputs: InputSource | None = None
    cause: str | None = None
    next_step: str | None = None
    conditions: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    repairs: list[Finding] = field(default_factory=list)
    diff: str = ""


@dataclass(frozen=True)
class MigrationReport:
    """A folder's migration to `torch`. `findings` are about the run as a whole."""

    torch: str
    manifest: str
    results: list[Migrated]
    findings: list[Finding]

    @property
    def exit_code(self) -> int:
        outcomes = {result.outcome for result in self.results}
        if "blocked" in outcomes:
            return EXIT_INCOMPATIBLE
        return EXIT_UNCHECKED if "unverified" in outcomes else EXIT_OK
