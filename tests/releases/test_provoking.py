"""`record` adds a call for each known change that the given ones don't show."""

import pytest

from bc_suite.readers.workers import Worker
from generators.cases import ramp
from tests.helpers import check, ids, saved

INTEGERS = {"x": ramp(4, dtype="int64")}


@pytest.fixture
def old_model(release, tmp_path):
    def write(code, inputs):
        with Worker(release("1.6.0")) as writer:
            return saved(writer, tmp_path / "m.pt", code, inputs)

    return write


def record(cli, path, *arguments):
    run = cli("record", path, "--torch", "1.6.0", "--force", "--format", "json", *arguments)
    assert run.code == 0, run.err
    return run.json


def test_a_repair_is_verified_by_a_call_that_needs_it(old_model, cli, torch, tmp_path):
    path = old_model("return torch.floor_divide(x, 3)", INTEGERS)
    recording = record(cli, path, "--input", "int64[4]")
    assert len(recording["calls"]) == 2 and ids(recording["findings"], "note") == {"call-added"}
    assert "output-values" in ids(check(torch, path)[0].results[0].findings)
    assert cli("upgrade", path, "-o", tmp_path / "new.pt", "--format", "json").json["verified"]

    assert len(record(cli, path, "--input", "int64[4]=-50..0")["calls"]) == 1
    assert len(record(cli, path, "--input", "int64[4]", "--no-provoke")["calls"]) == 1


@pytest.mark.outside_ci
def test_one_input_is_varied_while_the_other_keeps_the_branch_open(old_model, cli, torch):
    code = "if bool(key.min() > 500):\n    return torch.floor_divide(x, 3)\nreturn x"
    path = old_model(code, {"key": ramp(2), **INTEGERS})
    assert len(record(cli, path, "-i", "float32[2]=600", "-i", "int64[4]")["calls"]) == 2
    assert check(torch, path)[0].exit_code == 1
    recording = record(cli, path, "-i", "float32[2]=0", "-i", "int64[4]")
    assert ids(recording["findings"], "note") == {"change-not-provoked"}


@pytest.mark.outside_ci
def test_only_guessed_inputs_are_given_other_dtypes(old_model, cli, torch):
    path = old_model("return torch.clamp(x, 1.5, 3.5)", {"x": ramp(4)})
    assert not any("int64" in call for call in record(cli, path, "--input", "float32[4]")["calls"])
    assert "int64" in record(cli, path, "--auto")["calls"][-1]
    assert check(torch, path)[0].exit_code == 1
