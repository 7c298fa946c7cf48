import json

import pytest
from click.testing import CliRunner

from bc_suite.cli.locate import command
from tests.helpers import as_users_file, contents, crafted, plant
from tests.locate.recording import exit_status, program


def run(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def model(torch, tmp_path):
    return program(torch, tmp_path, "return torch.tanh(torch.mul(x, 2))", "float32[300]")


def test_no_change(model):
    before = contents(model.parent)
    result = run(model)
    assert result.exit_code == 0 and "No call changed" in result.stdout and "2 calls compared" in result.stdout
    assert "Making each call of example 1" in result.stderr
    assert contents(model.parent) == before


def test_a_change_and_its_repro(model, torch, tmp_path):
    fault = plant(tmp_path, "tanh", "return real() * (1 + 2e-5)")
    result = run(model, "--import", fault, "--format", "json", "--repros", tmp_path / "repros")
    report = json.loads(result.stdout)
    (finding,) = report["findings"]
    assert (result.exit_code, report["verdict"], finding["operator"]) == (1, "fail", "aten::tanh")
    assert [script.read_text() for script in (tmp_path / "repros").iterdir()] == [finding["repro"]]
    assert exit_status(torch, finding["repro"], tmp_path) == 0
    assert exit_status(torch, finding["repro"], tmp_path, fault) == 1


def test_the_old_torch_has_its_own_imports(model, tmp_path):
    fault = plant(tmp_path, "tanh", "return real() * 2")
    result = run(model, "--import", fault, "--from-import", fault)
    assert result.exit_code == 2 and "does not give the golden's results" in result.stdout


def test_a_golden_that_is_too_old_installs_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("BC_SUITE_CACHE", str(tmp_path / "cache"))
    result = run(as_users_file("1.0.1/zeros.pt", tmp_path, golden=True))
    assert result.exit_code == 2 and "only from 1.4 on" in result.stdout
    assert not (tmp_path / "cache").exists()


def test_files_that_cannot_be_followed(model, tmp_path):
    (tmp_path / "text.pt").write_text("hello")
    assert "has no golden" in run(crafted(tmp_path / "bare.pt", "return torch.ones([1])")).stderr
    assert "text.pt: " in run(tmp_path / "text.pt").stderr
    assert "there is no interpreter" in run(model, "--from-python", tmp_path / "python").stderr
    crafted(model, "return torch.ones([1])")
    result = run(model)
    assert result.exit_code == 2 and "SHA-256 differs" in result.stderr
