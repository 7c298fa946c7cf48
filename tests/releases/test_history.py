"""The corpus and the gate under real old and new releases."""

import re
import subprocess
import sys

import pytest

from bc_suite import releases
from bc_suite.golden import store
from bc_suite.jobs.check import CheckOptions, check_subjects
from bc_suite.jobs.check.subjects import select
from bc_suite.known_breaks import KnownBreaks
from bc_suite.readers.workers import Worker
from generators.cases import ramp
from tests.helpers import ROOT, ids, reader_of, saved
from tests.upgrading import still_differing


@pytest.mark.parametrize("reader", releases.RELEASES)
def test_known_breaks_hold_on_each_side_of_their_boundaries(reader, release, corpus):
    """Inside its range a break must be seen, or it is stale; outside, its cases must pass."""
    cases = {case for entry in KnownBreaks.of(corpus).breaks for case in entry.cases} | {"zeros"}
    with reader_of(release(reader), timeout=30) as opened:
        report = check_subjects(opened, [subject for subject in select([]) if subject.case in cases], CheckOptions())
    assert {
        result.archive: ids(result.findings) for result in report.results if result.verdict in ("fail", "unchecked")
    } == {}


@pytest.mark.parametrize("reader", ["2.0", "2.5"])
def test_the_whole_corpus_passes_under_older_readers(reader, allowed, cli):
    allowed(reader)
    run = cli("check", "--torch", reader)
    assert run.code == 0 and "Too new:" in run.out


def test_the_newest_release_has_only_a_private_loader(allowed, cli):
    allowed("2.16")
    run = cli("check", "--torch", "2.16", "-k", "zeros.pt", "--format", "json")
    assert run.code == 0 and "private-loader" in ids(run.json["findings"], "note")


def test_upgraded_fixtures_match_under_the_newest_release(release, corpus):
    assert still_differing(release("2.16.0"), corpus, operators=True) == {}


@pytest.mark.parametrize(
    ("baseline", "candidate", "code", "expected"),
    [
        ("1.0.1", "1.1.0", 0, {"field-added", "field-inconsistent", "calls-accepted"}),
        ("1.3.1", "1.4.0", 0, {"field-added", "default-changed"}),
        ("2.13.0", "2.16.0", 0, set()),
    ],
)
def test_the_gate_on_a_live_release(baseline, candidate, code, expected, allowed, cli):
    allowed(candidate)
    run = cli("gate", "--baseline", baseline, "--torch", candidate, "--format", "json")
    assert run.code == code and {finding["id"] for finding in run.json["findings"]} >= expected


def record_under_1_12(code, release, cli, tmp_path):
    with Worker(release("1.12.1")) as writer:
        path = saved(writer, tmp_path / "model.pt", code, {"x": ramp(4, 5)})
    run = cli("record", path, "-i", "float32[4,5]", "--torch", "1.12.1", "--memory-cap", "2048")
    return run, store.golden_path(path).exists()


def test_a_result_that_varies_is_refused_for_that(release, cli, tmp_path):
    """`id` gives an address."""
    run, is_stored = record_under_1_12("return id(self)", release, cli, tmp_path)
    assert (run.code, is_stored) == (2, False)
    assert re.search(r"the result varies (on a fresh load|in a second process), so it cannot be frozen", run.err)


def test_histogramdd_with_too_few_bins_is_never_frozen(release, cli, tmp_path):
    """It reads the missing counts from stray memory. That decides which error it raises, or else the result's shape."""
    run, is_stored = record_under_1_12("return torch.histogramdd(x, [2, 2])[0]", release, cli, tmp_path)
    assert (run.code, is_stored) == (2, False)
    raises_there = r"forward raises: .*\n  at code/.* torch\.histogramdd\(x, \[2, 2\]\)"
    assert re.search(rf"{raises_there}|the result varies .* shape", run.err)


def test_histogramdd_with_enough_bins_is_frozen(release, cli, tmp_path):
    run, is_stored = record_under_1_12("return torch.histogramdd(x, [2, 2, 2, 2, 2])[0]", release, cli, tmp_path)
    assert (run.code, is_stored) == (0, True)


def test_parity_shows_an_assert_that_only_the_archive_keeps(allowed):
    allowed("1.12.1")
    command = [sys.executable, "-m", "quality.parity", "--torch", "1.12.1", "-k", "softmax2d"]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [line[:19] for line in lines[:4]] == [
        "DISAGREE  softmax2d",
        "  eager     raises:",
        "  eager -O  returns",
        "  archive   raises:",
    ]
