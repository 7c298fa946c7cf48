"""Pinned runs on a machine with no GPU: beside the stand-in accelerator, or named as skipped."""

import pytest

from bc_suite.report import checks, terminal
from tests.helpers import check, ids, plant

EYES = "<eye> or <eye-fields> or <eye-pin-false> or <eye-pin-none> or <eye-pin-true> or <eye-bare>"
PINNED = "crafted/eye-pin-true.pt"


@pytest.fixture(autouse=True)
def no_gpu(torch):
    if torch.build.accelerator:
        pytest.skip("this machine has an accelerator")


def text(report):
    return list(map(terminal.plain, checks.lines(report, verbose=False)))


def pinning(folder, when):
    """`eye` pins its result if `when` holds of `asked`, which is True, False or None."""
    path = folder / "pinning.py"
    path.write_text(
        "import torch\n"
        "def eye(n, *, pin_memory=None, **options):\n"
        "    asked, result = pin_memory, torch.diag(torch.ones(n, dtype=options.get('dtype')))\n"
        f"    return result.pin_memory() if torch.accelerator.is_available() and ({when}) else result\n"
        "library = torch.library.Library('aten', 'IMPL')\n"
        "library.impl('eye', eye, 'CPU')\n"
    )
    return path


def test_the_stand_in_is_used_unasked_and_the_report_says_so(torch, small_corpus):
    report, results = check(torch, small_corpus(EYES))
    assert (results[PINNED].verdict, results[PINNED].compared) == ("pass", ["graph", "twin"])
    assert ids(report.findings, "note") == {"stand-in-used"}
    _title, heading, row, *_ = text(report)
    assert heading.split()[:3] == ["without", "pin_memory=False", "pin_memory=True"]
    assert row.split()[:6] == ["1.0.1/eye.pt", "ran", "1.1.0/eye.pt", "ran", PINNED, "ran"]


@pytest.mark.parametrize(
    ("when", "caught_by"),
    [
        ("asked", set()),
        ("False", {PINNED}),
        ("asked is not None", {"crafted/eye-pin-false.pt"}),
        ("True", {"crafted/eye-fields.pt", "crafted/eye-pin-false.pt", "crafted/eye-pin-none.pt"}),
    ],
)
def test_a_constructor_that_pins_wrongly_is_caught(when, caught_by, torch, small_corpus, tmp_path):
    report, results = check(torch, small_corpus(EYES), keyword="crafted/", imports=[pinning(tmp_path, when)])
    assert {name for name, result in results.items() if result.verdict == "fail"} == caught_by
    assert report.exit_code == bool(caught_by)


def test_every_other_fixture_sees_a_plain_torch(torch, small_corpus, tmp_path):
    telltale = plant(tmp_path, "eye", "return real() + torch.accelerator.is_available()")
    _, results = check(torch, small_corpus(EYES), imports=[telltale])
    assert (results["crafted/eye-bare.pt"].verdict, results["crafted/eye-fields.pt"].verdict) == ("pass", "fail")


def test_require_accelerator_takes_no_stand_in(torch):
    report, results = check(torch, keyword=PINNED, require_accelerator=True)
    assert (report.exit_code, ids(results[PINNED].findings), report.findings) == (2, {"missing-device"}, [])


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [("PATH", "", "no C++ compiler for a stand-in. Next: Install g++"), ("CXX", "false", "can't compile the stand-in")],
)
def test_without_a_compiler_one_line_says_what_was_skipped(variable, value, words, torch, small_corpus, monkeypatch):
    folder = small_corpus(EYES)
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv(variable, value)
    report, results = check(torch, folder)
    (line,) = [line for line in text(report) if "run-not-done" in line]
    assert (report.exit_code, results[PINNED].verdict) == (0, "loads") and words in line
    assert f"{PINNED} not run" in text(report)[2]
    assert check(torch, folder, strict=True)[0].exit_code == 2
