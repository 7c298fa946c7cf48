"""Bytecode witnesses, held to bytecode that torch itself writes."""

import contextlib
import pickle

import pytest

from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.requests import Job
from bc_suite.readers.workers import Worker
from tests.helpers import entries
from tests.jobs.gate.reports import of

OLD = "f(int a, *, int b=0, int c=0) -> int[]"
WITH_TORCH = """
import io, torch
from torch.jit import mobile

library = torch.library.Library("trial", "DEF")
seen = []

class Empty(torch.nn.Module):
    __module__ = "trial"

def save(schema, call, folder):
    library.define(schema)
    module = torch.jit._script.script(Empty())
    module.define(f"def forward(self, x: Tensor):\\n  return torch.ops.trial.{call}\\n")
    module._save_for_lite_interpreter(f"{folder}/8.ptl")
    for version in (4, 5, 6, 7):
        mobile._backport_for_mobile(f"{folder}/8.ptl", f"{folder}/{version}.ptl", version)

def run(schema, path):
    library.define(schema)
    library.impl(schema.partition("(")[0], lambda *a, **k: seen.append(repr((a, k))) or [], "CompositeImplicitAutograd")
    try:
        mobile._load_for_lite_interpreter(path)(torch.tensor(9))
    except RuntimeError:
        return None
    return seen[0]

def run_zeros_like(path):
    x = torch.ones(2, 3, 4, 5)
    result = mobile._load_for_lite_interpreter(path)(x, 7, 0, torch.device("cpu"), False, 2)
    return [str(result.dtype), list(result.stride())]
"""


@pytest.fixture
def in_torch(torch, tmp_path):
    (tmp_path / "job.py").write_text(WITH_TORCH)

    def run(function, **arguments):
        with Worker(torch) as worker:
            return worker.run(Job(str(tmp_path / "job.py"), function, arguments), object)

    return run


@pytest.mark.parametrize(
    ("new", "severity", "words"),
    [
        ("f(int a, *, int b=0, int z=0, int c=0) -> int[]", "error", "versions 4 to 8, a saved call passes its c as z"),
        ("f(int a, *, int c=0, int b=0) -> int[]", "error", "versions 4 to 8, a saved call passes its b as c"),
        ("f.named(int a, *, int b=0, int c=0) -> int[]", "error", "names aten::f, which is gone"),
        ("f(int a, *, int b=0, int c=0, int z=0) -> int[]", "warning", "versions 4 and 5"),
    ],
)
def test_the_gate_agrees_with_bytecode_that_torch_saved(new, severity, words, edit, in_torch, tmp_path):
    assert words in of(edit(OLD, new), "bytecode-broken", severity)["aten::f"].message

    in_torch("save", schema=OLD, call="f(1, b=2, c=3)", folder=str(tmp_path))
    intact = repr(((1,), {"b": 2, "c": 3}))
    assert in_torch("run", schema=OLD, path=str(tmp_path / "4.ptl")) == intact
    for version in (6, 7, 8):
        survives = in_torch("run", schema=new, path=str(tmp_path / f"{version}.ptl")) == intact
        assert survives == (severity == "warning")
    for version in (4, 5):
        with contextlib.suppress(WorkerDied):  # A call with too few arguments reads below the stack.
            assert in_torch("run", schema=new, path=str(tmp_path / f"{version}.ptl")) != intact


def test_each_version_counts_arguments_as_torch_does(edit, in_torch, tmp_path):
    old = "f(int a, int b=0, *, Tensor(a!) out) -> ()"
    in_torch("save", schema=old, call="f(1, out=x)", folder=str(tmp_path))
    counts = {}
    for version in range(4, 9):
        (data,) = [data for name, data in entries(tmp_path / f"{version}.ptl").items() if "bytecode" in name]
        counts[version] = dict(pickle.loads(data)[1][1])["operators"][0][2:]
    assert counts == {4: (), 5: (), 6: (3,), 7: (2,), 8: (2,)}

    # Only a version that can omit b misses its default. Source has a second overload to go to.
    new = f"{old.replace('b=0', 'b')}\nf.short(int a, *, Tensor(a!) out) -> ()"
    assert "versions 7 and 8, a saved call fails" in of(edit(old, new), "bytecode-broken", "error")["aten::f"].message


def test_a_field_before_memory_format_fails_with_a_witness(cli, in_torch, tmp_path):
    field = ["--add-field", "bool? zero_init=None", "--after", "pin_memory"]
    run = cli("gate", *field, "--witness-dir", tmp_path, "--format", "json")
    broken = {finding["operator"]: finding for finding in run.json["findings"] if finding["severity"] == "error"}
    assert run.code == 1 and {finding["id"] for finding in broken.values()} == {"bytecode-broken"}
    assert "aten::zeros" not in broken
    assert "zero_init=<memory_format>, memory_format=None" in broken["aten::zeros_like"]["detail"]
    # The kept witness calls the real operator, and works in a torch without the field.
    assert in_torch("run_zeros_like", path=str(tmp_path / "zeros_like-1.ptl")) == ["torch.float64", [60, 1, 15, 3]]
