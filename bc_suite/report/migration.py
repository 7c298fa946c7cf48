"""The table of `migrate`."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import get_args

from bc_suite.findings import Finding, count
from bc_suite.folders import named
from bc_suite.jobs.migrate import Migrated, MigrationOutcome, MigrationReport
from bc_suite.report import figures, terminal
from bc_suite.report.checks import describe_rules
from bc_suite.report.terminal import Line
from bc_suite.report.text import finding_lines, prose

_COLOURS = {"safe": "green", "repaired": "cyan", "unverified": "magenta", "blocked": "red"}
_HEADING = ["outcome", "model", "writer", "trusted", "inputs", "reached"]
_WIDEST_NAME = 52
_WIDTH = 118


def lines(report: MigrationReport, *, verbose: bool) -> Iterator[Line]:
    columns = zip(_HEADING, *map(_cells, report.results), strict=True)
    widths = [min(max(map(len, column)), _WIDEST_NAME) for column in columns]
    yield [("".join(_padded(_HEADING, widths)) + "cause", "bold")]
    indent = " " * (widths[0] + 4)
    for row in report.results:
        yield from _row_lines(row, widths, indent)
        if row.figures and (verbose or figures.are_worth_showing(row.figures, row.decided_by)):
            yield from figures.lines(row.figures, indent)
        if verbose:
            yield from _details(row, indent)
    yield ""
    for finding in report.findings:
        yield from prose(f"{finding.severity.title()} [{finding.id}]: {finding.message}", "")
        if finding.severity == "error" and finding.next_step:
            yield f"  Next: {finding.next_step}"
    if has_guessed_outputs(report):
        yield f"Guessed inputs vouch only for themselves. Add real ones to {report.manifest} and run this again."
    if report.page:
        yield f"Findings and code diffs: {report.page}"
    yield [(summary(report), "bold")]
    yield from prose(_as_replacement(report), "")
    yield f"Keep in CI: {report.check_command}"


def _as_replacement(report: MigrationReport) -> str:
    output = os.path.dirname(report.manifest) or "."
    if report.replaces_input:
        copied = f", with {count(len(report.copied), 'other file')} copied" if report.copied else ""
        return f"{output} can replace {report.source}{copied}."
    reason = f"it lacks {named(report.lacks)}" if report.lacks else "see above"
    return f"{output} cannot replace {report.source} yet: {reason}."


def summary(report: MigrationReport) -> str:
    tally = Counter(row.outcome for row in report.results)
    outcomes = ", ".join(f"{tally[outcome]:,} {outcome}" for outcome in get_args(MigrationOutcome) if tally[outcome])
    return f"torch {report.torch}, {count(len(report.results), 'model')}: {outcomes}"


def has_guessed_outputs(report: MigrationReport) -> bool:
    return any(row.inputs in ("guessed", "config") and row.output for row in report.results)


def remarks(row: Migrated, cause: str | None) -> str:
    """The cause, then the conditions and caveats, as one text."""
    parts = [cause] if cause else []
    if row.conditions:
        parts.append(f"only with {', '.join(row.conditions)}")
    return "; ".join(parts + row.caveats)


def reached(row: Migrated) -> str:
    return f"{row.reached.percent}%" if row.reached else "-"


def describe_reach(row: Migrated) -> str | None:
    share = row.reached
    if share is None:
        return None
    text = f"The calls reach {share.lines:,} of {count(share.of_lines, 'line')}"
    if share.of_branches:
        text += f", and take {share.branches:,} of {share.of_branches:,} branches"
    return f"{text}."


def without_step(finding: Finding, indent: str, label: str = "") -> list[Line]:
    """A finding's own next step is for the command that made it. The row has the one for a migration."""
    text = list(finding_lines(finding, indent, label=label))
    return text[:-1] if finding.next_step else text


def _cells(row: Migrated) -> list[str]:
    return [
        row.outcome,
        terminal.plain(row.name),
        row.writer or "-",
        row.trusted or "-",
        row.inputs or "-",
        reached(row),
    ]


def _padded(cells: list[str], widths: list[int]) -> list[str]:
    return [cell.ljust(width) + "  " for cell, width in zip(cells, widths, strict=True)]


def _row_lines(row: Migrated, widths: list[int], indent: str) -> Iterator[Line]:
    outcome, *others = _padded(_cells(row), widths)
    facts = "".join(others)
    remark = remarks(row, row.cause)
    coloured = (outcome, _COLOURS[row.outcome])
    if len(outcome + facts + remark) <= _WIDTH:
        yield [coloured, ((facts + remark).rstrip(), "")]
    else:
        yield [coloured, (facts.rstrip(), "")]
        yield from prose(remark, indent)
    if row.next_step:
        yield f"{indent}Next: {row.next_step}"  # Unwrapped, since it may hold a line to copy.


def _details(row: Migrated, indent: str) -> Iterator[Line]:
    for call in row.calls:
        yield f"{indent}{call}"
    if row.reached:
        yield f"{indent}{describe_reach(row)}"
        for place in row.reached.unreached:
            yield f"{indent}  not reached: {place}"
    if row.decided_by:
        yield f"{indent}Floats that differ were decided by {describe_rules(row.decided_by)}."
    for repair in row.repairs:
        yield from without_step(repair, indent, "repair")
    for finding in row.findings:
        yield from without_step(finding, indent)
