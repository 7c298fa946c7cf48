"""The Python API and the pytest plugin."""

import shutil
import sys

import numpy as np
import pytest

import bc_suite
from tests.contract import surface

API = [(release, name) for release in surface.RELEASES for name in surface.released(release, "api")]


@pytest.mark.parametrize(("release", "name"), API)
def test_a_public_name_takes_what_it_took(release, name):
    promised = surface.released(release, "api")[name]
    assert name in bc_suite.__all__
    before, now = promised["parameters"], surface.parameters(name)
    for parameter, facts in before.items():
        assert now[parameter].items() >= {key: value for key, value in facts.items() if key != "required"}.items()
    required_before = {parameter for parameter, facts in before.items() if facts["required"]}
    assert {parameter for parameter, facts in now.items() if facts["required"]} <= required_before
    assert set(promised["fields"]) <= set(surface.fields(name))


def test_record_then_check(stored, tmp_path):
    path = shutil.copy(stored / "8dcc579/models/counter.pt", tmp_path)
    calls = [bc_suite.Call([np.ones(2, "float32")]), bc_suite.Call(["float32[2]", 2.0], method="describe")]
    recording = bc_suite.record(path, [calls, bc_suite.Call(["float32[3]"], raises="size")], seed=1)
    assert isinstance(recording, bc_suite.Recording)
    assert (recording.golden, len(recording.calls), recording.stateful) == (tmp_path / "counter.golden.json", 3, True)

    (tmp_path / "text.pt").write_text("not an archive")
    report = bc_suite.check([path, tmp_path / "text.pt"], jobs=1)
    assert isinstance(report, bc_suite.CheckReport) and isinstance(report.results[0], bc_suite.Result)
    assert (report.torch, report.exit_code) == (recording.torch, 2)
    assert [result.verdict for result in report.results] == ["pass", "unchecked"]
    finding = report.results[1].findings[0]
    assert isinstance(finding, bc_suite.Finding) and (finding.id, finding.severity) == ("not-torchscript", "error")


def test_the_error(tmp_path):
    with pytest.raises(bc_suite.BcSuiteError) as raised:
        bc_suite.check(python=tmp_path / "python")
    assert (raised.value.id, raised.value.finding().id) == ("no-torch", "no-torch")
    assert bc_suite.BcSuiteError("text", next_step="step").next_step == "step"


def test_the_pytest_options(pytester, stored):
    values = {"torch": "2.5", "load-library": "a.so", "import": "a"}
    config = pytester.parseconfig("--bc-suite", *(f"--bc-suite-{flag}={value}" for flag, value in values.items()))
    assert config.getoption("--bc-suite") and config.getoption("--bc-suite-import") == ["a"]

    values = {
        "path": stored / "8dcc579/models",
        "known-breaks": stored / "8dcc579/known-breaks.toml",
        "python": sys.executable,
    }
    options = [f"--bc-suite-{flag}={value}" for flag, value in values.items()]
    result = pytester.runpytest(*options, "--bc-suite-timeout=60", "--bc-suite-require-accelerator")
    result.assert_outcomes(passed=2, failed=1, xfailed=1)


def test_the_pytest_options_for_conditions(pytester, stored):
    values = {"path": stored / "56835d3/models", "device": "cpu", "engine": "fbgemm", "rtol": 1e-3, "atol": 1e-4}
    options = [f"--bc-suite-{flag}={value}" for flag, value in values.items()]
    result = pytester.runpytest(*options, "--bc-suite-min-cosine=0.999", "--bc-suite-strict", "--bc-suite-round-trip")
    result.assert_outcomes(passed=3, failed=1)
