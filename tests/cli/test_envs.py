"""`envs`, on a cache whose environments are laid out by the test."""

import fcntl
import sys

import pytest

from bc_suite.readers.envs import add


@pytest.fixture
def envs(tmp_path, monkeypatch):
    monkeypatch.setenv("BC_SUITE_CACHE", str(tmp_path))
    return tmp_path / "envs"


def lay_out(folder, *, finished=True):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/python").symlink_to(sys.executable)
    if finished:
        (folder / "bc-suite-ready").write_text(f"{folder.name}+cpu\n")


def test_only_finished_installs_are_listed_and_the_oldest_first(cli, envs):
    assert cli("envs", "list").out == "No release is installed.\n"
    lay_out(envs / "1.10.2")
    lay_out(envs / "1.6.0")
    lay_out(envs / "1.7.1", finished=False)
    listed = cli("envs", "list", "--format", "json").json["envs"]
    assert [(env["release"], env["torch"]) for env in listed] == [("1.6.0", "1.6.0+cpu"), ("1.10.2", "1.10.2+cpu")]


def test_removing_one_release_leaves_the_others(cli, envs):
    lay_out(envs / "1.1.0")
    lay_out(envs / "1.10.2")
    assert cli("envs", "remove", "1.1").out == "Removed torch 1.1.0\n"
    assert [folder.name for folder in envs.glob("1*")] == ["1.10.2"]


def test_a_second_install_waits_for_the_first_and_uses_it(envs):
    envs.mkdir()
    messages = []
    with open(envs / ".1.6.0.lock", "w") as first:
        fcntl.flock(first, fcntl.LOCK_EX)

        def finish_first(step):
            if step.stage:
                return
            messages.append(step.text)
            lay_out(envs / "1.6.0")
            first.close()

        assert add("1.6", progress=finish_first).torch == "1.6.0+cpu"
    assert messages == ["Waiting for another process that is installing torch 1.6.0"]


def test_a_cache_that_cannot_be_written_is_named(cli, envs):
    envs.write_text("in the way")
    run = cli("envs", "add", "1.6")
    assert run.code == 2 and f"cannot write to {envs.parent}" in run.err and "BC_SUITE_CACHE" in run.err
