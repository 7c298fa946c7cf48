"""Two real releases as the builds, and the scripts for their differences under each."""

import pytest

from bc_suite.readers import workers
from tests.helpers import crafted, plant
from tests.jobs.check.builds import interpreter
from tests.locate.recording import exit_status, recorded

TANH = "aten::tanh"


def test_a_real_break_has_a_script_that_tells_the_releases_apart(cli, release, tmp_path):
    old, new = release("1.10"), release("2.16")
    changed, unchanged = "1.6.0/break-floor-divide.pt", "1.6.0/net-conv.pt"
    run = cli("check", changed, unchanged, "--torch", "2.16", "--from", "1.10", "--format", "json")
    assert (run.code, run.results[changed]["verdict"], run.results[unchanged]["verdict"]) == (1, "fail", "pass")
    script = run.results[changed]["findings"][0]["repro"]
    assert (exit_status(old, script, tmp_path), exit_status(new, script, tmp_path)) == (0, 1)


@pytest.mark.parametrize("command", [["check"], ["migrate", "--no-install", "-o", "out"]])
def test_failing_files_are_located_with_one_start_of_their_release(command, cli, release, tmp_path, monkeypatch):
    old = release("1.6")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    for name in ("a.pt", "b.pt"):
        path = crafted(tmp_path / "models" / name, "return torch.tanh(x)", [("x", "Tensor")], format_version=3)
        recorded(old, path, "float32[50]")
    new = interpreter(plant(tmp_path, "tanh", "return real() * 1.01"))
    started, launcher = [], workers.Launcher
    monkeypatch.setattr(workers, "Launcher", lambda python, *rest: started.append(python) or launcher(python, *rest))
    run = cli(*command, "models", "--python", new, "--format", "json")
    for result in run.json["results"]:
        assert [finding["operator"] for finding in result["findings"] if finding["id"] == "call-changed"] == [TANH]
    assert (run.code, len(run.json["results"]), started.count(old.python)) == (1, 2, 1)
