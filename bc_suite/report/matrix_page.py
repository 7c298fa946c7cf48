"""The matrix as one self-contained HTML page: a heat map whose cells open into their archives."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import jinja2

from bc_suite.jobs.matrix import MatrixReport
from bc_suite.report.machine import describe
from bc_suite.report.matrix_groups import Group, grouped, working_range
from bc_suite.report.terminal import safe

# The percentage of passes at which each shade starts. White, before these, is for none at all.
_SHADES = (0, 50, 80, 95, 100)


@dataclass(frozen=True)
class _Tile:
    """One cell of the heat map."""

    label: str
    shade: int
    is_failing: bool
    tooltip: str


def _tile(name: str, reader: str, tally: Counter[str]) -> _Tile:
    judged = tally.total() - tally["loads"]
    if not judged:
        label, shade = "LOADS", 0
    elif not tally["pass"]:
        label, shade = "0", 0
    else:
        percent = 100 * tally["pass"] // judged
        label, shade = str(percent or "<1"), bisect_right(_SHADES, percent)
    if tally["fail"]:
        label += "!"
    if tally["unchecked"]:
        label += "?"
    counts = ", ".join(f"{number} {verdict}" for verdict, number in tally.items())
    return _Tile(label, shade, tally["fail"] > 0, f"{name} under {reader}: {counts}")


def _heat_map(groups: list[Group], readers: list[str]) -> list[tuple[str, list[_Tile]]]:
    rows = []
    for group in groups:
        name = safe(group.name)
        tiles = [_tile(name, reader, tally) for reader, tally in zip(readers, group.tallies, strict=True)]
        rows.append((name, tiles))
    return rows


def _script_data(report: MatrixReport, groups: list[Group], code: list[str]) -> dict[str, object]:
    """What the page's script shows when a tile is chosen."""
    # Most cells have the same findings as many others, so each text is stored once, and cells give its number.
    text_numbers: dict[str, int] = {}
    archives = []
    for row, source in zip(report.results, code, strict=True):
        cells = []
        for cell in row.readers.values():
            text_number = text_numbers.setdefault(describe(cell.findings), len(text_numbers))
            cells.append([cell.verdict, text_number])
        span = working_range(row)
        archives.append({"name": safe(row.archive), "span": safe(span), "code": safe(source), "cells": cells})
    rows = [[safe(group.name), group.members] for group in groups]
    return {"readers": report.readers, "archives": archives, "texts": list(text_numbers), "rows": rows}


def _template() -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("matrix.html.j2")


def html(report: MatrixReport, code: list[str]) -> str:
    """`code` has each result's archived code."""
    groups = grouped(report)
    reasons = {safe(label): safe(reason) for label, reason in report.known_breaks.items()}
    return _template().render(
        report=report,
        heat_map=_heat_map(groups, report.readers),
        data=_script_data(report, groups, code),
        reasons=reasons,
    )
