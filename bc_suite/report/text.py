"""The text of findings, and of the reports of `check` and `gate`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from textwrap import wrap
from typing import TYPE_CHECKING

from bc_suite import releases
from bc_suite.findings import Finding, count
from bc_suite.report.terminal import Line

if TYPE_CHECKING:  # `inspect` prints findings too, and must start without NumPy.
    from bc_suite.jobs.check import CheckReport, Result
    from bc_suite.jobs.gate import GateReport

COLOURS = {
    "error": "red", "warning": "yellow", "note": "cyan", "pass": "green", "known-break": "yellow", "too-new": "cyan",
    "fail": "red", "unchecked": "magenta",
}  # fmt: skip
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


def finding_lines(finding: Finding, indent: str = "  ", *, brief: bool = False, label: str = "") -> Iterator[Line]:
    """With `brief`, a long list in the detail is cut short."""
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
        yield f"{indent}  ... and {len(detail) - _MOST_LISTED - 2:,} more (-v lists them)"
    if finding.next_step:
        yield f"{indent}Next: {finding.next_step}"


def result_lines(result: "Result", *, verbose: bool) -> Iterator[Line]:
    compared = f"  ({', '.join(result.compared)} compared)" if result.compared else ""
    yield [(result.verdict.upper(), COLOURS[result.verdict]), (f"  {result.archive}", "bold"), (compared, "")]
    shown = [finding for finding in result.findings if verbose or finding.severity != "note" or not result.written_by]
    for finding, following in zip(shown, [*shown[1:], None], strict=False):
        lines = list(finding_lines(finding, brief=not verbose and finding.place is not None))
        yield from lines[:-1] if finding.next_step and following and following.next_step == finding.next_step else lines


def _twin_table(results: list["Result"]) -> Iterator[Line]:
    """Each call that real releases wrote with and without a field, beside its crafted twins."""
    groups: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        if result.twin and result.twin.startswith("crafted/") and "twin" in result.compared:
            groups[result.twin].append(result)

    def cell(members: list["Result"]) -> str:
        return " ".join(
            each.archive + ("" if each.verdict in ("pass", "known-break") else " (differs)") for each in members
        )

    rows = []
    for members in groups.values():
        real = [each for each in members if not each.archive.startswith("crafted/")]
        crafted = [each for each in members if each not in real]
        if spelled := next((each.spells for each in real if each.spells), None):
            agreeing = sum(each.verdict in ("pass", "known-break") for each in crafted)
            with_field, without = [each for each in real if each.spells], [each for each in real if not each.spells]
            rows.append([cell(without), cell(with_field), spelled, f"{agreeing} of {len(crafted)} agree"])
    if rows:
        yield [("Real archives with and without the field, compared in graph and outputs", "bold")]
        yield from table([["without", "with", "spelled", "crafted twins"], *rows])
        yield ""


def summary(report: "CheckReport") -> str:
    tally = Counter(result.verdict for result in report.results)
    verdicts = ", ".join(
        f"{tally[verdict]:,} {verdict}"
        for verdict in ("fail", "unchecked", "pass", "known-break", "too-new")
        if tally[verdict]
    )
    return f"torch {report.torch}, {count(len(report.results), 'archive')}: {verdicts}"


def _is_routine(result: "Result") -> bool:
    in_order = result.verdict not in ("fail", "unchecked") and all(f.severity != "warning" for f in result.findings)
    return in_order and bool(result.written_by)


def check_lines(report: "CheckReport", *, verbose: bool) -> Iterator[Line]:
    """A user's archives are listed one by one; fixtures that are in order are counted."""
    counted = [result for result in report.results if not verbose and _is_routine(result)]
    yield from _twin_table(report.results)
    breaks = Counter(label for result in counted for label in {f.known_break for f in result.findings} if label)
    labels = {label: f"{label} ({breaks[label]:,})" if breaks[label] else label for label in report.known_breaks}
    if labels:
        brief = not verbose and len(labels) > _MOST_LISTED
        yield [("Known breaks" + ", with their archives; -v gives the reasons" * brief, "bold")]
        reasons = [f"{labels[label]}: {reason}" for label, reason in report.known_breaks.items()]
        listed = ", ".join(text.replace(" ", "\u00a0") for text in labels.values())
        yield from (line for text in ([listed] if brief else reasons) for line in prose(text, "  "))
        yield ""
    if newer := [result for result in counted if result.verdict == "too-new"]:
        writers = releases.spans({writer for result in newer for writer in result.written_by})
        yield from prose(
            f"Too new: {count(len(newer), 'archive')} that only later releases write ({writers}); -v lists them.", ""
        )
    notes = Counter(f.id for result in counted for f in result.findings if not f.known_break and f.severity == "note")
    for id, times in notes.items():
        example = next(f.message for result in counted for f in result.findings if f.id == id and f.severity == "note")
        yield from prose(f"Note [{id}] on {count(times, 'archive')}: {example}", "")
    for result in report.results:
        if verbose or not _is_routine(result):
            yield from result_lines(result, verbose=verbose)
    for finding in report.findings:
        yield from prose(f"Note [{finding.id}]: {finding.message}", "")
    yield [(summary(report), ("green", "red", "magenta")[report.exit_code])]


def gate_summary(report: "GateReport") -> str:
    tally = Counter(finding.severity for finding in report.findings)
    found = ", ".join(count(tally[severity], severity) for severity in ("error", "warning", "note") if tally[severity])
    return (
        f"{report.candidate} against baseline {report.baseline}: "
        f"{report.changed:,} of {count(report.compared, 'schema')} changed; {found or 'no findings'}"
    )


def gate_lines(report: "GateReport", *, verbose: bool) -> Iterator[Line]:
    for (severity, id), group in groupby(report.findings, key=lambda finding: (finding.severity, finding.id)):
        findings = list(group)
        most = len(findings) if verbose else 10 if severity == "error" else 2
        for finding in findings[:most]:
            yield from finding_lines(finding, "", brief=not verbose)
        if rest := [str(finding.operator).partition("::")[2] for finding in findings[most:]]:
            yield [
                (severity, COLOURS[severity]),
                (f" [{id}]", "bold"),
                (f" on {len(rest):,} more (-v shows each):", ""),
            ]
            yield from prose(", ".join(rest), "  ")
    yield [(gate_summary(report), "red" if report.exit_code else "green")]
