"""Real files from public projects, recorded under one release and checked or upgraded under the reference."""

import shutil
import subprocess
import sys

import pytest

from bc_suite.readers.workers import Worker
from generators.cases import ramp
from tests.helpers import check, ids, saved

PAIR = ["float32[3]", "float32[3]"]
STILL_RUN = {
    "neuropod_dict_union_2022_v3.pt": ['{"a": ["a"], "b": "float32[1,1]"}'],
    "playtorch_dummy_2022.ptl": ["integer", "float32[3]", "true", "1", "2.0"],
    "silero_vad_2022_10_v3.jit": ["float32[1,512]", "16000", "--steps", "3"],
    "tchrs_foo4_2019_v1.pt": ["[2.0, 3.0, 4]"],
    "tchrs_foo8_2022_v3.pt": ['{"foo": "float32[2]", "bar": "float32[2]"}', "--method", "generate"],
    "tchrs_foo9_2024_cuda.pt": ["float32[1,256]", "float32[1,256]"],
    "torchsharp_exported_method_2022_v3.dat": PAIR,
}
NEED_REPAIR = {
    "neuropod_strings_2019_03_legacy.pt": ['["a", "b"]', '["c", "d"]'],
    "redisai_minimal_2019_legacy.pt": PAIR,
    "tchrs_foo3_loop_2019_legacy.pt": ["float32[4]"],
    "tchrs_foo_2019_legacy.pt": ["float32[1]", "float32[1]"],
    "triton_addsub_2019_legacy.pt": ["int32[1,16]", "int32[1,16]"],
    "silero_micro_2021_02_quant_v4.jit": ["float32[2,4000]"],
}


@pytest.fixture
def recorded(allowed, cli, samples, tmp_path):
    def record(name, release):
        allowed(release)
        path = tmp_path / name
        shutil.copyfile(samples / name, path)
        run = cli("record", path, "--torch", release, "--input", *(STILL_RUN | NEED_REPAIR)[name])
        assert run.code == 0, run.err
        return path

    return record


@pytest.mark.parametrize("name", STILL_RUN)
def test_no_false_alarm(name, recorded, torch):
    (result,) = check(torch, recorded(name, "1.12.1"))[0].results
    assert result.verdict == "pass"
    assert result.compared == (["graph", "outputs", "bytecode"] if name.endswith(".ptl") else ["graph", "outputs"])
    needs_map_location = "cuda" in name and not torch.build.gpus
    assert ids(result.findings, "warning") == ({"fixed-device"} if needs_map_location else set())


def test_the_2021_silero_model_fails_at_its_stft_line(recorded, torch):
    (result,) = check(torch, recorded("silero_micro_2021_02_quant_v4.jit", "1.12.1"))[0].results
    places = {finding.id: finding.place for finding in result.findings if finding.severity == "error"}
    assert places.keys() == {"run-error", "stft-return-complex"}
    assert all(
        place.startswith("code/__torch__/torch/functional.py:21 ") and "torch.stft(" in place
        for place in places.values()
    )


def test_floor_divide_fails_with_the_changed_values(release, cli, torch, tmp_path):
    with Worker(release("1.6.0")) as writer:
        path = saved(writer, tmp_path / "model.pt", "return torch.floor_divide(x, 2)", {"x": ramp(2)})
    assert cli("record", path, "--torch", "1.6.0", "--input", "[-7, 7]").code == 0
    (changed,) = [finding for finding in check(torch, path)[0].results[0].findings if finding.severity == "error"]
    assert (changed.id, changed.expected, changed.seen) == ("output-values", "-3", "-4")


@pytest.mark.parametrize("name", NEED_REPAIR)
def test_upgraded_samples_match_torch_1_10(name, recorded, cli, torch, tmp_path):
    old = recorded(name, "1.10.2")
    assert check(torch, old)[0].exit_code == 1
    run = cli("upgrade", old, "-o", tmp_path / "new.pt", "--format", "json")
    assert (run.code, run.json["verified"]) == (0, True)


def test_the_multi_device_sample_runs_on_plain_torch(cli, samples, tmp_path):
    old = samples / "triton_multi_devices_2023_cuda.pt"
    assert cli("upgrade", old, "-o", tmp_path / "new.pt", "--device", "cpu", "--load-only").code == 0
    program = (
        "import torch; m = torch.jit.load('new.pt'); "
        "print([list(y.shape) for y in m(torch.ones(1, 16), torch.ones(1, 16))])"
    )
    assert subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    ).stdout.endswith("[[1, 4], [1, 4]]\n")
