"""Nothing of the user's is lost or leaked, and a run that could not check withdraws nothing."""

import json
import os
import shutil

import numpy as np
import pytest

from tests.helpers import as_users_file, contents, crafted, ids, plant, saved

X = [("x", "Tensor")]
NEG, ABS = "return torch.neg(x)", "return torch.abs(x)"


def test_the_users_file_outlives_a_blocked_model_of_its_name(migrated, models, out):
    (models / "bad.pt").write_text("no archive")
    migrated()
    (out / "bad.pt").write_text("mine")
    assert migrated()["bad.pt"].outcome == "blocked" and (out / "bad.pt").read_text() == "mine"
    assert ids(migrated.report.findings, "warning") == {"file-in-the-way"}


@pytest.mark.parametrize("in_the_way", ["a.pt", "a.golden.json", "a.ir"])
def test_a_manifest_of_the_users_gives_no_right_to_their_files(in_the_way, migrated, models, out):
    for name in ("a.pt", "skipped.pt"):
        crafted(models / name, NEG, X)
    out.mkdir()
    (out / "migrate.toml").write_text('format = 1\n[models."a.pt"]\nrtol = 0.1\n[models."skipped.pt"]\nskip = true\n')
    for name in (in_the_way, "skipped.pt", "migrate.html"):
        (out / name).write_text("mine")
    before = contents(out)
    for _ in range(2):
        row = migrated()["a.pt"]
        assert row.outcome == "unverified" and f"{in_the_way} exists, and no migration wrote it" in row.cause
    assert {name: data for name, data in contents(out).items() if not str(name).startswith(".")} == before
    named = " ".join(finding.message for finding in migrated.report.findings)
    assert "skipped.pt is not verified" in named and "migrate.html exists" in named and migrated.report.page is None


def test_an_output_that_the_user_has_edited_is_theirs(migrated, models, out):
    crafted(models / "m.pt", NEG, X)
    migrated()
    (out / "m.pt").write_text("patched by hand")
    assert migrated()["m.pt"].outcome == "unverified"
    (models / "m.pt").write_text("no archive")
    assert migrated()["m.pt"].outcome == "blocked" and (out / "m.pt").read_text() == "patched by hand"


def test_another_folders_model_of_the_same_name_is_not_replaced(migrated, out, tmp_path):
    for folder, body in (("vision", NEG), ("audio", ABS)):
        (tmp_path / folder).mkdir()
        crafted(tmp_path / folder / "m.pt", body, X)
    migrated(source=tmp_path / "vision")
    before = {name: (out / name).read_bytes() for name in ("m.pt", "m.golden.json", "migrate.toml")}
    row = migrated(source=tmp_path / "audio")["m.pt"]
    assert row.outcome == "unverified" and "vision/m.pt" in row.cause
    (tmp_path / "audio/m.pt").write_text("no archive")
    migrated(source=tmp_path / "audio")
    assert {name: (out / name).read_bytes() for name in before} == before


def test_a_source_that_has_moved_or_changed_is_still_the_source(migrated, models, out, tmp_path):
    crafted(models / "m.pt", NEG, X)
    migrated()
    moved = models.rename(tmp_path / "moved")
    assert migrated(source=moved)["m.pt"].outcome == "safe"
    shutil.rmtree(out / ".bc-suite")
    crafted(moved / "m.pt", ABS, X)
    assert migrated(source=moved)["m.pt"].outcome == "safe"
    assert (out / "m.pt").read_bytes() == (moved / "m.pt").read_bytes()


def test_a_run_that_could_not_check_withdraws_nothing(migrated, models, out, tmp_path):
    as_users_file("1.6.0/eye.pt", models, golden=True, name="hangs.pt")
    assert migrated(production=None)["hangs.pt"].outcome == "safe"
    verified = {name: (out / name).read_bytes() for name in ("hangs.pt", "hangs.golden.json")}
    slow = plant(tmp_path, "eye", "time.sleep(60)")
    for options in ({"production": "1.13"}, {"production": None, "imports": (slow,), "timeout": 1}):
        assert migrated(**options)["hangs.pt"].output is None
        assert {name: (out / name).read_bytes() for name in verified} == verified
        assert ids(migrated.report.findings, "warning") == {"output-left-over"}


@pytest.mark.parametrize("link", ["sub", "sub/m.pt", "sub/m.golden.json", ".bc-suite", ".bc-suite-written.jsonl"])
def test_nothing_is_written_through_a_link(link, cli, models, out, torch):
    (models / "sub").mkdir()
    crafted(models / "sub/m.pt", NEG, X)
    (out / link).parent.mkdir(parents=True)
    (out / link).symlink_to(models / link if link.startswith("sub") else models / "sub")
    before = contents(models)
    run = cli("migrate", models, "-o", out, "--from", torch.build.release)
    assert run.code == 2 and "is a link" in " ".join((run.out + run.err).split())
    assert contents(models) == before and (out / link).is_symlink()


@pytest.mark.parametrize("private", ["models/m.pt", "out/x.npy"])
def test_what_is_made_from_a_private_file_is_private(private, migrated, models, out, edit, tmp_path):
    crafted(models / "m.pt", NEG, X)
    migrated()
    np.save(out / "x.npy", np.ones(2000, "float32"))
    edit("m.pt", 'inputs = ["x.npy"]')
    os.chmod(tmp_path / private, 0o600)
    assert migrated()["m.pt"].outcome == "safe"
    made = [out / name for name in contents(out) if name.name not in ("x.npy", "migrate.toml")]
    assert len(made) > 8 and [path for path in made if path.stat().st_mode & 0o077] == []


def test_the_page_has_no_path_and_none_of_the_users_inputs(migrated, worker, tmp_path):
    models, out = tmp_path / "my models", tmp_path / "my output"
    models.mkdir()
    out.mkdir()
    echo = "class Model(Module):\n    def forward(self, text: str):\n        {}"
    bodies = {"echo": "return text", "raises": "raise ValueError(text)", "misfit": "return 1"}
    manifest = "format = 1\n"
    for name, body in bodies.items():
        saved(worker, models / f"{name}.pt", echo.format(body))
        manifest += f'[models."{name}.pt"]\ninputs = {json.dumps(["Jane has flu"] * (1 + (name == "misfit")))}\n'
    (models / "notes.txt").touch()
    (models / "empty.pt").touch()
    (out / "migrate.toml").write_text(manifest + '[models."gone.pt"]\neval = true\n')
    rows = migrated(source=models, output=out)
    assert "Jane" in rows["echo.pt"].calls[0] and "Jane" in rows["raises.pt"].cause
    page = (out / "migrate.html").read_text()
    assert "forward(str) -&gt; str" in page and "gone.pt" in page
    assert [word for word in ("Jane", tmp_path.name, "my models", "my output", "/tmp") if word in page] == []
