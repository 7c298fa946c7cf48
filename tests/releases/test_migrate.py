"""`migrate` with the releases that wrote the files."""

import subprocess
import sys

import pytest

from bc_suite.golden import store
from bc_suite.readers import envs
from bc_suite.readers.launcher import Launcher
from bc_suite.readers.workers import Worker
from generators.cases import tensor
from tests.helpers import as_users_file, saved


@pytest.fixture
def only(allowed, monkeypatch, tmp_path):
    """Makes these the only installed releases."""

    def install(*releases):
        allowed(*releases)
        (tmp_path / "cache/envs").mkdir(parents=True)
        for release in map(envs.add, releases):
            (tmp_path / "cache/envs" / release.release).symlink_to(envs.cache_folder() / "envs" / release.release)
        monkeypatch.setenv("BC_SUITE_CACHE", str(tmp_path / "cache"))

    return install


@pytest.fixture
def migrated(cli, tmp_path):
    (tmp_path / "models").mkdir()

    def run(*options, folder=tmp_path / "models"):
        done = cli("migrate", folder, "-o", tmp_path / "out", "--no-install", "--format", "json", *options)
        return {row["name"]: row for row in done.json["results"]}

    return run


@pytest.mark.outside_ci
def test_the_samples_need_one_line_of_manifest(only, migrated, samples, tmp_path):
    only("1.0.1", "1.6.0", "1.10.2", "1.12.1", "2.16.0")
    left = {name: row for name, row in migrated("--torch", "2.16", folder=samples).items() if not row["output"]}
    name, manifest = "triton_multi_devices_2023_cuda.pt", tmp_path / "out/migrate.toml"
    assert {name: row["outcome"] for name, row in left.items()} == {
        "neuropod_addition_2019_01_prezip_PYTORCH1.pt": "blocked",
        name: "unverified",
    }
    assert "to_cpu = true" in left[name]["next_step"]
    manifest.write_text(manifest.read_text().replace(f'"{name}"]\n', f'"{name}"]\nto_cpu = true\n'))
    assert [row["outcome"] for row in migrated("--torch", "2.16", folder=samples).values() if not row["output"]] == [
        "blocked"
    ]


@pytest.mark.own_torch
def test_each_release_is_started_as_often_for_many_files_as_for_few(only, migrated, monkeypatch, tmp_path):
    only("1.0.1", "1.6.0")
    started, start = [], Launcher.__init__
    monkeypatch.setattr(Launcher, "__init__", lambda *given: started.append(given[1]) or start(*given))
    for number, writer in enumerate(["1.0.1", "1.6.0"] * 4):
        as_users_file(f"{writer}/net-conv.pt", tmp_path / "models", name=f"{number}.pt")
    rows = migrated().values()
    assert [(row["trusted"], row["outcome"]) for row in rows] == [("1.0.1", "repaired"), ("1.6.0", "safe")] * 4
    assert sorted(map(started.count, set(started))) == [1, 2, 2]
    started.clear()
    migrated()
    assert started == [sys.executable]


def test_a_silent_change_is_repaired_for_the_release_in_production(only, migrated, release, tmp_path):
    with Worker(release("1.12.1")) as worker:
        saved(worker, tmp_path / "models/halve.pt", "return torch.floor_divide(x, 2)", {"x": tensor([-3])})
    only("1.12.1")

    def halved():
        program = "import sys, torch; print(torch.jit.load(sys.argv[1])(torch.tensor(-77)).item())"
        return int(subprocess.check_output([sys.executable, "-W", "ignore", "-c", program, tmp_path / "out/halve.pt"]))

    assert migrated()["halve.pt"]["outcome"] == "unverified"
    row = migrated("--from", "1.12")["halve.pt"]
    assert (row["outcome"], row["trusted"], row["caveats"], halved()) == ("repaired", "1.12.1", [], -38)
    assert (migrated("--from-python", sys.executable)["halve.pt"]["outcome"], halved()) == ("safe", -39)


def test_a_golden_from_the_wrong_release_does_not_overrule_from(only, migrated, cli, tmp_path):
    only("1.6.0")
    path = as_users_file("1.6.0/break-floor-divide.pt", tmp_path / "models", name="m.pt")
    assert cli("record", path, "--python", sys.executable, "-i", "int64[3]=-7").code == 0
    row = migrated("--from", "1.6")["m.pt"]
    assert row["outcome"] == "unverified" and 'release = "1.6.0"' in row["next_step"]

    with (tmp_path / "out/migrate.toml").open("a") as manifest:
        manifest.write('release = "1.6"\n')
    row = migrated("--from", "1.6")["m.pt"]
    assert (row["outcome"], row["trusted"], row["inputs"]) == ("repaired", "1.6.0", "golden")
    assert store.load(tmp_path / "out/m.pt").calls[0].first.output.items[0].values == [-3, -3, -3]
