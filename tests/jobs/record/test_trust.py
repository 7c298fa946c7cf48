"""`record` never guesses whose results are right, and never talks anyone out of a trusted golden."""

import sys

import pytest

import bc_suite
from bc_suite.golden import store
from tests.helpers import as_users_file, contents, crafted, plant

FLOOR = "1.6.0/break-floor-divide.pt"


@pytest.mark.parametrize("inputs", [["-i", "int64[3]=4"], ["--auto"]])
def test_it_asks_where_the_releases_disagree(inputs, cli, tmp_path):
    path = as_users_file(FLOOR, tmp_path)
    run = cli("record", path, *inputs)
    assert run.code == 2 and "[floor-divide]" in run.err and "1.6 to 1.7" in run.err and "--torch 1.6" in run.err
    assert list(tmp_path.iterdir()) == [path]
    assert cli("record", path, *inputs, "--python", sys.executable).code == 0


@pytest.mark.parametrize(("spec", "code"), [("float32[4]", 2), ("complex64[4]", 0)])
def test_a_change_for_some_dtypes_is_asked_about_only_for_those(spec, code, cli, tmp_path):
    assert cli("record", as_users_file("1.6.0/break-angle-real.pt", tmp_path), "-i", spec).code == code


@pytest.mark.parametrize(("fixture", "code"), [("net-attention.pt", 0), ("break-floor-divide-traced.pt", 2)])
def test_a_change_for_unusual_values_is_asked_about_if_the_calls_meet_it(fixture, code, cli, tmp_path):
    path = as_users_file(f"1.6.0/{fixture}", tmp_path, golden=True)
    (call,) = store.load(path).calls
    for companion in store.companions(path):
        companion.unlink()
    inputs = [tensor.array().reshape(tensor.shape) for tensor in call.inputs]
    try:
        bc_suite.record(path, [bc_suite.Call(inputs)])
    except bc_suite.BcSuiteError as error:
        assert error.id == "writer-unknown"
    assert store.golden_path(path).exists() == (code == 0)


@pytest.mark.parametrize("force", [[], ["--force"]])
def test_a_golden_that_this_torch_fails_is_kept_and_force_is_not_suggested(force, cli, tmp_path):
    path = as_users_file("1.6.0/eye.pt", tmp_path, golden=True)
    broken = plant(tmp_path, "eye", "return real() + 1")
    before = contents(tmp_path)
    run = cli("record", path, "--import", broken, *force)
    assert run.code == 2 and "--force" not in run.err and "bc-suite check" in run.err
    assert before.items() <= contents(tmp_path).items()
    assert "--force" in cli("record", path).err
    assert cli("record", path, "--import", broken, "--python", sys.executable, "--force").code == 0


def test_too_many_examples_are_refused_at_once(cli, tmp_path):
    run = cli("record", crafted(tmp_path / "m.pt", "return 1", returns="int"), "--examples", 10**12)
    assert run.code == 2 and "limit of 10,000" in run.err


def test_the_api_can_work_out_inputs(tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.neg(x)", [("x", "Tensor")])
    assert bc_suite.record(path, auto=True).calls and bc_suite.check(path).exit_code == 0
