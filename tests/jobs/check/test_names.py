"""A fixture's name, as a report prints it, stands for its path."""

from bc_suite.golden.corpus import Corpus, Entry, Index
from bc_suite.jobs.check import select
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


def test_an_operators_case_selects_its_paths_and_no_other_operator(tmp_path):
    groups = {"op-clamp": "operators", "op-clamp-paths": "paths", "op-clamp_": "operators", "op-clamp_-paths": "paths"}
    cases = {case: Entry(group, fixtures={f"2.13.0/{case}.pt": ["2.13.0"]}) for case, group in groups.items()}
    Corpus(tmp_path, Index(1, cases=cases)).save()
    assert [subject.case for subject in select([tmp_path], "op-clamp")] == ["op-clamp", "op-clamp-paths"]
    assert [subject.case for subject in select([tmp_path], "op-clamp-paths")] == ["op-clamp-paths"]
