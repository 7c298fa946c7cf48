"""The text of findings."""

from collections.abc import Iterator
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
_WIDTH = 118
_MOST_LISTED = 5


def table(rows: list[list[str]], indent: str = "  ") -> list[Line]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        (indent + "  ".join(cell.ljust(min(width, 80)) for cell, width in zip(row, widths, strict=True))).rstrip()
        for row in rows
    ]


def prose(text: str, indent: str) -> list[Line]:
    """Wrapped. A no-break space holds two words together, and is printed as a plain one."""
    lines = wrap(text, _WIDTH - len(indent), break_long_words=False, break_on_hyphens=False)
    return [indent + line.replace("\u00a0", " ") for line in lines]


def coloured_diff(text: str, indent: str) -> list[Line]:
    return [[(indent + line, {"+": "green", "-": "red"}.get(line[:1], ""))] for line in text.split("\n") if text]


def finding_lines(
    finding: Finding, indent: str = "  ", *, brief: bool = False, label: str = "", listed_by: str = "-v"
) -> Iterator[Line]:
    """With `brief`, a long list in the detail is cut short; `listed_by` is the option that gives it whole."""
    label = label or (f"known break {finding.known_break}" if finding.known_break else finding.severity)
    yield [
        (indent, ""),
        (label, COLOURS[finding.severity]),
        (f" [{finding.id}]", "bold"),
        (f" {finding.operator or ''}".rstrip(), ""),
    ]
    indent += "  "
    if finding.place:
        yield indent + finding.place
    for line in finding.message.split("\n"):
        yield from prose(line, indent)
    for name, value in zip(
        ("old", "new") if finding.operator else ("expected", "seen"), (finding.expected, finding.seen), strict=True
    ):
        if value is not None:
            yield f"{indent}{name + ':':{7 if finding.operator else 9}} {value}"
    detail = (finding.detail or "").split("\n") if finding.detail else []
    cut = brief and len(detail) > 2 * _MOST_LISTED
    yield from coloured_diff("\n".join(detail[: _MOST_LISTED + 2] if cut else detail), indent)
    if cut:
        yield f"{indent}  ... and {len(detail) - _MOST_LISTED - 2:,} more ({listed_by} lists them)"
    if finding.next_step:
        yield f"{indent}Next: {finding.next_step}"
