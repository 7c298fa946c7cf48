"""The manifest's `requests`, and a model whose own golden has some."""

import json
import shutil
import stat

import pytest

import bc_suite
from bc_suite.readers.requests import Job
from tests.helpers import check, crafted, plant
from tests.jobs.record.test_requests import WRONG_AT_7, X, write_requests


@pytest.fixture
def model(models):
    return crafted(models / "m.pt", "return torch.neg(x)", X)


def manifest(out, *lines):
    out.mkdir(exist_ok=True)
    (out / "migrate.toml").write_text("\n".join(["format = 1", '[models."m.pt"]', *lines, ""]))


def folder_in(out):
    return json.loads((out / "m.golden.json").read_text())["examples"][0]["requests"]


def test_requests_are_recorded_once_and_again_when_they_change(model, out, migrated, steps, torch, tmp_path):
    requests = write_requests(tmp_path / "traffic")
    manifest(out, 'requests = "../traffic"')
    row = migrated()["m.pt"]
    assert (row.outcome, row.reached.percent, folder_in(out)) == ("safe", 100, "../traffic")
    assert row.calls == ["12 requests: forward(tensor(float32[1,6])) -> tensor(float32[1,6])"]
    assert check(torch, out)[0].exit_code == 0

    (out / "m.pt").unlink()
    assert migrated()["m.pt"] == row and not any(step.startswith("Recording") for step in steps)

    (requests / "12.npy").rename(requests / "13.npy")
    assert check(torch, out)[0].exit_code == 2
    assert migrated()["m.pt"].outcome == "safe" and check(torch, out)[0].exit_code == 0

    (requests / "13.npy").write_text("")
    row = migrated()["m.pt"]
    assert row.outcome == "unverified" and "migrate.toml:3: " in row.cause and "13.npy is damaged" in row.cause


def test_private_requests_are_in_no_open_file_and_not_on_the_page(model, out, migrated, tmp_path):
    requests = write_requests(tmp_path / "traffic")
    (requests / "7.npy").rename(requests / "jane-doe.npy")
    bc_suite.record(model, requests=requests)
    requests.chmod(0o700)
    row = migrated(imports=(plant(tmp_path, "neg", WRONG_AT_7),))["m.pt"]
    assert (row.outcome, row.figures.differing) == ("blocked", ["jane-doe.npy"])
    page = (out / "migrate.html").read_text()
    assert "1 of 12 requests differs" in page and "(request 12 of 12)" in page and "jane" not in page
    assert {stat.S_IMODE(path.stat().st_mode) for path in out.rglob("*") if path.is_file()} == {0o600}


def test_requests_in_the_input_go_with_the_output(model, models, out, migrated, worker, torch, tmp_path):
    requests = write_requests(models / "traffic")
    script = tmp_path / "save.py"
    script.write_text("import torch\ndef save(path):\n    torch.save(torch.ones(1, 6), path)\n")
    worker.ask(Job(str(script), "save", {"path": str(requests / "13.pt")}))
    bc_suite.record(model, requests=requests)
    assert list(check(torch, models)[1]) == [str(model)]

    manifest(out, 'examples = [{ inputs = ["float32[2]"] }]')
    rows = migrated()
    assert list(rows) == ["m.pt"] and rows["m.pt"].calls[0].startswith("13 requests") and folder_in(out) == "traffic"
    shutil.rmtree(models)
    assert check(torch, shutil.move(out, tmp_path / "served"))[0].exit_code == 0
