"""The output folder can stand in for the input, and `check` knows what it should hold."""

import os
import shlex
import shutil

import pytest
import torch as real_torch

from tests.helpers import as_users_file, check, contents, crafted, ids

X = [("x", "Tensor")]
NEG = "return torch.neg(x)"


def write(path, text="text"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture(autouse=True)
def a_model(models):
    as_users_file("1.6.0/eye.pt", models, golden=True, name="m.pt")


@pytest.fixture
def run(migrated):
    def report(**options):
        migrated(production=None, **options)
        return migrated.report

    return report


def test_everything_but_bookkeeping_is_carried_over(run, models, out, tmp_path):
    carried = ["labels.txt", ".gitattributes", "sub/.cache/vocab.json", os.fsdecode(b"caf\xe9.txt")]
    for name in [*carried, ".git/HEAD", "migrate.toml", "gone.golden.json"]:
        write(models / name, name.encode(errors="replace").decode())
    (models / "empty").mkdir()
    (models / "shared.txt").symlink_to(write(tmp_path / "elsewhere.txt", "linked"))
    (models / "alias").symlink_to("sub")
    (models / "sub/up").symlink_to("..")
    (models / ".#editor").symlink_to("nowhere")
    os.mkfifo(models / "pipe")
    report = run()
    assert report.replaces_input and sorted(report.copied) == sorted(
        [*carried, "shared.txt", "alias/.cache/vocab.json"]
    )
    assert all((out / name).read_bytes() == (models / name).read_bytes() for name in report.copied)
    assert (out / "empty").is_dir() and not (out / ".git").exists()
    assert not [path for path in out.rglob("*") if path.is_symlink()]
    (left,) = (finding.message for finding in report.findings if finding.id == "files-ignored")
    assert "left behind 7 files" in left


def test_a_copy_follows_its_source_and_is_not_rewritten_for_nothing(run, models, out):
    changing, steady, going = (write(models / name) for name in ("a.txt", "b.txt", "deep/er/c.txt"))
    run()
    inode = (out / steady.name).stat().st_ino
    changing.write_text("new")
    shutil.rmtree(going.parent.parent)
    write(models / "deep", "now a file")
    assert run().replaces_input
    assert [(out / name).read_text() for name in ("a.txt", "deep")] == ["new", "now a file"]
    assert (out / steady.name).stat().st_ino == inode


def test_a_copy_that_the_user_edited_is_theirs(run, models, out):
    labels = write(models / "labels.txt")
    run()
    (out / "labels.txt").write_text("mine")
    report = run()
    assert report.exit_code == 2 and report.lacks == ["labels.txt"] and ids(report.findings) == {"file-not-copied"}
    with (out / "migrate.toml").open("a") as manifest:
        manifest.write('[models."labels.txt"]\nskip = true\n')
    assert run().exit_code == 0
    labels.unlink()
    run()
    assert (out / "labels.txt").read_text() == "mine"


def test_another_input_withdraws_none_of_the_firsts_files(run, models, out, tmp_path):
    write(models / "labels.txt")
    run()
    other = tmp_path / "other"
    other.mkdir()
    as_users_file("1.6.0/ones.pt", other, golden=True)
    for source in (other, models / "m.pt"):
        assert not run(source=source).replaces_input and (out / "labels.txt").exists()


def test_permissions_are_kept(run, models, out):
    write(models / "start.sh").chmod(0o755)
    secret = write(models / "keys/token")
    secret.parent.chmod(0o700)
    run()
    secret.chmod(0o600)
    run()
    assert os.access(out / "start.sh", os.X_OK)
    assert [(out / name).stat().st_mode & 0o777 for name in ("keys", "keys/token")] == [0o700, 0o600]


def test_a_link_that_leads_nowhere_here_is_missed(run, models):
    (models / "labels.txt").symlink_to("unmounted/labels.txt")
    report = run()
    assert report.lacks == ["labels.txt"] and report.exit_code == 2


def test_nothing_is_copied_through_a_link(run, models, out, tmp_path):
    write(models / "sub/labels.txt")
    out.mkdir()
    (tmp_path / "theirs").mkdir()
    (out / "sub").symlink_to(tmp_path / "theirs")
    assert run().lacks == ["sub", "sub/labels.txt"] and contents(tmp_path / "theirs") == {}


def test_a_file_with_the_name_of_a_snapshot_is_not_lost_in_silence(migrated, models):
    crafted(models / "net.pt", NEG, X)
    write(models / "net.ir", "the user's own")
    migrated()
    assert migrated.report.lacks == ["net.ir"] and migrated.report.exit_code == 2


def test_half_a_line_in_the_ledger_costs_only_that_line(run, models, out):
    labels = write(models / "labels.txt")
    run()
    with (out / ".bc-suite-written.jsonl").open("a") as ledger:
        ledger.write('{"name": "lab')
    labels.write_text("new")
    assert run().replaces_input and (out / "labels.txt").read_text() == "new"


def test_a_checkpoint_can_be_copied_unjudged(run, models, out, edit, torch):
    real_torch.save({"weight": real_torch.ones(2)}, models / "weights.pt")
    assert run().lacks == ["weights.pt"]
    assert check(torch, out)[0].exit_code == 2
    edit("weights.pt", "copy = true")
    assert run().replaces_input and (out / "weights.pt").exists()
    assert check(torch, out)[0].exit_code == 0


@pytest.mark.parametrize("removed", [["sub/n.pt"], ["sub/n.pt", "sub/n.golden.json", "sub/n.ir"]])
def test_check_misses_a_model_that_the_manifest_lists(removed, run, models, out, edit, torch):
    (models / "sub").mkdir()
    as_users_file("1.6.0/ones.pt", models / "sub", golden=True, name="n.pt")
    run()
    for name in removed:
        (out / name).unlink()
    for folder in (out, out / "sub", out.parent):
        report, results = check(torch, folder)
        assert report.exit_code == 2 and ids(results[str(out / "sub/n.pt")].findings) == {"model-missing"}
    edit("sub/n.pt", "skip = true")
    run()
    assert check(torch, out)[0].exit_code == 0


def test_check_says_when_the_manifest_cannot_be_read(run, out, cli):
    run()
    write(out / "migrate.toml", "format = 1\n[models")
    done = cli("check", out)
    assert done.code == 2 and "migrate.toml is no sound manifest" in done.err


def test_the_last_line_is_a_command_that_passes(cli, models, tmp_path, torch):
    out = tmp_path / "my output"
    write(out / "ops.py", "")
    write(out / "migrate.toml", 'format = 1\n[models."m.pt"]\nimports = ["ops.py"]\n')
    label, _, command = cli("migrate", models, "-o", out, "--no-install").out.splitlines()[-1].partition(": ")
    words = shlex.split(command)
    expected = ["bc-suite", "check", str(out), "--torch", torch.build.release, "--import", str(out / "ops.py")]
    assert (label, words) == ("Keep in CI", expected) and cli(*words[1:]).code == 0
