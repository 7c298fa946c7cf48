"""What `check` returns."""

from dataclasses import dataclass, field
from typing import ClassVar

from bc_suite.compare.difference import Rule
from bc_suite.compare.figures import Figures
from bc_suite.findings import Finding, Verdict, errors, exit_code
from bc_suite.jobs.check.coverage import Gap
from bc_suite.jobs.check.known import Acceptance


@dataclass(frozen=True, slots=True)
class Result:
    """One archive's verdict.

    `compared` holds those of "graph", "outputs", "gradients", "bytecode", "round-trip" and "twin" that were, and
    `gaps` the rest. Between two builds, "failure" stands for a declared failure to load or run.
    `conditions` are those, such as an engine, that the verdict rests on. `twin` is the fixture that spells the same
    call without a field, and `spells` how this one gives it. With `stand_in`, it ran beside the stand-in accelerator.
    `decided_by` has the rules that judged the floats which were not identical, and `figures` say how far off they are.
    With a `replacement`, the verdict is that file's, on the golden of `archive`.
    """

    JSON_KEYS: ClassVar = (
        "archive", "written_by", "verdict", "findings", "compared", "twin", "spells", "not_compared", "conditions",
        "stand_in", "decided_by", "figures", "replacement",
    )  # fmt: skip

    archive: str
    written_by: list[str]
    verdict: Verdict
    findings: list[Finding]
    compared: list[str] = field(default_factory=list)
    twin: str | None = None
    spells: str | None = None
    gaps: list[Gap] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    stand_in: bool = False
    decided_by: list[Rule] = field(default_factory=list)
    figures: Figures | None = None
    replacement: str | None = None

    @property
    def not_compared(self) -> list[str]:
        return list(map(str, self.gaps))

    @property
    def uncalled_methods(self) -> list[str]:
        return [gap.detail for gap in self.gaps if gap.part == "method"]


@dataclass(frozen=True)
class CheckReport:
    """One run of `check`.

    `findings` are about the run as a whole, and `known_breaks` gives the reason of each that applied.
    `operators` counts, by namespace, those in the fixtures whose outputs were compared and matched.
    `base_torch` is the version of the base build, if two were compared. `acceptance` would accept the failures.
    """

    torch: str
    results: list[Result]
    findings: list[Finding] = field(default_factory=list)
    known_breaks: dict[str, str] = field(default_factory=dict)
    operators: dict[str, int] = field(default_factory=dict)
    base_torch: str | None = None
    acceptance: Acceptance | None = None

    @property
    def repros(self) -> list[str]:
        """The scripts of the failures, in the report's order."""
        findings = [finding for result in self.results for finding in errors(result.findings)]
        return [finding.repro for finding in findings if finding.repro]

    @property
    def exit_code(self) -> int:
        verdicts = [result.verdict for result in self.results]
        if errors(self.findings):
            verdicts.append("unchecked")
        return exit_code(verdicts)
