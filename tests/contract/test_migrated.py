"""A folder that 56835d3 migrated stays usable, with its manifest, its hidden state and what its user added."""

import shutil
import sys
import tomllib
from pathlib import Path

import pytest

import bc_suite
from tests.contract.surface import HERE

STORED = HERE / "stored/56835d3"
OUTCOMES = {"cut.pt": "blocked", "frontend.pt": "repaired", "mine.pt": "safe", "vision/guessed.pt": "safe"}
# The manifest lists the blocked model, which is not there.
VERDICTS = {f"migrated/{name}": "unchecked" if name == "cut.pt" else "pass" for name in OUTCOMES}


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    for name in ("sources", "migrated"):
        shutil.copytree(STORED / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BC_SUITE_CACHE", str(tmp_path / "cache"))
    accept_untried_calls(Path("migrated/migrate.toml"))


def accept_untried_calls(manifest):
    """The changelog's upgrade step for a golden whose release may not be installed."""
    heading = '[models."frontend.pt"]\n'
    manifest.write_text(manifest.read_text().replace(heading, f'{heading}accept = ["calls-not-tried"]\n'))


def migrate_again(cli):
    done = cli("migrate", "sources", "-o", "migrated", "--from-python", sys.executable, "--no-install", "--format=json")
    assert done.code == 1, done.err  # One source is cut short.
    return {result["name"]: result for result in done.json["results"]}


def outcomes(results):
    return {name: result["outcome"] for name, result in results.items()}


def verdicts(cli):
    done = cli("check", "migrated", "--round-trip", "--strict", "--jobs=1", "--format=json")
    return {name: result["verdict"] for name, result in done.results.items()}


def users_entries(folder):
    models = tomllib.loads((folder / "migrate.toml").read_text())["models"]
    return {name: models[name] for name in ("frontend.pt", "mine.pt", "skipped.pt")}


def test_its_models_pass_a_check(cli):
    assert verdicts(cli) == VERDICTS


@pytest.mark.parametrize("hidden_state", ["kept", "deleted"])
def test_a_rerun_keeps_what_the_user_wrote(cli, hidden_state):
    if hidden_state == "deleted":
        shutil.rmtree("migrated/.bc-suite")  # Its docs say that this costs only time.
    entries = users_entries(Path("migrated"))
    results = migrate_again(cli)

    assert outcomes(results) == OUTCOMES
    assert (results["mine.pt"]["inputs"], results["vision/guessed.pt"]["inputs"]) == ("manifest", "guessed")
    assert users_entries(Path("migrated")) == entries
    assert "# Agreed with the serving team.\n" in Path("migrated/migrate.toml").read_text()
    assert Path("migrated/digits.npy").read_bytes() == (STORED / "migrated/digits.npy").read_bytes()
    assert not Path("migrated/skipped.pt").exists()
    assert verdicts(cli) == VERDICTS


def test_a_rerun_replaces_what_that_release_wrote(cli):
    """The new source takes inputs of another size, so its golden and its entry must be replaced too."""
    shutil.copy("sources/skipped.pt", "sources/vision/guessed.pt")
    assert outcomes(migrate_again(cli)) == OUTCOMES
    assert Path("migrated/vision/guessed.pt").read_bytes() == Path("sources/skipped.pt").read_bytes()
    assert verdicts(cli) == VERDICTS


def test_a_rerun_through_python():
    report = bc_suite.migrate("sources", "migrated", from_python=sys.executable, install=False)
    assert isinstance(report, bc_suite.MigrationReport) and report.exit_code == 1
    assert {result.name: result.outcome for result in report.results} == OUTCOMES

    (repaired,) = (result for result in report.results if result.name == "frontend.pt")
    assert (repaired.output, repaired.trusted, repaired.inputs) == ("migrated/frontend.pt", "1.6.0", "golden")
    assert {repair.id for repair in repaired.repairs} == {"stft-return-complex"}
    documented = ["archive", "writer", "cause", "next_step", "conditions", "caveats", "calls", "findings", "diff"]
    assert [name for name in documented if not hasattr(repaired, name)] == []
