"""Tables, wrapped prose and findings, as lines of text."""

from collections.abc import Iterable, Iterator
from textwrap import wrap

from bc_suite.findings import Finding
from bc_suite.report.terminal import Line

COLOURS = {
    "error": "red",
    "warning": "yellow",
    "note": "cyan",
    "pass": "green",
    "loads": "yellow",
    "known-break": "yellow",
    "too-new": "cyan",
    "fail": "red",
    "unchecked": "magenta",
}
_DIFF_COLOURS = {"+": "green", "-": "red"}
_WIDTH = 118
# A longer cell runs on into the next column, and does not widen every row.
_WIDEST_COLUMN = 80
# A brief finding with more lines of detail than the first number shows only as many as the second.
_LONGEST_DETAIL, _SHORTENED_DETAIL = 10, 7


def table(rows: list[list[str]], indent: str = "  ") -> list[Line]:
    widths = []
    for column in zip(*rows, strict=True):
        longest = max(map(len, column))
        widths.append(min(longest, _WIDEST_COLUMN))
    lines: list[Line] = []
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        line = indent + "  ".join(cells)
        lines.append(line.rstrip())
    return lines


def prose(text: str, indent: str) -> list[Line]:
    """Wrapped. A no-break space holds two words together, and is printed as a plain one."""
    lines = wrap(text, _WIDTH - len(indent), break_long_words=False, break_on_hyphens=False)
    return [indent + line.replace("\u00a0", " ") for line in lines]


def coloured_diff(text: str, indent: str) -> list[Line]:
    if not text:
        return []
    lines: list[Line] = []
    for line in text.split("\n"):
        colour = _DIFF_COLOURS.get(line[:1], "")
        lines.append([(indent + line, colour)])
    return lines


def note_lines(notes: Iterable[Finding]) -> Iterator[Line]:
    """The findings on a run as a whole."""
    for note in notes:
        yield from prose(f"Note [{note.id}]: {note.message}", indent="")


def _heading(finding: Finding, indent: str, label: str) -> Line:
    if not label and finding.known_break:
        label = f"known break {finding.known_break}"
    pieces = [(indent, ""), (label or finding.severity, COLOURS[finding.severity]), (f" [{finding.id}]", "bold")]
    if finding.operator:
        pieces.append((f" {finding.operator}", ""))
    return pieces


def _value_lines(finding: Finding, indent: str) -> Iterator[Line]:
    if finding.operator:
        values = {"old:   ": finding.expected, "new:   ": finding.seen}
    else:
        values = {"expected:": finding.expected, "seen:    ": finding.seen}
    for label, value in values.items():
        if value is not None:
            yield f"{indent}{label} {value}"


def _brief_detail_lines(detail: str, indent: str, listed_by: str) -> list[Line]:
    lines = detail.split("\n")
    if len(lines) <= _LONGEST_DETAIL:
        return coloured_diff(detail, indent)
    shown = "\n".join(lines[:_SHORTENED_DETAIL])
    left_out = len(lines) - _SHORTENED_DETAIL
    return [*coloured_diff(shown, indent), f"{indent}  ... and {left_out:,} more ({listed_by} lists them)"]


def finding_lines(
    finding: Finding, indent: str = "  ", *, brief: bool = False, label: str = "", listed_by: str = "-v"
) -> Iterator[Line]:
    """With `brief`, a long list in the detail is cut short; `listed_by` is the option that gives it whole."""
    yield _heading(finding, indent, label)
    indent += "  "
    if finding.place:
        yield indent + finding.place
    for line in finding.message.split("\n"):
        yield from prose(line, indent)
    yield from _value_lines(finding, indent)
    if finding.detail and brief:
        yield from _brief_detail_lines(finding.detail, indent, listed_by)
    elif finding.detail:
        yield from coloured_diff(finding.detail, indent)
    if finding.next_step:
        yield f"{indent}Next: {finding.next_step}"
