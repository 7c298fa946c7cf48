"""A fixture's name, as a report prints it, stands for its path."""

from tests.helpers import crafted

NAME = "1.6.0/eye.pt"


def test_it_can_be_pasted_in_any_folder(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("check", NAME, "--format", "json").results[NAME]
    assert result["verdict"] == "pass" and "1.6.0" in result["written_by"]
    assert "torch.eye" in cli("inspect", NAME, "--code").out
    assert "No such file" in cli("inspect", "1.6.0/none.pt").err


def test_a_real_file_of_that_name_wins(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1.6.0").mkdir()
    crafted(tmp_path / NAME, "return torch.neg(x)", [("x", "Tensor")])
    assert cli("check", NAME, "--format", "json").results[NAME]["verdict"] == "unchecked"
    assert "torch.neg" in cli("inspect", NAME, "--code").out
