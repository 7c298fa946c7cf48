"""What `check` returns."""

from dataclasses import dataclass, field

from bc_suite.findings import Finding, Verdict, exit_code


@dataclass(frozen=True, slots=True)
class Result:
    """One archive. `compared` holds those of "graph", "outputs" and "twin" that were.

    `twin` is the fixture that spells the same call without a field, and `spells` how this one gives it.
    """

    archive: str
    written_by: list[str]
    verdict: Verdict
    findings: list[Finding]
    compared: list[str] = field(default_factory=list)
    twin: str | None = None
    spells: str | None = None


@dataclass(frozen=True)
class CheckReport:
    """`findings` are about the run as a whole. `known_breaks` gives the reason of each that applied."""

    torch: str
    results: list[Result]
    findings: list[Finding] = field(default_factory=list)
    known_breaks: dict[str, str] = field(default_factory=dict)

    @property
    def exit_code(self) -> int:
        return exit_code(result.verdict for result in self.results)
