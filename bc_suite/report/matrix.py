"""The text of `matrix`."""

from collections import Counter
from collections.abc import Iterator

from bc_suite.findings import count
from bc_suite.jobs.matrix import MatrixReport, Row
from bc_suite.report.matrix_groups import Group, grouped, working_range
from bc_suite.report.terminal import Line
from bc_suite.report.text import note_lines, prose, table

_MARKS = {"pass": "ok", "loads": "LOADS", "known-break": "known", "too-new": "new", "fail": "FAIL", "unchecked": "?"}
_KEY_TO_MARKS = "LOADS: outputs not compared; known: a declared break; new: too new for that reader; ?: unchecked"
_KEY_TO_COUNTS = (
    "A number counts the archives that pass as they are, +N those that only load; ! marks an undeclared failure."
)
_MOST_LISTED = 60


def _cell(tally: Counter[str]) -> str:
    if tally.total() == 1:
        (verdict,) = tally
        return _MARKS[verdict]
    text = str(tally["pass"])
    if tally["loads"]:
        text += f"+{tally['loads']}"
    if tally["fail"]:
        text += "!"
    return text


def _label(group: Group) -> str:
    if len(group.members) == 1:
        return group.name
    return f"{group.name} ({len(group.members)})"


def _grid_lines(report: MatrixReport) -> Iterator[Line]:
    groups = grouped(report)
    if any(len(group.members) > 1 for group in groups):
        corner, key = "writer \\ reader", _KEY_TO_COUNTS
    else:
        corner, key = "archive \\ reader", _KEY_TO_MARKS

    grid = [[corner, *report.readers]]
    for group in groups:
        grid.append([_label(group), *map(_cell, group.tallies)])
    yield from table(grid, indent="")
    yield key


def _range_lines(rows: list[Row]) -> list[Line]:
    return table([[row.archive, working_range(row)] for row in rows], indent="")


def _needs_attention(row: Row) -> bool:
    is_users_file = not row.written_by
    return is_users_file or any(cell.verdict == "fail" for cell in row.readers.values())


def _break_count_lines(report: MatrixReport) -> list[Line]:
    breaks = Counter(row.broke_at for row in report.results)
    counts = [f"{reader} ({breaks[reader]})" for reader in report.readers if breaks[reader]]
    if not counts:
        return []
    return prose(f"Broke at: {', '.join(counts)}", indent="")


def lines(report: MatrixReport, *, verbose: bool) -> Iterator[Line]:
    yield from _grid_lines(report)
    yield ""
    if verbose or len(report.results) <= _MOST_LISTED:
        yield from _range_lines(report.results)
    else:
        yield from _range_lines([row for row in report.results if _needs_attention(row)])
        yield from _break_count_lines(report)
        yield f"-v gives the working range of each of the {count(len(report.results), 'archive')}."
    yield from note_lines(report.findings)
