"""The matrix as text, and as one self-contained HTML page."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import jinja2

from bc_suite import releases
from bc_suite.findings import count
from bc_suite.jobs.matrix import MatrixReport, Row
from bc_suite.report.checks import shown_verdict
from bc_suite.report.machine import describe
from bc_suite.report.terminal import Line, safe
from bc_suite.report.text import prose, table

_MARKS = {"pass": "ok", "loads": "LOADS", "known-break": "known", "too-new": "new", "fail": "FAIL", "unchecked": "?"}
_MOST_LISTED = 60


def _shown(row: Row, reader: str) -> str:
    cell = row.readers[reader]
    return shown_verdict(cell.verdict, cell.findings)


def groups(report: MatrixReport) -> dict[str, list[int]]:
    """The rows of the heat map: each writer's fixtures, the crafted ones, and each of a user's files by itself."""
    writers, others = defaultdict(list), defaultdict(list)
    for index, row in enumerate(report.results):
        if row.archive.startswith("crafted/") or not row.written_by:
            others["crafted" if row.written_by else row.archive].append(index)
        else:
            for writer in row.written_by:
                writers[writer].append(index)
    return {writer: writers[writer] for writer in sorted(writers, key=releases.order)} | others


def _span(row: Row, readers: list[str]) -> str:
    matching = [reader for reader in row.works if _shown(row, reader) == "pass"]
    loading = [reader for reader in row.works if reader not in matching]
    parts = [f"works in {releases.spans(matching, readers)}"] if matching else []
    if loading:
        parts.append(f"loads in {releases.spans(loading, readers)}")
    if row.broke_at:
        findings = row.readers[row.broke_at].findings
        causes = [each.known_break or each.id for each in findings if each.known_break or each.severity == "error"]
        parts.append(f"broke at {row.broke_at} ({', '.join(dict.fromkeys(causes))})")
    return "; ".join(parts) or "works in none of these"


def lines(report: MatrixReport, *, verbose: bool) -> Iterator[Line]:
    def cell(rows: list[Row], reader: str) -> str:
        verdicts = [_shown(row, reader) for row in rows]
        if len(rows) == 1:
            return _MARKS[verdicts[0]]
        loads = f"+{verdicts.count('loads')}" if "loads" in verdicts else ""
        return f"{verdicts.count('pass')}{loads}{'!' if 'fail' in verdicts else ''}"

    grouped = {name: [report.results[index] for index in members] for name, members in groups(report).items()}
    several = any(len(rows) > 1 for rows in grouped.values())
    labels = {name: f"{name} ({len(rows)})" if len(rows) > 1 else name for name, rows in grouped.items()}
    heading = ["writer \\ reader" if several else "archive \\ reader", *report.readers]
    yield from table(
        [
            heading,
            *([labels[name], *(cell(rows, reader) for reader in report.readers)] for name, rows in grouped.items()),
        ],
        "",
    )
    yield (
        "A number counts the archives that pass as they are, +N those that only load; ! marks an undeclared failure."
        if several
        else "LOADS: outputs not compared; known: a declared break; new: too new for that reader; ?: unchecked"
    )
    yield ""
    short = verbose or len(report.results) <= _MOST_LISTED
    listed = [
        row
        for row in report.results
        if short or not row.written_by or any(c.verdict == "fail" for c in row.readers.values())
    ]
    yield from table([[row.archive, _span(row, report.readers)] for row in listed], "")
    if not short:
        broke = Counter(row.broke_at for row in report.results if row.broke_at)
        yield from prose(
            "Broke at: " + ", ".join(f"{reader} ({broke[reader]})" for reader in report.readers if broke[reader])
            if broke
            else "",
            "",
        )
        yield f"-v gives the working range of each of the {count(len(report.results), 'archive')}."
    for finding in report.findings:
        yield from prose(f"Note [{finding.id}]: {finding.message}", "")


def html(report: MatrixReport, code: list[str]) -> str:
    """`code` has each result's archived code."""
    texts: dict[str, int] = {}
    archives = [
        {
            "name": safe(row.archive),
            "span": safe(_span(row, report.readers)),
            "code": safe(source),
            "cells": [
                [_shown(row, reader), texts.setdefault(describe(cell.findings), len(texts))]
                for reader, cell in row.readers.items()
            ],
        }
        for row, source in zip(report.results, code, strict=True)
    ]
    members = groups(report)
    rows = [
        (
            safe(name),
            [Counter(_shown(report.results[index], reader) for index in indices) for reader in report.readers],
        )
        for name, indices in members.items()
    ]
    data = {
        "readers": report.readers,
        "archives": archives,
        "texts": list(texts),
        "rows": [[safe(n), m] for n, m in members.items()],
    }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    reasons = {safe(label): safe(reason) for label, reason in report.known_breaks.items()}
    return environment.get_template("matrix.html.j2").render(report=report, rows=rows, data=data, reasons=reasons)
