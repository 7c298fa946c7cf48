"""A user's file that fails gets its cause unasked, if the golden's release is at hand."""

import json

import numpy as np
import pytest

from bc_suite.golden import store
from bc_suite.jobs.migrate import MigrateOptions, migrate
from bc_suite.report import migration_page
from tests.helpers import ids, plant, reader_of
from tests.jobs.check.builds import interpreter
from tests.locate.recording import program

INPUT = np.linspace(0.1234, 2, 50, dtype="float32")


@pytest.fixture(autouse=True)
def no_other_release(monkeypatch, tmp_path):
    monkeypatch.setenv("BC_SUITE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def model(torch, tmp_path):
    (tmp_path / "models").mkdir()
    return program(torch, tmp_path / "models", "return torch.neg(torch.tanh(x))", INPUT)


@pytest.fixture
def fault(tmp_path):
    return plant(tmp_path, "tanh", "return real() * 1.001")


def from_a_release_that_is_not_installed(model):
    golden = json.loads(store.golden_path(model).read_text())
    store.golden_path(model).write_text(json.dumps(golden | {"torch": "2.5.1+cpu"}))


def findings(run):
    (result,) = run.json["results"]
    return {finding["id"]: finding for finding in result["findings"]}


def test_the_call_is_named_and_no_tolerance_is_suggested(cli, model, fault):
    run = cli("check", model, "--import", fault, "--rtol", "1e-5", "--format", "json")
    assert run.code == 1 and findings(run)["call-changed"]["operator"] == "aten::tanh"
    assert "--rtol" not in str(run.results)


def test_a_declared_break_stays_one(cli, model, fault, tmp_path):
    (tmp_path / "breaks.toml").write_text(
        'format = 1\n[[break]]\ncases = ["model"]\nfinding = "output-values"\nreason = "Accepted."\n'
    )
    run = cli("check", model, "--import", fault, "--known-breaks", tmp_path / "breaks.toml", "--format", "json")
    assert run.code == 0 and "call-changed" not in findings(run)


def test_without_the_release_the_next_step_is_the_command(cli, model, fault, tmp_path):
    from_a_release_that_is_not_installed(model)
    run = cli("check", model, "--import", fault, "--format", "json")
    assert findings(run)["cause-not-located"]["next_step"] == f"bc-suite locate {model} --import {fault}"
    assert run.code == 1 and not (tmp_path / "cache" / "envs").exists()


def test_a_blocked_row_has_the_call_and_its_page_no_operand(cli, torch, model, fault, tmp_path):
    options = ["--python", interpreter(fault), "--from-python", torch.python, "--no-install", "--format", "json"]
    run = cli("migrate", model.parent, "-o", tmp_path / "out", *options)
    (row,) = run.json["results"]
    assert row["outcome"] == "blocked" and row["cause"].startswith("call-changed: aten::tanh, first at code/")
    assert "rtol" not in row["next_step"]
    (call,) = [finding for finding in row["findings"] if finding["id"] == "call-changed"]
    page = (tmp_path / "out" / "migrate.html").read_text()
    assert "call-changed" in page and "torch.tanh(x)" in page
    assert not any(private in page for private in ("0.1234", call["expected"], call["seen"], str(tmp_path)))


def test_a_blocked_row_without_the_release_has_the_command(torch, model, fault, tmp_path):
    from_a_release_that_is_not_installed(model)
    with reader_of(torch, imports=(fault,)) as reader:
        report = migrate(reader, model.parent, tmp_path / "out", MigrateOptions(install=False), migration_page.html)
    (row,) = report.results
    assert row.outcome == "blocked" and "call-changed" not in ids(row.findings)
    assert row.next_step.endswith(f"bc-suite locate {model} --import {fault}")
