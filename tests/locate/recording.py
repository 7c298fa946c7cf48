import os
import subprocess

from bc_suite import Call
from bc_suite.jobs.record import RecordOptions, record
from tests.helpers import crafted, reader_of


def recorded(torch, path, *inputs, raises=None, **options):
    with reader_of(torch, python=torch.python) as reader:
        record(reader, path, [Call(inputs, raises=raises)], RecordOptions(**options))
    return path


def program(torch, folder, body, *inputs, returns=None, grad=False, **options):
    """An archive of this archived code, with its golden. Its tensor parameters are x, y and z."""
    parameters = [(name, "Tensor") for name, _ in zip("xyz", inputs, strict=False)]
    return recorded(torch, crafted(folder / "model.pt", body, parameters, returns, **options), *inputs, grad=grad)


def operators(location):
    return [call.place.operator for call in location.changed]


def exit_status(torch, script, folder, plant=None):
    """That of a repro in a process of its own, which has nothing of bc-suite."""
    (folder / "script.py").write_text((plant.read_text() if plant else "") + script)
    environment = os.environ | {"GLIBC_TUNABLES": "glibc.rtld.execstack=2"}
    return subprocess.run([torch.python, "-I", "-O", folder / "script.py"], env=environment).returncode
