"""What the matrix's text and its page both show: archives grouped by writer, and each one's working range."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from bc_suite import releases
from bc_suite.jobs.matrix import Cell, MatrixReport, Row


@dataclass(frozen=True)
class Group:
    """The archives that share a line of the matrix.

    `members` are their positions in the report's results, and `tallies` count their verdicts under each reader.
    """

    name: str
    members: list[int]
    tallies: list[Counter[str]]


def _group(report: MatrixReport, name: str, members: list[int]) -> Group:
    rows = [report.results[position] for position in members]
    tallies: list[Counter[str]] = []
    for reader in report.readers:
        tallies.append(Counter(row.readers[reader].verdict for row in rows))
    return Group(name, members, tallies)


def grouped(report: MatrixReport) -> list[Group]:
    """Each writer's fixtures, then the crafted ones, and each of a user's files by itself."""
    by_writer: dict[str, list[int]] = defaultdict(list)
    others: dict[str, list[int]] = defaultdict(list)
    for position, row in enumerate(report.results):
        if not row.written_by:
            others[row.archive].append(position)
        elif row.archive.startswith("crafted/"):
            others["crafted"].append(position)
        else:
            for writer in row.written_by:
                by_writer[writer].append(position)

    groups = []
    for writer in sorted(by_writer, key=releases.order):
        groups.append(_group(report, writer, by_writer[writer]))
    for name, members in others.items():
        groups.append(_group(report, name, members))
    return groups


def _causes(cell: Cell) -> str:
    causes = []
    for finding in cell.findings:
        if finding.known_break:
            causes.append(finding.known_break)
        elif finding.severity == "error":
            causes.append(finding.id)
    return ", ".join(dict.fromkeys(causes))


def working_range(row: Row) -> str:
    """As in `works in 1.6.0 to 1.12.1; broke at 2.0.1 (run-error)`."""
    matching, loading = [], []
    for reader in row.works:
        if row.readers[reader].verdict == "pass":
            matching.append(reader)
        else:
            loading.append(reader)

    parts = []
    if matching:
        parts.append(f"works in {releases.spans(matching, among=row.readers)}")
    if loading:
        parts.append(f"loads in {releases.spans(loading, among=row.readers)}")
    if row.broke_at:
        parts.append(f"broke at {row.broke_at} ({_causes(row.readers[row.broke_at])})")
    return "; ".join(parts) or "works in none of these"
