"""A command line that can't be obeyed exits 2, names the cause on stderr and writes nothing."""

import pytest

from bc_suite.cli import main
from tests.helpers import as_users_file, contents


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    as_users_file("1.6.0/zeros.pt", tmp_path, golden=True)
    (tmp_path / "notes.txt").write_text("not a model")
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BC_SUITE_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("inspect zeros.pt --code --ops", "choose one of"),
        ("inspect . --tensors", ". is a folder"),
        ("inspect empty", "no TorchScript archive in this folder"),
        ("inspect absent.pt", "absent.pt: cannot read the file"),
        ("diff zeros.pt notes.txt", "notes.txt: not a TorchScript archive"),
        ("diff empty zeros.pt", "empty: not a TorchScript archive: it is a folder"),
        ("matrix zeros.pt", "name the readers"),
        ("matrix zeros.pt --torch installed", "name the readers"),
        ("matrix zeros.pt --torch 1.6,latest", "'latest' is not a torch release number"),
        ("matrix zeros.pt --torch 1.6 --html notes.txt", "would replace notes.txt"),
        ("matrix zeros.pt --torch 1.6 -k (zeros", "cannot read -k"),
        ("envs add 1.14", "there is no torch 1.14"),
        ("envs remove 1.6", "torch 1.6.0 is not installed"),
    ],
)
def test_a_refusal(line, cause, cli, tmp_path):
    before = contents(tmp_path)
    run = cli(*line.split())
    assert (run.code, run.out) == (2, "") and cause in run.err
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_command_is_listed_and_has_help(name, cli):
    assert f"\n  {name} " in cli("--help").out
    run = cli(name, "-h")
    assert run.code == 0 and run.out.startswith(f"Usage: bc-suite {name} ")
