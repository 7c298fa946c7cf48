"""No command destroys an input, reports work that it did not do, or leaves half of its output."""

import os
import subprocess
import sys

import numpy as np
import pytest

from bc_suite import files
from bc_suite.findings import BcSuiteError
from bc_suite.golden import store
from tests.helpers import as_users_file, crafted

FLOOR = "1.6.0/break-floor-divide.pt"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("force", [[], ["--force"]])
@pytest.mark.parametrize(
    "output",
    ["out/../m.pt", "a/b/../../m", "m.golden.json", "m.ir", "here/m.pt", "hard.pt", "soft.pt", "ops.py", "out/.."],
)
def test_no_output_is_an_input(output, force, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    as_users_file(FLOOR, tmp_path, golden=True, name="m.pt")
    os.symlink(".", "here")
    os.symlink("m.pt", "soft.pt")
    os.link("m.pt", "hard.pt")
    (tmp_path / "ops.py").write_text("# operators")
    before = contents(tmp_path)
    run = cli("upgrade", "m.pt", "-o", output, "--import", "ops.py", *force)
    assert run.code == 2 and ("never changed" in run.err or "is a folder" in run.err)
    assert contents(tmp_path) == before


def test_the_page_never_replaces_an_archive(cli, tmp_path):
    path = as_users_file(FLOOR, tmp_path, name="m.html")
    before = path.read_bytes()
    run = cli("matrix", path, "--python", sys.executable, "--html", path)
    assert run.code == 2 and "never changed" in run.err and path.read_bytes() == before


def test_an_upgraded_archive_appears_last(cli, tmp_path, monkeypatch):
    old, appeared, replace = as_users_file(FLOOR, tmp_path, golden=True), [], os.replace
    monkeypatch.setattr(os, "replace", lambda source, target: (appeared.append(target.name), replace(source, target)))
    assert cli("upgrade", old, "-o", tmp_path / "new.pt").code == 0
    assert appeared == ["new.ir", "new.golden.json", "new.pt"]


def test_a_second_upgrade_of_one_target_is_refused(cli, tmp_path):
    old, new = as_users_file(FLOOR, tmp_path, golden=True), tmp_path / "new.pt"
    with files.claimed(new):
        run = cli("upgrade", old, "-o", new, "--force")
    assert run.code == 2 and "another bc-suite is writing" in run.err and not new.exists()


def test_a_claim_clears_what_a_killed_run_left(tmp_path):
    for name in (".m.pt.lock", ".m.pt.0123abcd.partial"):
        (tmp_path / name).touch()
    with files.claimed(tmp_path / "m.pt"):
        pass
    assert os.listdir(tmp_path) == []


def test_a_failed_write_changes_no_file(tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(BcSuiteError, match="cannot write"):
        files.write_files({tmp_path / "kept": "new", tmp_path / "kept" / "impossible": "new"})
    assert contents(tmp_path) == {tmp_path / "kept": b"old"}


@pytest.mark.parametrize("redirect", [">/dev/full", ">&-"])
@pytest.mark.parametrize("arguments", ["inspect m.pt", "inspect m.pt --format json", "--help"])
def test_a_full_or_closed_stdout_gives_one_message(arguments, redirect, tmp_path):
    crafted(tmp_path / "m.pt", "return torch.zeros([1])")
    command = f"{sys.executable} -m bc_suite {arguments} {redirect}"
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.startswith("error: ") and done.stderr.count("\n") == 1


def test_a_side_file_is_among_an_archives_companions(tmp_path):
    path = as_users_file(FLOOR, tmp_path, golden=True, name="m.pt")
    golden = store.load(path)
    call = golden.examples[0].calls[0]
    call.inputs[0].data, call.inputs[0].values = call.inputs[0].array().tobytes(), None
    store.save(path, golden)
    assert set(store.companions(path)) == set(tmp_path.iterdir()) - {path}


def test_a_second_record_of_one_archive_is_refused(cli, tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.zeros([1])")
    with files.claimed(store.golden_path(path)):
        run = cli("record", path, "--force")
    assert run.code == 2 and "another bc-suite is writing" in run.err and os.listdir(tmp_path) == ["m.pt"]


@pytest.mark.parametrize("option", ["--input", "--plan"])
def test_a_golden_never_replaces_the_inputs(option, cli, tmp_path):
    path = crafted(tmp_path / "m.pt", "return x", [("x", "Tensor")])
    store.golden_path(path).write_text('[{"inputs": [1]}]' if option == "--plan" else "[1]")
    run = cli("record", path, option, store.golden_path(path), "--force")
    assert run.code == 2 and "never changed" in run.err


@pytest.mark.parametrize("private", ["m.pt", "x.npy", "inputs.json"])
def test_what_is_made_from_a_private_file_is_private(private, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    crafted(tmp_path / "m.pt", "return torch.cat(xs)", [("xs", "List[Tensor]")])
    np.save("x.npy", np.ones(2000, "float32"))
    (tmp_path / "inputs.json").write_text('["x.npy"]')
    given = set(tmp_path.iterdir())
    os.chmod(private, 0o600)
    assert cli("record", "m.pt", "-i", "inputs.json").code == 0
    assert cli("upgrade", "m.pt", "-o", "new.pt").code == 0
    made = set(tmp_path.iterdir()) - given
    assert len(made) == 7 and {path.stat().st_mode & 0o077 for path in made} == {0}


def test_other_files_get_the_usual_mode_and_a_private_one_stays_so(tmp_path):
    (tmp_path / "usual").touch()
    files.write_file(tmp_path / "new", "text", files.mode_for([tmp_path / "usual"]))
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode
    (tmp_path / "new").chmod(0o600)
    files.write_file(tmp_path / "new", "other text")
    assert (tmp_path / "new").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("data", [b"a\nb\n", b"\xef\xbb\xbfa\r\nb\r\n", b"a\rb\r"])
def test_text_is_the_same_however_it_was_saved(data, tmp_path):
    (tmp_path / "typed").write_bytes(data)
    assert files.read_text(tmp_path / "typed") == "a\nb\n"


def test_text_in_another_encoding_is_named(tmp_path):
    (tmp_path / "typed").write_text("a", encoding="utf-16")
    with pytest.raises(BcSuiteError, match="typed:1: not UTF-8"):
        files.read_text(tmp_path / "typed")


def test_rtol_alone_is_stored_alone(cli, tmp_path):
    path = crafted(tmp_path / "m.pt", "return x", [("x", "Tensor")])
    assert cli("record", path, "-i", "float64[2]", "--rtol", "1e-12").code == 0
    assert (store.load(path).tolerance.rtol, store.load(path).tolerance.atol) == (1e-12, None)
