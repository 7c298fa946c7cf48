"""The matrix's text, and the tiles of its page."""

import re

import pytest

from bc_suite.findings import Finding
from bc_suite.jobs.check import Result
from bc_suite.jobs.matrix import MatrixReport
from bc_suite.jobs.matrix.job import row_of
from bc_suite.report import matrix, matrix_page
from bc_suite.report.terminal import plain

READERS = ["1.6.0", "1.12.1", "2.13.0"]
FINDINGS = {
    "fail": [Finding("run-error", "error", "it raises")],
    "known-break": [Finding("load-error", "note", "it is refused", known_break="legacy")],
}


def row(name, written_by, *verdicts):
    return row_of(READERS, [Result(name, written_by, verdict, FINDINGS.get(verdict, [])) for verdict in verdicts])


def report(*rows):
    return MatrixReport(READERS, list(rows), [], {})


def columns(*rows, verbose=False):
    return [re.split(r"\s{2,}", plain(line)) for line in matrix.lines(report(*rows), verbose=verbose)]


def test_a_users_file_has_marks_and_a_working_range():
    lines = columns(row("a.pt", [], "pass", "pass", "fail"), row("b.pt", [], "fail", "pass", "unchecked"))
    assert lines[:3] == [["archive \\ reader", *READERS], ["a.pt", "ok", "ok", "FAIL"], ["b.pt", "new", "ok", "?"]]
    assert lines[-2:] == [
        ["a.pt", "works in 1.6.0 to 1.12.1; broke at 2.13.0 (run-error)"],
        ["b.pt", "works in 1.12.1"],
    ]


def test_a_fixture_counts_for_each_of_its_writers_in_their_order():
    lines = columns(
        row("crafted/a.pt", ["1.6.0"], "pass", "pass", "pass"),
        row("1.2.0/b.pt", ["1.10.2", "1.2.0"], "pass", "known-break", "known-break"),
        row("1.2.0/c.pt", ["1.2.0"], "pass", "pass", "fail"),
    )
    assert lines[1:4] == [
        ["1.2.0 (2)", "2", "1", "0!"],
        ["1.10.2", "ok", "known", "known"],
        ["crafted", "ok", "ok", "ok"],
    ]
    assert ["1.2.0/b.pt", "works in 1.6.0; broke at 1.12.1 (legacy)"] in lines


def test_a_long_list_keeps_every_failure_and_every_file_of_the_users():
    rows = [row(f"sound{number}.pt", ["1.6.0"], "pass", "pass", "pass") for number in range(70)]
    rows += [row("failing.pt", ["1.6.0"], "pass", "fail", "fail"), row("mine.pt", [], "pass", "pass", "pass")]
    starts = [line[0] for line in columns(*rows)]
    assert starts[-4:-1] == ["failing.pt", "mine.pt", "Broke at: 1.12.1 (1)"] and "sound0.pt" not in starts
    assert "sound0.pt" in [line[0] for line in columns(*rows, verbose=True)]


@pytest.mark.parametrize(
    ("passes", "others", "tile"),
    [
        (3, [], ("heat5", "100")),
        (999, ["known-break"], ("heat4", "99")),
        (4, ["fail"], ("heat3 failing", "80!")),
        (1, ["unchecked"], ("heat2", "50?")),
        (1, ["too-new"] * 200, ("heat1", "&lt;1")),
        (0, ["known-break"], ("heat0", "0")),
    ],
)
def test_a_tile_never_rounds_to_all_or_none(passes, others, tile):
    rows = [row("a.pt", ["1.6.0"], *[verdict] * 3) for verdict in ["pass"] * passes + others]
    page = matrix_page.html(report(*rows), [""] * len(rows))
    assert re.findall(r'<td class="([^"]*)"><button[^>]*>([^<]*)<', page) == [tile] * 3
