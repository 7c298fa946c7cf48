"""These tests run on this machine's GPU if it has one, and otherwise on a simulated one."""

from contextlib import closing

import pytest
from filelock import FileLock

from bc_suite.readers import stand_in, workers
from bc_suite.readers.gpus import Gpu
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Torch, Worker
from tests.gpu.machines import SIMULATED, RealGpu, SimulatedGpu
from tests.helpers import saved
from tests.imported_torch import Lender


@pytest.fixture(scope="session")
def library(torch, tmp_path_factory):
    """Compiled once, and kept in the cache like the stand-in accelerator's."""
    if not torch.build.build.startswith("CPU"):
        pytest.skip("a device can be simulated only in a CPU build of torch")
    with FileLock(tmp_path_factory.getbasetemp().parent / "simulated-cuda.lock"), Worker(torch) as worker:
        return stand_in.compiled(SIMULATED / "device.cpp", worker)


@pytest.fixture(scope="session")
def machine(request, torch, tmp_path_factory):
    if torch.build.gpus:
        return RealGpu()
    return SimulatedGpu(tmp_path_factory.mktemp("gpu"), request.getfixturevalue("library"))


@pytest.fixture(scope="session")
def machines_lender(machine):
    with closing(Lender(machine.python)) as opened:
        yield opened


@pytest.fixture(autouse=True)
def imported_torch(machine, machines_lender, monkeypatch):
    machine.reset()
    monkeypatch.setattr(workers, "Launcher", machines_lender.launcher)


@pytest.fixture
def run(cli, machine):
    """A command under the torch that has the GPU."""
    return lambda *arguments: cli(*arguments, "--python", machine.python)


@pytest.fixture
def checked(run):
    """The result for one file, whose verdict must agree with the exit status."""

    def check(path, *options):
        done = run("check", path, *options, "--format", "json")
        (result,) = done.json["results"]
        assert done.code == {"pass": 0, "fail": 1, "unchecked": 2}[result["verdict"]]
        return result

    return check


@pytest.fixture
def migrated(run, torch, tmp_path):
    """The exit status and the row for the one model in `models/`. Production runs this release, or else `python`."""

    def migrate(python=None):
        production = ("--from-python", python) if python else ("--from", torch.build.release)
        done = run("migrate", tmp_path / "models", "-o", tmp_path / "out", *production, "--format", "json")
        (row,) = done.json["results"]
        return done.code, row

    return migrate


@pytest.fixture
def save(machine, tmp_path):
    """Writes an archive in a process that has the GPU."""

    def write(code, name="m.pt", inputs=None, **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        with Torch(machine.python, RunSettings()) as torch, Worker(torch) as worker:
            saved(worker.on(Gpu()), path, code, inputs, **options)
        machine.reset()
        return path

    return write
