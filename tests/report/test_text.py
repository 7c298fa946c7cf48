"""Findings, tables and sections as lines."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bc_suite.findings import Finding
from bc_suite.report.sections import section
from bc_suite.report.terminal import plain
from bc_suite.report.text import finding_lines, prose, table


def shown(lines):
    return list(map(plain, lines))


def test_a_finding_gives_its_place_its_cause_and_the_next_step():
    finding = Finding("output-values", "error", "it differs", "net.py:3", expected="1", seen="", next_step="Look.")
    assert shown(finding_lines(finding)) == [
        "  error [output-values]",
        "    net.py:3",
        "    it differs",
        "    expected: 1",
        "    seen:     ",
        "    Next: Look.",
    ]


def test_a_known_break_of_an_operator():
    finding = Finding("call-rejected", "note", "gone", expected="a", seen="b", operator="aten::f", known_break="old")
    assert shown(finding_lines(finding, "")) == [
        "known break old [call-rejected] aten::f",
        "  gone",
        "  old:    a",
        "  new:    b",
    ]


@pytest.mark.parametrize(("length", "brief", "kept"), [(10, True, 10), (11, True, 7), (11, False, 11)])
def test_a_detail_that_is_cut_says_how_much_is_missing(length, brief, kept):
    finding = Finding("graph-changed", "error", "differs", detail="\n".join(["+line"] * length))
    lines = shown(finding_lines(finding, "", brief=brief))
    assert lines.count("  +line") == kept
    assert (f"    ... and {length - kept} more (-v lists them)" in lines) == (kept < length)


@pytest.mark.parametrize(("length", "option", "kept"), [(22, "-v", 22), (23, "-v", 20), (23, None, 23)])
def test_a_section_is_cut_only_if_an_option_shows_the_rest(length, option, kept):
    lines = shown(section("Title", ["row"] * length, option))
    assert lines.count("row") == kept
    assert (lines[-1] == "  ... and 3 more (-v)") == (kept < length)


def test_an_empty_section_has_no_title():
    assert shown(section("Title", [])) == []


@given(st.lists(st.text("ab-/", min_size=1, max_size=150), max_size=20))
def test_wrapping_never_breaks_a_word(words):
    lines = prose(" ".join(words), "  ")
    assert " ".join(lines).split() == words
    assert all(len(line) <= 120 or len(line.split()) == 1 for line in lines)


def test_columns_line_up_and_one_long_cell_is_kept_whole():
    assert table([["a", "b", ""], ["ccc", "d", "e"]], "") == ["a    b", "ccc  d  e"]
    assert table([["a", "b"], ["c" * 200, "d"]], "") == ["a".ljust(82) + "b", "c" * 200 + "  d"]
