"""A folder check passes over nothing in silence, whatever its files are called."""

import os

import pytest

from bc_suite.folders import Search
from bc_suite.jobs.check.subjects import select
from bc_suite.report import terminal
from tests.helpers import as_users_file, check, ids

GOOD = "1.6.0/zeros.pt"


def found(folder):
    search = Search()
    names = [os.path.relpath(subject.path, folder) for subject in select([folder], search=search)]
    return names, [finding.message for finding in search.findings()]


def test_links_are_followed_once(tmp_path):
    models, elsewhere = tmp_path / "models", tmp_path / "elsewhere"
    for folder in (models / "own", elsewhere):
        folder.mkdir(parents=True)
        as_users_file(GOOD, folder, golden=True)
    (models / "linked").symlink_to(elsewhere)
    (models / "alias").symlink_to("own")
    (elsewhere / "cycle").symlink_to(models)
    assert found(models) == (["own/zeros.pt", "linked/zeros.pt"], [])


def test_what_is_passed_over_is_counted(tmp_path):
    as_users_file(GOOD, tmp_path, golden=True)
    (tmp_path / "notes.txt").write_text("notes")
    (tmp_path / "app.ts").write_text("let a = 1")
    (tmp_path / ".git").mkdir()
    (tmp_path / "unmounted").symlink_to("nowhere")
    (tmp_path / "up").symlink_to("..")
    names, notes = found(tmp_path)
    assert names == ["zeros.pt"]
    assert [note.partition(" (")[0] for note in notes] == [
        "ignored 2 other files",
        "ignored 1 hidden folder",
        "ignored 2 links",
    ]


def test_a_model_that_never_arrived_is_reported(torch, tmp_path):
    as_users_file(GOOD, tmp_path, golden=True, name="gone").unlink()
    (tmp_path / "gone").symlink_to("nowhere")
    for suffix in (".pth", ".bin", ".TS"):
        (tmp_path / f"empty{suffix}").touch()
        (tmp_path / f"pointer{suffix}").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\n")
    report, _ = check(torch, tmp_path)
    assert [result.verdict for result in report.results] == ["unchecked"] * 7


def test_names_that_are_not_text(cli, tmp_path):
    as_users_file(GOOD, tmp_path, golden=True, name=os.fsdecode(b"mod\xe8le.pt"))
    as_users_file(GOOD, tmp_path, golden=True, name="a\n::error::forged.pt").with_suffix(".ir").write_text("")
    run = cli("check", tmp_path)
    assert run.code == 2 and "1 unchecked, 1 pass" in run.out
    assert not [line for line in run.out.splitlines() if line.lstrip().startswith("::")]


@pytest.mark.parametrize("line", ["::error::a", "  ::error::a", "a ##[error]b"])
def test_no_line_is_a_command_to_a_ci_runner(line):
    assert terminal.plain(line).replace("\\", "") == line != terminal.plain(line)


def test_a_reindented_snapshot_is_the_same_graph(torch, corpus, tmp_path):
    nested = next(path for path in sorted(corpus.folder.glob("1.6.0/*.ir")) if "      block(" in path.read_text())
    path = as_users_file(f"1.6.0/{nested.stem}.pt", tmp_path, golden=True)
    for indent in ("\t", "", "    "):
        path.with_suffix(".ir").write_text(nested.read_text().replace("  ", indent))
        (result,) = check(torch, path)[0].results
        assert "graph" in result.compared and "graph-changed" not in ids(result.findings)
