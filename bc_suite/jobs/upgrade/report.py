"""What an upgrade is asked to do, and what it reports."""

from dataclasses import dataclass
from typing import ClassVar

from bc_suite.compare import verdicts
from bc_suite.findings import Finding, Verdict, exit_code


@dataclass(frozen=True, kw_only=True)
class UpgradeOptions:
    """What an upgrade can be asked to do differently. Each field is named after its option."""

    written_by: str | None = None
    device: str | None = None
    force: bool = False
    load_only: bool = False
    accept: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class UpgradeReport:
    """The outcome of one upgrade.

    `output` is None if nothing was written, and `torch` if nothing was loaded. `verified` says that the outputs matched
    a golden. `needs_map_location` says that the new file keeps its tensors on a device that this machine lacks.
    """

    JSON_KEYS: ClassVar = (
        "archive", "output", "torch", "verdict", "verified", "needs_map_location", "repairs", "dropped", "findings",
        "diff",
    )  # fmt: skip

    archive: str
    output: str | None = None
    torch: str | None = None
    verified: bool = False
    needs_map_location: bool = False
    repairs: list[Finding]
    dropped: list[str]
    findings: list[Finding]
    diff: str

    @property
    def verdict(self) -> Verdict | None:
        """None for a dry run."""
        return self._verdict() if self.torch else None

    @property
    def exit_code(self) -> int:
        return exit_code([self._verdict()])

    def _verdict(self) -> Verdict:
        return verdicts.verdict(self.findings, [], self.torch or "", only_loaded=not self.verified)
