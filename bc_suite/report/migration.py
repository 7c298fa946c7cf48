"""The table and the page of `migrate`."""

from collections import Counter
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import get_args

import jinja2

from bc_suite.files import write_file
from bc_suite.findings import Finding, count
from bc_suite.jobs.migrate import Migrated, MigrationOutcome, MigrationReport
from bc_suite.report import terminal
from bc_suite.report.terminal import Line
from bc_suite.report.text import finding_lines, prose

_COLOURS = {"safe": "green", "repaired": "cyan", "unverified": "magenta", "blocked": "red"}
_WIDEST_NAME = 52
_WIDTH = 118
_MOST_DIFF_LINES = 400
_GUESSED = "Guessed inputs vouch only for themselves. Add real ones to {} and run this again."


def remarks(row: Migrated) -> str:
    """The cause, then the conditions and caveats, as one text."""
    parts = [row.cause] if row.cause else []
    if row.conditions:
        parts.append(f"only with {', '.join(row.conditions)}")
    return "; ".join([*parts, *row.caveats])


def summary(report: MigrationReport) -> str:
    tally = Counter(row.outcome for row in report.results)
    outcomes = ", ".join(f"{tally[outcome]:,} {outcome}" for outcome in get_args(MigrationOutcome) if tally[outcome])
    return f"torch {report.torch}, {count(len(report.results), 'model')}: {outcomes}"


def _guessed_note(report: MigrationReport) -> str | None:
    vouched = any(row.inputs == "guessed" and row.output for row in report.results)
    return _GUESSED.format(report.manifest) if vouched else None


def lines(report: MigrationReport, *, verbose: bool) -> Iterator[Line]:
    heading = ["outcome", "model", "writer", "trusted", "inputs"]
    cells = [
        [row.outcome, terminal.plain(row.name), row.writer or "-", row.trusted or "-", row.inputs or "-"]
        for row in report.results
    ]
    widths = [min(max(map(len, column)), _WIDEST_NAME) for column in zip(heading, *cells, strict=True)]

    def padded(texts: list[str]) -> list[str]:
        return [text.ljust(width) + "  " for text, width in zip(texts, widths, strict=True)]

    yield [("".join(padded(heading)) + "cause", "bold")]
    indent = " " * (widths[0] + 4)
    for row, texts in zip(report.results, cells, strict=True):
        outcome, *others = padded(texts)
        rest, remark = "".join(others), remarks(row)
        fits = len(outcome + rest + remark) <= _WIDTH
        yield [(outcome, _COLOURS[row.outcome]), ((rest + remark if fits else rest).rstrip(), "")]
        if not fits:
            yield from prose(remark, indent)
        if row.next_step:
            yield f"{indent}Next: {row.next_step}"  # Unwrapped, since it may hold a line to copy.
        if verbose:
            yield from (f"{indent}{call}" for call in row.calls)
            for finding in [*row.repairs, *row.findings]:
                yield from finding_lines(finding, indent, label="repair" if finding in row.repairs else "")
    yield ""
    for finding in report.findings:
        yield from prose(f"{finding.severity.title()} [{finding.id}]: {finding.message}", "")
    if note := _guessed_note(report):
        yield note
    yield f"Findings and code diffs: {_page(report)}"
    yield [(summary(report), "bold")]


def _text(finding: Finding, label: str = "") -> str:
    return "\n".join(map(terminal.plain, finding_lines(finding, "", label=label)))


def _diff(text: str) -> list[str]:
    changed = text.splitlines()
    if len(changed) <= _MOST_DIFF_LINES:
        return changed
    return [*changed[:_MOST_DIFF_LINES], f"... and {len(changed) - _MOST_DIFF_LINES:,} more lines, which the JSON has"]


def _page(report: MigrationReport) -> Path:
    return Path(report.manifest).with_suffix(".html")


def write_page(report: MigrationReport) -> None:
    write_file(_page(report), _html(report))


def _html(report: MigrationReport) -> str:
    """One page, with no script and nothing to fetch. The models that need attention come first."""
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: terminal.safe(str(value)),
    )
    template = resources.files(__package__).joinpath("migration.html.j2").read_text(encoding="utf-8")
    urgency = get_args(MigrationOutcome)[::-1]
    return environment.from_string(template).render(
        report=report,
        rows=sorted(report.results, key=lambda row: urgency.index(row.outcome)),
        summary=summary(report),
        guessed=_guessed_note(report),
        remarks=remarks,
        text=_text,
        diff=_diff,
    )
