"""What `migrate` returns."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from bc_suite.compare.difference import Rule
from bc_suite.compare.figures import Figures
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, EXIT_UNCHECKED, Finding, errors
from bc_suite.jobs.migrate.listings import Listing
from bc_suite.steps.reach import Share

PAGE = "migrate.html"
MigrationOutcome = Literal["safe", "repaired", "unverified", "blocked"]
InputSource = Literal["guessed", "config", "manifest", "golden"]


@dataclass(frozen=True, kw_only=True)
class Migrated:
    """One file. `name` is its path within the folder, and `output` where it was written, if it is safe or repaired.

    `writer` is the range of releases that could have written it, and `trusted` the one whose results it was compared
    with. `conditions` must hold for the outcome to; `caveats` say what the comparison leaves open.
    `reached` is how much of its code the `calls` run, and `figures` say how far off its outputs are after any repair.

    For the page, which people share: `outlines` are the `calls` without their values, and `may_quote_inputs` says
    that the cause and the findings may hold text of the user's own. `listings` have its changed and unreached lines.
    """

    JSON_KEYS: ClassVar = (
        "archive", "name", "outcome", "output", "writer", "trusted", "inputs", "cause", "next_step", "conditions",
        "caveats", "calls", "findings", "repairs", "diff", "decided_by", "reached", "figures",
        "figures_before_repair",
    )  # fmt: skip

    archive: str
    name: str
    outcome: MigrationOutcome
    output: str | None = None
    writer: str | None = None
    trusted: str | None = None
    inputs: InputSource | None = None
    reached: Share | None = None
    cause: str | None = None
    next_step: str | None = None
    conditions: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    repairs: list[Finding] = field(default_factory=list)
    diff: str = ""
    decided_by: list[Rule] = field(default_factory=list)
    figures: Figures | None = None
    figures_before_repair: Figures | None = None
    listings: list[Listing] = field(default_factory=list)
    outlines: list[str] = field(default_factory=list)
    may_quote_inputs: bool = False


@dataclass(frozen=True)
class MigrationReport:
    """The migration of the folder `source` to `torch`.

    `findings` are about the run as a whole. `page` is where the HTML page is, unless something was in its way.
    `copied` are the input's files that the output has unjudged, and `lacks` those that it should have and does not.
    `check_command` holds the output to its goldens.
    """

    JSON_KEYS: ClassVar = (
        "torch", "manifest", "page", "results", "findings", "copied", "lacks", "replaces_input", "check_command",
    )  # fmt: skip

    torch: str
    source: str
    manifest: str
    results: list[Migrated]
    findings: list[Finding]
    page: str | None = None
    copied: list[str] = field(default_factory=list)
    lacks: list[str] = field(default_factory=list)
    check_command: str = ""

    @property
    def replaces_input(self) -> bool:
        """Whether the output has all that the input has, but for what is skipped, and no left-overs of earlier runs."""
        has_left_overs = any(finding.id == "output-left-over" for finding in self.findings)
        return self.exit_code == EXIT_OK and not has_left_overs

    @property
    def exit_code(self) -> int:
        outcomes = {result.outcome for result in self.results}
        if "blocked" in outcomes:
            return EXIT_INCOMPATIBLE
        return EXIT_UNCHECKED if "unverified" in outcomes or errors(self.findings) else EXIT_OK
