import pytest

from tests.helpers import as_users_file, contents, crafted, plant
from tests.locate.recording import exit_status, program


@pytest.fixture
def model(torch, tmp_path):
    return program(torch, tmp_path, "return torch.tanh(torch.mul(x, 2))", "float32[300]")


def test_no_change(cli, model):
    before = contents(model.parent)
    result = cli("locate", model)
    assert result.code == 0 and "No call changed" in result.out and "2 calls compared" in result.out
    assert "Making each call of example 1" in result.err
    assert contents(model.parent) == before


def test_a_change_and_its_repro(cli, model, torch, tmp_path):
    fault = plant(tmp_path, "tanh", "return real() * (1 + 2e-5)")
    result = cli("locate", model, "--import", fault, "--format", "json", "--repros", tmp_path / "repros")
    report = result.json
    (finding,) = report["findings"]
    assert (result.code, report["verdict"], finding["operator"]) == (1, "fail", "aten::tanh")
    assert [script.read_text() for script in (tmp_path / "repros").iterdir()] == [finding["repro"]]
    assert exit_status(torch, finding["repro"], tmp_path) == 0
    assert exit_status(torch, finding["repro"], tmp_path, fault) == 1


def test_the_old_torch_has_its_own_imports(cli, model, tmp_path):
    fault = plant(tmp_path, "tanh", "return real() * 2")
    result = cli("locate", model, "--import", fault, "--from-import", fault)
    assert result.code == 2 and "does not give the golden's results" in result.out


def test_a_golden_that_is_too_old_installs_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("BC_SUITE_CACHE", str(tmp_path / "cache"))
    result = cli("locate", as_users_file("1.0.1/zeros.pt", tmp_path, golden=True))
    assert result.code == 2 and "only from 1.4 on" in result.out
    assert not (tmp_path / "cache").exists()


def test_files_that_cannot_be_followed(cli, model, tmp_path):
    (tmp_path / "text.pt").write_text("hello")
    assert "has no golden" in cli("locate", crafted(tmp_path / "bare.pt", "return torch.ones([1])")).err
    assert "text.pt: " in cli("locate", tmp_path / "text.pt").err
    assert "there is no interpreter" in cli("locate", model, "--from-python", tmp_path / "python").err
    crafted(model, "return torch.ones([1])")
    result = cli("locate", model)
    assert result.code == 2 and "SHA-256 differs" in result.err
