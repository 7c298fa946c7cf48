"""What `matrix` returns. The fields are the keys of its JSON."""

from dataclasses import dataclass

from bc_suite.findings import Finding, Verdict, exit_code


@dataclass(frozen=True)
class Cell:
    """One archive under one reader."""

    verdict: Verdict
    findings: list[Finding]


@dataclass(frozen=True)
class Row:
    """One archive under every reader.

    `works` are the readers that take it as it is, and `broke_at` is the first to break it after one of those.
    """

    archive: str
    written_by: list[str]
    works: list[str]
    broke_at: str | None
    readers: dict[str, Cell]


@dataclass(frozen=True)
class MatrixReport:
    """Every archive under every reader, the oldest reader first."""

    readers: list[str]
    results: list[Row]
    findings: list[Finding]
    known_breaks: dict[str, str]

    @property
    def exit_code(self) -> int:
        verdicts = [cell.verdict for row in self.results for cell in row.readers.values()]
        return exit_code(verdicts)
