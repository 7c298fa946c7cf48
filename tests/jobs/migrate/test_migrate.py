"""Outcomes, reruns and reports under the running torch. Old releases are in releases/test_migrate.py."""

import os
import pkgutil
import re
import shutil
import tomllib

import numpy as np
import pytest

import bc_suite
from bc_suite.golden import store
from tests.helpers import as_users_file, check, crafted, edited, plant, saved

X = [("x", "Tensor")]
LINEAR = """
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.a = torch.nn.Linear(3, 2)
    def forward(self, x):
        return {}
"""


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "/.bc-suite" not in str(path))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def outcomes(rows):
    return {name: row.outcome for name, row in rows.items()}


@pytest.fixture
def mixed(models, out):
    out.mkdir()
    (out / "migrate.toml").write_text('format = 1\n[models."audio/buckets.pt"]\nrelease = "1.6"\n')
    (models / "audio").mkdir()
    as_users_file("1.6.0/break-floor-divide.pt", models / "audio", golden=True, name="buckets.pt")
    crafted(models / "neg.pt", "return torch.neg(x)", X)
    (models / "lfs.pt").write_text("version https://git-lfs.github.com/spec/v1\n")
    return {"lfs.pt": "blocked", "neg.pt": "safe", "audio/buckets.pt": "repaired"}


def test_each_file_gets_its_outcome_and_only_verified_ones_are_written(mixed, migrated, models, out, torch):
    before = files(models)
    rows = migrated()
    assert outcomes(rows) == mixed and migrated.report.exit_code == 1
    assert files(models) == before
    assert "LFS" in rows["lfs.pt"].cause
    assert rows["audio/buckets.pt"].trusted == "1.6.0" and "floor-divide" in rows["audio/buckets.pt"].cause
    assert rows["neg.pt"].caveats == [f"compared only with torch {torch.build.release} itself"]
    assert [name for name in sorted(files(out)) if name.endswith(".pt")] == ["audio/buckets.pt", "neg.pt"]
    assert files(out)["neg.pt"] == before["neg.pt"]
    report, _ = check(torch, out)
    passes = [("pass", ["graph", "outputs"])] * 2
    assert [(each.verdict, each.compared[:2]) for each in report.results] == [*passes, ("unchecked", [])]


def test_the_target_is_not_trusted_in_place_of_a_missing_writer(migrated, models, out):
    as_users_file("1.6.0/net-conv.pt", models, name="old.pt")
    row = migrated(production=None)["old.pt"]
    assert row.outcome == "unverified" and "envs add 1.6" in row.next_step and not (out / "old.pt").exists()


def test_a_rerun_does_only_what_changed(mixed, migrated, models, out, steps):
    def worked_on():
        return [step.split()[:2] for step in steps if step.startswith(("Recording", "Checking"))]

    first, written = migrated(), files(out)
    assert migrated() == first and worked_on() == [] and files(out) == written
    (out / "audio/buckets.pt").unlink()
    assert migrated() == first and worked_on() == [["Checking", "audio/buckets.pt"]] and files(out) == written
    crafted(models / "neg.pt", "return torch.abs(x)", X)
    migrated()
    assert worked_on() == [["Recording", "neg.pt"], ["Checking", "neg.pt"]]
    assert files(out)["neg.pt"] == (models / "neg.pt").read_bytes()

    (models / "neg.pt").write_bytes(b"")
    (models / "audio/buckets.pt").unlink()
    assert migrated()["neg.pt"].outcome == "blocked" and not list(out.glob("neg*"))
    assert [each.message.split()[-1] for each in migrated.report.findings if each.id == "output-left-over"] == [
        "audio/buckets.pt"
    ]


@pytest.mark.slow
def test_a_run_that_was_killed_resumes_to_the_same_result(mixed, migrated, out, tmp_path, monkeypatch):
    """A kill leaves the folder as it is at that moment, so it is copied before each file is put in place."""
    moments = []

    def noting(move):
        def noted(source, target):
            moments.append(shutil.copytree(out, tmp_path / f"moment{len(moments)}", symlinks=True))
            move(source, target)

        return noted

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", noting(os.replace))
        patch.setattr(os, "rename", noting(os.rename))
        whole, written = migrated(), files(out)
    assert len(moments) > 10
    for moment in moments[::-2]:
        assert all(store.golden_path(moment / name).exists() for name in files(moment) if name.endswith(".pt"))
        shutil.rmtree(out)
        moment.rename(out)
        assert migrated() == whole and files(out) == written, moment.name


def test_inputs_that_cannot_be_guessed_come_from_the_manifest(migrated, models, out, edit, worker, monkeypatch):
    monkeypatch.setattr("bc_suite.guess.examples.MOST_TRIALS", 5)
    saved(worker, models / "key.pt", LINEAR.format("self.a(x)[int(x.sum()) - 9000]"))
    row = migrated()["key.pt"]
    assert (row.outcome, migrated.report.exit_code) == ("unverified", 2)
    assert '[models."key.pt"]' in row.next_step and 'inputs = ["float32[' in row.next_step

    line = edit("key.pt", "# From the night run.", 'inputs = ["real.npy"]') + 1
    assert f"migrate.toml:{line}: cannot read" in migrated()["key.pt"].cause
    typed = (out / "migrate.toml").read_text()
    for values in ([3000, 3000, 3000], [9000, 0, 0]):
        np.save(out / "real.npy", np.array([values], "float32"))
        row = migrated()["key.pt"]
        assert (row.outcome, row.inputs) == ("safe", "manifest")
        assert store.load(out / "key.pt").calls[0].inputs[0].values == values
    assert (out / "migrate.toml").read_text() == typed


@pytest.mark.parametrize(
    "example",
    ['{ inputs = ["float32[3]", 1] }', '{ inputs = ["1x3"] }', '{ method = "predict" }', "{ inputs = ['bool[7]'] }"],
)
def test_a_wrong_example_is_named_with_its_line(example, migrated, models, out):
    crafted(models / "neg.pt", "return torch.neg(x)", X)
    out.mkdir()
    lines = ["format = 1", '[models."neg.pt"]', "examples = [", '  { inputs = ["float32[3]"] },', f"  {example},", "]"]
    (out / "migrate.toml").write_text("\n".join(lines))
    row = migrated()["neg.pt"]
    assert row.outcome == "unverified" and row.cause.startswith(f"{out}/migrate.toml:5: ")


def test_guessed_inputs_stay_guessed_when_another_key_is_edited(migrated, models, edit):
    crafted(models / "neg.pt", "return torch.neg(x)", X)
    migrated()
    edit("neg.pt", "rtol = 0.01")
    row = migrated()["neg.pt"]
    assert (row.inputs, row.conditions) == ("guessed", ["rtol 0.01"])
    edit("neg.pt", "skip = true")
    assert migrated() == {} and [each.id for each in migrated.report.findings] == ["model-skipped"]


def test_outputs_that_show_little_are_not_passed_off(migrated, models, out, worker, torch, tmp_path):
    bodies = {"dead": "self.a(x) * 0", "constant": "self.a(x * 0)", "tiny": "self.a(x).sin() * 1e-9"}
    for name, body in bodies.items():
        saved(worker, models / f"{name}.pt", LINEAR.format(body))
    rows = migrated()
    assert outcomes(rows) == {"constant.pt": "safe", "dead.pt": "unverified", "tiny.pt": "safe"}
    assert "zero" in rows["dead.pt"].cause and "every input gave the same output" in rows["constant.pt"].caveats
    assert rows["tiny.pt"].conditions == [] and len(rows["tiny.pt"].caveats) == 1
    report, _ = check(torch, out / "tiny.pt", imports=[plant(tmp_path, "sin", "return real() * 1.01")])
    assert report.exit_code == 1


def test_a_model_saved_in_training_mode_is_recorded_after_eval(migrated, models, out, worker):
    code = LINEAR.format("torch.dropout(self.a(x), 0.5, self.training)")
    path = saved(worker, models / "drop.pt", code)
    path.write_bytes(in_training(path))
    assert migrated()["drop.pt"].conditions == ["eval()"]
    assert tomllib.loads((out / "migrate.toml").read_text())["models"]["drop.pt"]["eval"] is True


def in_training(path):
    return edited(path, "data.pkl", lambda data: re.sub(rb"(training(q.)?)\x89", b"\\1\x88", data, flags=re.DOTALL))


def test_a_device_and_a_custom_operator_are_given_in_the_manifest(migrated, models, out, edit):
    crafted(models / "gpu.pt", 'return torch.neg(torch.to(x, torch.device("cuda:0")))', X)
    crafted(models / "custom.pt", "return ops.shop.twice(x)", X)
    rows = migrated()
    assert outcomes(rows) == {"custom.pt": "unverified", "gpu.pt": "unverified"}
    assert "to_cpu = true" in rows["gpu.pt"].next_step and "imports = " in rows["custom.pt"].next_step
    (out / "ops.py").write_text(
        "import torch\nlibrary = torch.library.Library('shop', 'DEF')\nlibrary.define('twice(Tensor x) -> Tensor')\n"
        "library.impl('twice', lambda x: x * 2, 'CompositeImplicitAutograd')\n"
    )
    edit("gpu.pt", "to_cpu = true")
    edit("custom.pt", 'imports = ["ops.py"]')
    assert outcomes(migrated()) == {"custom.pt": "safe", "gpu.pt": "repaired"}


def test_a_change_that_the_calls_miss_is_repaired_all_the_same(migrated, models, torch):
    path = as_users_file("1.6.0/break-floor-divide.pt", models, golden=True, name="m.pt")
    golden = store.load(path)
    golden.calls[0].inputs[0].values = [6, -6, 8]  # The same quotients, with no remainder to round.
    store.save(path, golden)
    assert check(torch, path)[0].exit_code == 0
    row = migrated(production=None)["m.pt"]
    assert (row.outcome, row.cause) == ("repaired", "floor-divide")


def test_a_difference_that_no_repair_mends_is_blocked(migrated, models, out, tmp_path):
    as_users_file("1.6.0/net-conv.pt", models, golden=True, name="net.pt")
    assert migrated(production=None)["net.pt"].outcome == "safe"
    row = migrated(production=None, imports=(plant(tmp_path, "relu", "return real() + 1"),))["net.pt"]
    assert row.outcome == "blocked" and row.cause.startswith("output-values") and not list(out.glob("net*"))


@pytest.mark.parametrize("part", ["changes.met", "guess.guess", "compare.evidence.is_constant"])
def test_a_fault_on_one_file_does_not_stop_the_next(part, migrated, models, monkeypatch):
    real, faults = pkgutil.resolve_name(f"bc_suite.{part}"), [KeyError("odd")]

    def failing_once(*arguments):
        if faults:
            raise faults.pop()
        return real(*arguments)

    monkeypatch.setattr(f"bc_suite.{part}", failing_once)
    for name in ("a.pt", "b.pt"):
        crafted(models / name, "return 1", returns="int")
    rows = migrated()
    assert outcomes(rows) == {"a.pt": "unverified", "b.pt": "safe"} and "KeyError" in rows["a.pt"].cause
    assert not (models.parent / "out/a.pt").exists() and outcomes(migrated())["a.pt"] == "safe"


def test_the_folders_must_be_apart(models, cli):
    crafted(models / "neg.pt", "return torch.neg(x)", X)
    for output in (models, models / "new", models.parent):
        run = cli("migrate", models, "-o", output)
        assert run.code == 2 and "inside the other" in run.err
    assert list(files(models)) == ["neg.pt"]


def test_the_table_the_json_the_page_and_the_api_agree(mixed, migrated, models, out, cli, torch):
    crafted(models / "<b>\x1b[31m.pt", "return torch.neg(x)", X)
    migrated()
    run = cli("migrate", models, "-o", out, "--from", torch.build.release)
    assert run.code == 1 and "4 models: 2 safe, 1 repaired, 1 blocked" in run.out
    assert "vouch only for themselves" in run.out and "\x1b" not in run.out + run.err
    page = (out / "migrate.html").read_text()
    assert "&lt;b&gt;\\x1b[31m.pt" in page and 'class="added"' in page and "<script" not in page
    as_json = cli("migrate", models, "-o", out, "--from", torch.build.release, "--format", "json").results
    report = bc_suite.migrate(models, out, from_release=torch.build.release)
    assert {name: row["outcome"] for name, row in as_json.items()} == {
        row.archive: row.outcome for row in report.results
    }
    assert as_json[str(models / "neg.pt")]["output"] == str(out / "neg.pt")


def test_moving_a_model_that_is_on_the_cpu_changes_nothing(migrated, models, edit):
    crafted(models / "neg.pt", "return torch.neg(x)", X)
    migrated()
    edit("neg.pt", "to_cpu = true")
    assert migrated()["neg.pt"].outcome == "safe"


@pytest.mark.parametrize("typed", ['"cut.json"', '"a\\u0000.npy"', "2026-01-01", '"out"', '"{ [ "'])
def test_a_wrong_input_stops_only_its_own_model(typed, migrated, models, out):
    for name in ("a.pt", "b.pt"):
        crafted(models / name, "return torch.neg(x)", X)
    out.mkdir()
    (out / "cut.json").write_text("[1,")
    (out / "migrate.toml").write_text(f'format = 1\n[models."a.pt"]\ninputs = [{typed}]\n')
    rows = migrated()
    assert outcomes(rows) == {"a.pt": "unverified", "b.pt": "safe"}
    assert rows["a.pt"].cause.startswith(f"{out}/migrate.toml:3: ")
