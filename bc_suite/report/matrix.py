"""The matrix as text, and as one self-contained HTML page."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import jinja2

from bc_suite import releases
from bc_suite.findings import count
from bc_suite.jobs.matrix import MatrixReport, Row
from bc_suite.report.machine import describe
from bc_suite.report.terminal import Line, safe
from bc_suite.report.text import prose, table

_MARKS = {"pass": "ok", "known-break": "known", "too-new": "new", "fail": "FAIL", "unchecked": "?"}
_MOST_LISTED = 60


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
    works = f"works in {releases.spans(row.works, readers)}" if row.works else "works in none of these"
    causes = (
        [f.known_break or f.id for f in row.readers[row.broke_at].findings if f.known_break or f.severity == "error"]
        if row.broke_at
        else []
    )
    return works + (f"; broke at {row.broke_at} ({', '.join(dict.fromkeys(causes))})" if row.broke_at else "")


def lines(report: MatrixReport, *, verbose: bool) -> Iterator[Line]:
    def cell(rows: list[Row], reader: str) -> str:
        verdicts = [row.readers[reader].verdict for row in rows]
        return _MARKS[verdicts[0]] if len(rows) == 1 else f"{verdicts.count('pass')}{'!' * ('fail' in verdicts)}"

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
        "A number counts the archives that pass as they are; ! marks an undeclared failure."
        if several
        else "known: a declared break; new: too new for that reader; ?: unchecked"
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
    if unrecorded := sum(
        any(f.id == "no-golden" for cell in row.readers.values() for f in cell.findings) for row in report.results
    ):
        yield (
            f"For {count(unrecorded, 'archive')} without a golden, working means only loading: "
            "outputs were not compared."
        )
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
                [cell.verdict, texts.setdefault(describe(cell.findings), len(texts))] for cell in row.readers.values()
            ],
        }
        for row, source in zip(report.results, code, strict=True)
    ]
    members = groups(report)
    rows = [
        (
            safe(name),
            [Counter(report.results[index].readers[reader].verdict for index in indices) for reader in report.readers],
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
