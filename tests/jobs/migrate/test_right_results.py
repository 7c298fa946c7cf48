"""A verdict rests on the release that the user means, on all of their calls, and on the files as they are now."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from bc_suite.archive.read import Archive
from bc_suite.golden import store
from tests.helpers import as_users_file, crafted, ids, plant

X = [("x", "Tensor")]


@pytest.mark.parametrize("case", ["break-floor-divide", "break-floor-divide-traced"])
def test_it_asks_where_the_possible_writers_disagree(case, migrated, models, out):
    path = as_users_file(f"1.13.1/{case}.pt", models, name="m.pt")
    row = migrated(production=None)["m.pt"]
    assert row.outcome == "unverified" and "writer-unknown" in ids(row.findings) and not (out / "m.pt").exists()
    assert "floor-divide" in row.cause and f"--from {row.writer.split()[0]} " in row.next_step
    assert "--from 1.13" in row.next_step
    assert migrated()["m.pt"].outcome == "safe" and (out / "m.pt").read_bytes() == path.read_bytes()


def test_a_golden_and_a_from_that_disagree_are_not_settled_silently(migrated, models, torch):
    as_users_file("1.6.0/break-floor-divide.pt", models, golden=True, name="differs.pt")
    as_users_file("1.6.0/net-conv.pt", models, golden=True, name="agrees.pt")
    as_users_file("1.6.0/break-stft-return-complex.pt", models, golden=True, name="raises.pt")
    rows = migrated()
    assert (rows["raises.pt"].outcome, rows["raises.pt"].trusted) == ("repaired", "1.6.0")
    assert f"recorded under torch 1.6.0, not the {torch.build.release} of --from" in rows["raises.pt"].caveats
    assert rows["differs.pt"].outcome == "unverified" and 'release = "1.6.0"' in rows["differs.pt"].next_step
    agrees = rows["agrees.pt"]
    assert (agrees.outcome, agrees.trusted, agrees.inputs) == ("safe", torch.build.release, "golden")
    assert f"recorded under torch {torch.build.release}, not the 1.6.0 of its golden" in agrees.caveats


@pytest.mark.parametrize("line", ["eval = true", "grad = true", 'examples = [{ inputs = ["float32[2]"] }]'])
def test_the_calls_of_the_users_golden_are_never_dropped(line, cli, migrated, models, out, edit, tmp_path):
    path = crafted(models / "m.pt", "return torch.neg(x)", X)
    assert cli("record", path, "-i", "float32[3]=4242").code == 0
    rare = {"imports": (plant(tmp_path, "neg", "return real() + (args[0] == 4242)"),)}
    assert migrated(**rare)["m.pt"].outcome == "blocked"
    edit("m.pt", line)
    assert migrated(**rare)["m.pt"].output is None
    assert migrated()["m.pt"].outcome == "safe"
    assert store.load(out / "m.pt").calls[0].inputs[0].values == [4242] * 3


def test_a_golden_of_another_file_is_not_passed_over(migrated, models, edit):
    as_users_file("1.6.0/eye.pt", models, golden=True, name="m.pt")
    crafted(models / "m.pt", "return torch.neg(x)", X)
    migrated()
    edit("m.pt", "eval = true")
    row = migrated()["m.pt"]
    assert row.outcome == "unverified" and "SHA-256" in row.cause


def test_an_array_that_a_json_input_names_is_watched(migrated, models, out, edit):
    crafted(models / "m.pt", "return torch.cat(xs)", [("xs", "List[Tensor]")])
    migrated()
    (out / "inputs.json").write_text(json.dumps(["x.npy"]))
    edit("m.pt", 'inputs = ["inputs.json"]')
    for value in (1, 2):
        np.save(out / "x.npy", np.array([value], "float32"))
        migrated()
        assert store.load(out / "m.pt").calls[0].first.output.values == [value]


def test_a_longer_timeout_is_tried_after_a_hang(migrated, models, steps, tmp_path):
    crafted(models / "m.pt", "return torch.neg(x)", X)
    flag = tmp_path / "slow"
    slow = (plant(tmp_path, "neg", f"time.sleep(60 * os.path.exists({str(flag)!r})); return real()"),)
    flag.touch()
    row = migrated(imports=slow, timeout=1)["m.pt"]
    assert row.outcome == "unverified" and "hung" in row.cause
    flag.unlink()
    assert migrated(imports=slow, timeout=60)["m.pt"].outcome == "safe"
    assert not any("done and unchanged" in step for step in steps)


def test_a_new_version_of_bc_suite_starts_afresh(migrated, models, steps, monkeypatch):
    crafted(models / "m.pt", "return torch.neg(x)", X)
    migrated()
    monkeypatch.setattr("bc_suite.jobs.migrate.state.metadata", SimpleNamespace(version=lambda name: "99"))
    migrated()
    assert any(step.startswith("Recording m.pt") for step in steps)


def test_a_source_is_opened_twice_at_most_and_its_output_once(migrated, models, out, monkeypatch):
    as_users_file("1.6.0/break-floor-divide.pt", models, golden=True, name="repaired.pt")
    crafted(models / "guessed.pt", "return torch.neg(x)", X)
    out.mkdir()
    (out / "migrate.toml").write_text('format = 1\n[models."repaired.pt"]\nrelease = "1.6"\n')
    opened, real_open = [], Archive.open
    monkeypatch.setattr(Archive, "open", lambda path: opened.append(path) or real_open(path))
    assert [row.outcome for row in migrated().values()] == ["safe", "repaired"]
    assert sorted(opened.count(path) for path in set(opened)) == [1, 2, 2]
