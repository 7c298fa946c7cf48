"""What an upgrade is asked to do, and what it reports."""

from dataclasses import dataclass

from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, Finding, errors


@dataclass(frozen=True, kw_only=True)
class UpgradeOptions:
    """What an upgrade can be asked to do differently. Each field is named after its option."""

    written_by: str | None = None
    device: str | None = None
    force: bool = False


@dataclass(frozen=True, kw_only=True)
class UpgradeReport:
    """The outcome of one upgrade.

    `output` is None if nothing was written. `verified` says that the outputs matched a golden. `needs_map_location`
    says that the new file keeps its tensors on a device that this machine lacks.
    """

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
    def exit_code(self) -> int:
        return EXIT_INCOMPATIBLE if errors(self.findings) else EXIT_OK
