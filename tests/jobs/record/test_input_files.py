"""Inputs that come from files: which parameter each is for, which files are read, and how large they may be."""

import json
import resource
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError
from bc_suite.inputs import named_files
from bc_suite.inputs.conversion import Inputs
from bc_suite.inputs.plan import MOST_EXAMPLES, Call, files_read, prepared, read_plan
from generators.cases import tensor
from tests.helpers import crafted

X = [("x", "Tensor")]
MASKED = [*X, ("bias", "Optional[Tensor]=None"), ("scale", "float=0.5"), ("mask", "Optional[Tensor]=None")]
ONE, TWO = np.ones(1, "float32"), np.full(1, 2, "float32")


def bound(folder, parameters, *unnamed, **named):
    np.savez(folder / "in.npz", *unnamed, **named)
    with Archive.open(crafted(folder / "model.pt", "return x", parameters)) as archive:
        return prepared(archive, Call(["in.npz"]), Inputs(0, folder)).inputs


def test_an_npz_binds_by_name_and_what_it_skips_gets_its_default(tmp_path):
    expected = [tensor([1]), None, 0.5, tensor([2])]
    assert bound(tmp_path, MASKED, x=ONE, mask=TWO) == expected
    assert bound(tmp_path, MASKED, mask=TWO, x=ONE) == expected
    assert bound(tmp_path, MASKED, ONE, mask=TWO) == expected
    assert bound(tmp_path, MASKED, x=ONE) == [tensor([1])]


def test_an_npz_binds_in_order_where_nothing_else_can_be_meant(tmp_path):
    expected = [tensor([1]), tensor([2])]
    assert bound(tmp_path, MASKED, ONE, TWO) == expected
    assert bound(tmp_path, [*X, ("argument_2", "Tensor")], x=ONE, mask=TWO) == expected


@pytest.mark.parametrize(
    ("parameters", "arrays", "cause"),
    [
        (MASKED, {"x": ONE, "msak": TWO}, "array 'msak'"),
        (MASKED, {"image": ONE, "attention": TWO}, "array 'image'"),
        (MASKED, {"mask": TWO}, "no array for the parameter 'x'"),
        (MASKED, {"x": ONE, "arr_0": TWO}, "two arrays"),
        ([*X, ("y", "Tensor")], {"y": ONE, "z": TWO}, "array 'z'"),
        ([*X, ("a", "Tensor=CONSTANTS.c0"), MASKED[-1]], {"x": ONE, "mask": TWO}, "skips the parameter 'a'"),
    ],
)
def test_an_npz_whose_names_leave_a_doubt_is_refused(parameters, arrays, cause, tmp_path):
    with pytest.raises(BcSuiteError, match=cause):
        bound(tmp_path, parameters, **arrays)


def test_the_files_that_calls_read_include_those_that_json_names(tmp_path):
    (tmp_path / "outer.json").write_text(json.dumps({"a": ["a.npy", "inner.json"], "again": "outer.json"}))
    (tmp_path / "inner.json").write_text('["b.npz:key"]')
    calls = [Call(["@outer.json", 3, "float32[2]"]), Call(['{"k": "c.npy"}', [("d.npy",)], "missing.json"])]
    names = ["outer.json", "a.npy", "inner.json", "b.npz", "c.npy", "d.npy", "missing.json"]
    assert files_read(calls, tmp_path) == [tmp_path / name for name in names]


@pytest.mark.parametrize(("name", "size"), [("x.npy", 3 << 30), ("x.json", 65 << 20)])
def test_a_file_over_its_limit_is_refused_unread(name, size, cli, tmp_path):
    with (tmp_path / name).open("wb") as file:
        file.truncate(size)
    run = cli("record", crafted(tmp_path / "model.pt", "return x", X), "-i", tmp_path / name)
    assert run.code == 2 and f"{name} would fill {size >> 20:,} MiB; the limit is" in run.err


def test_the_limit_holds_for_an_npz_as_it_expands_and_for_all_inputs_together(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(named_files, "MOST_INPUT_BYTES", 1 << 20)
    path = crafted(tmp_path / "model.pt", "return x", X)
    with zipfile.ZipFile(tmp_path / "x.npz", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("x.npy", bytes(2 << 20))
    assert "x.npz would fill 2 MiB" in cli("record", path, "-i", tmp_path / "x.npz").err
    assert "the inputs so far would fill" in cli("record", path, "-i", "float32[100000]", "--examples", 9).err


def test_a_plan_of_too_many_examples_is_refused(tmp_path):
    (tmp_path / "plan.json").write_text(json.dumps([{}] * (MOST_EXAMPLES + 1)))
    with pytest.raises(BcSuiteError, match="over the limit of 10,000 examples"):
        read_plan(tmp_path / "plan.json")


def test_an_output_over_the_limit_is_refused_before_it_is_copied(cli, tmp_path):
    path = crafted(tmp_path / "model.pt", "return torch.expand(x, [1000000, 1000000])", X)
    run = cli("record", path, "-i", "float32[1]")
    assert run.code == 2 and "the results are over the limit of 4,096 MiB" in run.err


@pytest.mark.slow
def test_a_large_input_is_recorded_and_checked_in_4_gb(tmp_path):
    def capped(*arguments):
        command = [sys.executable, "-m", "bc_suite", *map(str, arguments), "--memory-cap", "1500"]
        return subprocess.run(
            command, capture_output=True, text=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, cap)
        )

    cap = (4_000_000_000, 4_000_000_000)
    np.save(tmp_path / "x.npy", np.arange(75_000_000, dtype="float32"))
    path = crafted(tmp_path / "model.pt", "return torch.neg(x)", X)
    for run in (capped("record", path, "-i", tmp_path / "x.npy"), capped("check", path)):
        assert run.returncode == 0, run.stdout + run.stderr
    for large in (tmp_path / "x.npy", *tmp_path.glob("*.bin")):
        large.unlink()
