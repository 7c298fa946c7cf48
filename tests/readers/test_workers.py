"""Finding a torch, and leaving no process behind."""

import os
import signal
import subprocess
import sys
import time
import venv

import pytest

from bc_suite import releases
from bc_suite.findings import BcSuiteError
from bc_suite.golden.record import Example, RecordedCall
from bc_suite.readers import envs, installers
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.reader import open_torch
from bc_suite.readers.replay import replay
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Worker
from tests.helpers import ROOT, crafted, plant

pytestmark = pytest.mark.own_torch


def running(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(status) and not status.startswith("Z")


def until(condition):
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_host(how, tmp_path):
    note = tmp_path / "pids"
    body = (
        f"open('{note}.tmp', 'w').write(f'{{os.getpid()}} {{os.getppid()}}'); "
        f"os.rename('{note}.tmp', '{note}'); time.sleep(600)"
    )
    command = [
        sys.executable,
        "-m",
        "bc_suite",
        "check",
        "-k",
        "crafted/eye-fields.pt",
        "--import",
        plant(tmp_path, "eye", body),
    ]
    # A shell starts its background jobs with SIGINT ignored, which the host would inherit.
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as host:
        assert until(note.exists)
        host.send_signal(how)
        assert "Traceback" not in host.stderr.read()
    assert host.returncode == (130 if how == signal.SIGINT else -how)
    assert until(lambda: not any(map(running, note.read_text().split())))


def test_a_worker_outlives_a_real_crash_and_a_chatty_model(worker, tmp_path):
    path = crafted(tmp_path / "m.pt", 'print("{\\"result\\": 1}")\nreturn torch.remainder(7, n)', [("n", "int")], "int")
    with pytest.raises(WorkerDied, match="SIGFPE at the run stage"):
        replay(worker, path, [Example(calls=[RecordedCall(inputs=[0])])])
    assert replay(worker, path, [Example(calls=[RecordedCall(inputs=[2])])]).first.output == 1


def test_a_printing_loop_fills_no_file(tmp_path):
    body = f'for _0 in range(4000):\n  print("{"x" * 1000}")\nprint("last words")\nreturn torch.remainder(7, n)'
    path = crafted(tmp_path / "m.pt", body, [("n", "int")], "int")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))"
    (tmp_path / "small_disk.py").write_text(limit)
    with (
        open_torch(RunSettings(imports=(tmp_path / "small_disk.py",))) as torch,
        Worker(torch) as worker,
        pytest.raises(WorkerDied, match="SIGFPE") as died,
    ):
        replay(worker, path, [Example(calls=[RecordedCall(inputs=[0])])])
    assert died.value.log.endswith("last words") and len(died.value.log) <= 4000


def test_an_interpreter_without_torch(cli, tmp_path):
    venv.create(tmp_path / "bare")
    run = cli("check", "--python", tmp_path / "bare/bin/python")
    assert run.code == 2 and "No module named 'torch'" in run.err


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BC_SUITE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "envs"


def link_own_python(release, folder, progress):
    """Stands for an installer that gives a real torch, though not always the one asked for."""
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (folder / "bin/python").chmod(0o755)


def test_a_half_finished_install_is_replaced_and_the_version_verified(cache, cli, torch, monkeypatch):
    monkeypatch.setitem(installers.INSTALLERS, "uv", link_own_python)
    release = torch.build.release
    link_own_python(release, cache / release, None)
    (cache / release / "leftover").touch()
    assert cli("envs", "list").out == "No release is installed.\n"
    added = cli("envs", "add", release, "--installer", "uv")
    assert added.code == 0 and "Installing torch" in added.err and not (cache / release / "leftover").exists()
    assert [env["release"] for env in cli("envs", "list", "--format", "json").json["envs"]] == [release]
    with pytest.raises(BcSuiteError, match="the installer chose torch"):
        envs.add("1.0.1", installer="uv")
    assert [cli("envs", "remove", release).code for _ in range(2)] == [0, 2]
    assert not list(cache.glob("[0-9]*"))


@pytest.mark.parametrize(("installer", "cause"), [("pip", "needs Python 3.7"), ("conda", "missing from PATH")])
def test_a_missing_python_or_installer_is_named(installer, cause, cache, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PYENV_ROOT", str(tmp_path))
    run = cli("envs", "add", "1.0.1", "--installer", installer)
    assert run.code == 2 and cause in run.err and "Next:" in run.err


def test_release_names():
    assert list(map(releases.release_of, ["2.0.0.post104", "1.8.1+cu102", "2.17.0a0+git1234"])) == [
        "2.0.0",
        "1.8.1",
        "2.17.0a0+git1234",
    ]
    assert list(map(releases.resolve, ["2.5", "2.5.0", "1.10", "2.99"])) == ["2.5.1", "2.5.0", "1.10.2", "2.99.0"]
    assert releases.within("2.17.0a0+git1234", ">=2.17") and not releases.within("1.9.1", ">=1.10")
    assert releases.spans(["1.0.1", "1.1.0", "1.2.0", "1.4.0"]) == "1.0.1 to 1.2.0, 1.4.0"


def test_the_host_never_imports_torch():
    modules = [
        ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for path in (ROOT / "bc_suite").rglob("*.py")
        if "worker" not in path.parts and "__" not in path.stem
    ]
    program = (
        f"import importlib, sys; [importlib.import_module(name) for name in {modules}]; print('torch' in sys.modules)"
    )
    assert len(modules) > 50
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"
