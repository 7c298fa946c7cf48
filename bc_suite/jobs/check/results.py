"""What `check` returns."""

from dataclasses import dataclass, field

from bc_suite.findings import Finding, Verdict, exit_code


@dataclass(frozen=True, slots=True)
class Result:
    """One archive's verdict.

    `compared` holds those of "graph", "outputs", "gradients", "bytecode", "round-trip" and "twin" that were, and
    `not_compared` names the rest in words. `conditions` are those, such as an engine, that the verdict rests on.
    `twin` is the fixture that spells the same call without a field, and `spells` how this one gives it.
    """

    archive: str
    written_by: list[str]
    verdict: Verdict
    findings: list[Finding]
    compared: list[str] = field(default_factory=list)
    twin: str | None = None
    spells: str | None = None
    not_compared: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class CheckReport:
    """One run of `check`.

    `findings` are about the run as a whole, and `known_breaks` gives the reason of each that applied.
    `operators` counts, by namespace, those in the fixtures whose outputs were compared and matched.
    """

    torch: str
    results: list[Result]
    findings: list[Finding] = field(default_factory=list)
    known_breaks: dict[str, str] = field(default_factory=dict)
    operators: dict[str, int] = field(default_factory=dict)

    @property
    def exit_code(self) -> int:
        return exit_code(result.verdict for result in self.results)


def only_loads(verdict: Verdict, findings: list[Finding]) -> bool:
    """Whether a pass says no more than that the archive loads."""
    return verdict == "pass" and any(finding.id in ("no-golden", "run-not-done") for finding in findings)
