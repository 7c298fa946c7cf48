"""The pytest plugin, driven through real pytest runs."""

import re

import pytest

from bc_suite.jobs.check import select
from tests.helpers import as_users_file, crafted, plant


def test_it_is_inert_unless_asked_for(pytester):
    as_users_file("1.6.0/zeros.pt", pytester.path)
    pytester.makepyfile("import sys\ndef test_nothing_was_loaded(): assert 'bc_suite.jobs' not in sys.modules")
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


@pytest.mark.slow
def test_the_corpus_with_k_and_xdist(pytester):
    result = pytester.runpytest_subprocess(
        "--bc-suite", "-v", "-n", "2", "-k", "1.0.1/zeros.pt or crafted/zeros-pin-false.pt"
    )
    result.assert_outcomes(passed=1, xfailed=1)
    result.stdout.fnmatch_lines(["*XFAIL*archives::1.0.1/zeros.pt*"])


@pytest.mark.parametrize("optimise", ["", "2"])
def test_a_users_folder(optimise, pytester, monkeypatch):
    monkeypatch.setenv("PYTHONOPTIMIZE", optimise)
    models = pytester.mkdir("models")
    for name in ("eye", "ones"):
        as_users_file(f"1.6.0/{name}.pt", models, golden=True)
    (models / "empty.pt").touch()
    planted = plant(pytester.path, "eye", "return real() + 1")
    result = pytester.runpytest_subprocess("--bc-suite-path=models", f"--bc-suite-import={planted}")
    result.assert_outcomes(passed=1, failed=1, errors=1)
    result.stdout.fnmatch_lines(["*the file is empty*", "*models/eye.pt*", "*9 of 9 values differ*"])
    assert result.stdout.str().count("checks (its asserts) are off") == bool(optimise)


@pytest.fixture
def models(pytester):
    pytester.makeini("[pytest]")
    pytester.makepyfile(test_own="def test_one(): pass\ndef test_two(): pass")
    folder = pytester.mkdir("models")
    for name in ("a.pt", "b [1].pt"):
        as_users_file("1.6.0/zeros.pt", folder, golden=True, name=name)
    return folder


def collected(pytester, *arguments):
    result = pytester.runpytest("--collect-only", "-q", *arguments)
    ids = [line for line in result.outlines if "::" in line]
    result.stdout.fnmatch_lines([f"{len(ids)} test* collected*"])
    return ids


@pytest.mark.parametrize("options", [[], ["--bc-suite-path=models"], ["--bc-suite", "--bc-suite-path=models"]])
@pytest.mark.parametrize("node", ["archives::models/b [1].pt", "archives::1.6.0/zeros.pt", "test_own.py::test_two"])
def test_naming_one_test_collects_only_that_one(node, options, pytester, models):
    assert collected(pytester, *options, node) == [node]


def test_what_is_listed_is_counted(pytester, models):
    assert len(collected(pytester, "--bc-suite-path=models")) == 4
    assert len(collected(pytester, "--bc-suite-path=models", "test_own.py")) == 4
    assert pytester.runpytest("archives::models/c.pt").ret == pytest.ExitCode.USAGE_ERROR


def test_a_failure_runs_again_by_its_printed_id_and_its_advice_works(cli, pytester, models, monkeypatch):
    graph = models / "a.ir"
    graph.write_text(graph.read_text().replace("[10]", "[11]"))
    crafted(models / "custom.pt", "return ops.mine.twice()")
    monkeypatch.chdir(models)
    first = pytester.runpytest("--bc-suite-path=.", "-rf")
    first.assert_outcomes(passed=1, failed=1, errors=1)
    first.stdout.fnmatch_lines(["*--bc-suite-load-library LIB.so or --bc-suite-import MODULE*"])
    node = re.search(r"^FAILED (\S+)", first.stdout.str(), re.MULTILINE)[1]
    assert node == "../archives::a.pt"
    assert cli(*re.search(r"bc-suite (check .*--accept-graphs)", first.stdout.str())[1].split()).code == 0
    pytester.runpytest(node).assert_outcomes(passed=1)


def test_a_file_with_no_golden_is_an_error_unless_only_loading_is_asked(pytester, models):
    as_users_file("1.6.0/ones.pt", models)
    result = pytester.runpytest("--bc-suite-path=models", "-k", "ones or a.pt")
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*whether it loads, with --bc-suite-load-only*"])
    result = pytester.runpytest("--bc-suite-path=models", "--bc-suite-load-only", "-v", "-k", "ones")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*models/ones.pt*LOADS*", "*1 archive passed by loading alone*"])


def test_the_summary_says_that_the_stand_in_was_used(pytester, torch):
    if torch.build.accelerator:
        pytest.skip("this machine has an accelerator")
    result = pytester.runpytest("archives::crafted/zeros-pin-true.pt")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*1 archive ran beside a stand-in accelerator*"])


def test_the_tolerance_that_a_failure_suggests_is_accepted_as_printed(pytester, monkeypatch):
    # With the golden's release at hand, the call would be named instead.
    monkeypatch.setenv("BC_SUITE_CACHE", str(pytester.path / "cache"))
    as_users_file("1.6.0/eye.pt", pytester.path, golden=True)
    options = ["--bc-suite-path=eye.pt", f"--bc-suite-import={plant(pytester.path, 'eye', 'return real() + 0.01')}"]
    first = pytester.runpytest(*options)
    first.assert_outcomes(failed=1)
    advice = re.search(r"--bc-suite-rtol \S+ --bc-suite-atol \S+", first.stdout.str())[0]
    pytester.runpytest(*options, *advice.split()).assert_outcomes(passed=1)


@pytest.mark.parametrize("option", ["device=tpu", "rtol=-1", "min-cosine=2"])
def test_a_condition_that_makes_no_sense_is_a_usage_error(option, pytester, models):
    assert pytester.runpytest("--bc-suite-path=models", f"--bc-suite-{option}").ret == pytest.ExitCode.USAGE_ERROR


@pytest.mark.parametrize("keyword", ["constructors", "op-clamp", "zeros and not constructors"])
def test_k_selects_what_it_does_for_check(keyword, pytester):
    result = pytester.runpytest_inprocess("--bc-suite", "--collect-only", "-q", "-k", keyword)
    collected = [line.removeprefix("archives::") for line in result.outlines if line.startswith("archives::")]
    assert collected == [subject.name for subject in select([], keyword)]


@pytest.mark.parametrize(
    ("filter", "outcome"),
    [("error", {"passed": 1, "warnings": 1}), ("error::bc_suite.pytest_plugin.items.BcSuiteWarning", {"failed": 1})],
)
def test_a_remark_fails_an_archive_only_under_a_filter_that_names_it(filter, outcome, pytester):
    as_users_file("1.6.0/break-floor-divide.pt", pytester.mkdir("models"))
    result = pytester.runpytest_subprocess("--bc-suite-path=models", "--bc-suite-load-only", "-W", filter)
    result.assert_outcomes(**outcome)
