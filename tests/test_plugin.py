"""The pytest plugin, driven through real pytest runs."""

import pytest

from tests.helpers import as_users_file, plant


def test_it_is_inert_unless_asked_for(pytester):
    as_users_file("1.6.0/zeros.pt", pytester.path)
    pytester.makepyfile("import sys\ndef test_nothing_was_loaded(): assert 'bc_suite.commands' not in sys.modules")
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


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
