"""What is the machine's fault, and what is the archive's."""

import pytest

from bc_suite.golden import store
from bc_suite.readers import workers
from tests.gpu.machines import SimulatedGpu
from tests.gpu.models import GPU_NET, IMAGES, on_gpu_only, with_weight
from tests.helpers import ids

CAUSES = {"no-kernels": "no kernel image", "out-of-memory": "out of memory"}
LOOK_UP = with_weight("torch.embedding(self.table, x)")
# More than the switch `little-memory` leaves; and so much only in float64.
LARGE = ("--input", "float32[8,8,32,32]")
LARGE_WHEN_WIDE = ("--input", "float32[3000,5]")


@pytest.mark.parametrize("fault", CAUSES)
def test_a_gpu_that_fails_gives_way_to_the_cpu_and_that_is_said(fault, run, checked, save, machine, tmp_path):
    path = save(GPU_NET)
    assert run("record", path, *IMAGES).code == 0
    machine.switch(fault)
    result = checked(path)
    (warning,) = [finding for finding in result["findings"] if finding["id"] == "gpu-not-used"]
    assert (result["verdict"], result["conditions"]) == ("pass", []) and CAUSES[fault] in warning["message"]
    upgraded = run("upgrade", path, "-o", tmp_path / "new.pt")
    assert upgraded.code == 0 and CAUSES[fault] in " ".join(upgraded.out.split())
    recorded = run("record", path, "--auto", "--force")
    assert recorded.code == 0 and CAUSES[fault] in " ".join(recorded.out.split())
    assert store.load(path).conditions.device == "cpu" and checked(path)["verdict"] == "pass"


@pytest.mark.parametrize("fault", CAUSES)
def test_a_gpu_that_is_asked_for_and_fails_is_exit_2(fault, run, save, machine):
    path = save(GPU_NET)
    machine.switch(fault)
    for command in (("record", path, *IMAGES), ("check", "-k", "op-tanh")):
        refused = run(*command, "--device", "cuda")
        assert refused.code == 2 and CAUSES[fault] in refused.err
    assert not store.golden_path(path).exists()


def test_a_gpu_that_does_not_start_in_time_is_no_hang(run, save, machine, monkeypatch):
    path = save(GPU_NET)
    machine.switch("slow-start")
    monkeypatch.setattr(workers, "DEFAULT_TIMEOUT", 0)
    refused = run("record", path, *IMAGES, "--device", "cuda", "--timeout", "5")
    assert refused.code == 2 and "while starting the device" in refused.err


def test_running_out_of_memory_midway_is_neither_a_failure_nor_a_result(run, checked, save, machine, tmp_path):
    path = save(GPU_NET)
    assert run("record", path, *LARGE).code == 0
    golden = store.golden_path(path).read_bytes()
    machine.switch("little-memory")
    result = checked(path)
    assert (result["verdict"], ids(result["findings"])) == ("unchecked", {"device-fault"})
    refused = run("record", path, *LARGE, "--force", "--raises", "out of memory")
    assert (refused.code, store.golden_path(path).read_bytes()) == (2, golden)
    assert run("upgrade", path, "-o", tmp_path / "new.pt").code == 2


def test_a_golden_does_not_lose_its_float64_results_to_the_machine(run, save, machine):
    path = save(with_weight("torch.tanh(x)"))
    machine.switch("little-memory")
    refused = run("record", path, *LARGE_WHEN_WIDE)
    assert refused.code == 2 and "out of memory" in refused.err


def test_migrate_keeps_nothing_of_a_run_on_the_cpu_that_a_fault_forced(migrated, save, machine):
    save(GPU_NET, "models/m.pt")
    machine.switch("no-kernels")
    code, row = migrated()
    assert (code, row["outcome"]) == (0, "safe") and "no kernel image" in " ".join(row["caveats"])
    machine.switch()
    code, row = migrated()
    assert (code, row["conditions"]) == (0, ["device cuda", "TF32 off"]) and "CPU" not in " ".join(row["caveats"])


def test_migrate_withdraws_nothing_for_a_fault_and_tries_again(run, migrated, save, machine):
    path = save(GPU_NET, "models/m.pt")
    assert run("record", path, *LARGE).code == 0
    machine.switch("little-memory")
    code, row = migrated()
    assert (code, row["outcome"]) == (2, "unverified") and "out of memory" in row["cause"]
    machine.switch()
    assert migrated()[0] == 0


def test_a_trusted_release_without_kernels_records_on_the_cpu(migrated, save, library, tmp_path_factory):
    save(GPU_NET, "models/m.pt")
    trusted = SimulatedGpu(tmp_path_factory.mktemp("trusted"), library)
    trusted.switch("no-kernels")
    code, row = migrated(trusted.python)
    assert (code, row["outcome"]) == (0, "safe") and "no kernel image" in " ".join(row["caveats"])


def test_a_device_assert_is_its_calls_error_and_spoils_no_other(run, checked, save, tmp_path):
    path = save(LOOK_UP)
    refused = run("record", path, "--input", "int64[2]=7")
    assert refused.code == 2 and "forward raises" in refused.err and "device-side assert" in refused.err
    plan = tmp_path / "plan.json"
    good, bad = '{"inputs": ["int64[2]=0..4"]}', '{"inputs": ["int64[2]=7"], "raises": "out of range"}'
    plan.write_text(f"[[{good}, {bad}, {good}], {good}]")
    assert run("record", path, "--plan", plan).code == 0
    assert [bool(call.first.raises) for call in store.load(path).calls] == [False, True, False, False]
    assert checked(path)["verdict"] == checked(path, "--device", "cpu")["verdict"] == "pass"


def test_a_new_device_assert_fails_that_file_alone(run, save, tmp_path):
    for name in ("a.pt", "b.pt"):
        assert run("record", save(LOOK_UP, name), "--input", "int64[2]=4").code == 0
    golden = store.load(tmp_path / "a.pt")
    golden.calls[0].inputs[0].values = [5, 5]
    store.save(tmp_path / "a.pt", golden)
    first, second = run("check", tmp_path, "-j1", "--format", "json").json["results"]
    assert (first["verdict"], second["verdict"]) == ("fail", "pass") and "run-error" in ids(first["findings"])


def test_guessing_goes_on_after_a_device_assert(run, save):
    assert run("record", save(with_weight("torch.embedding(self.table, x * 3)")), "--auto").code == 0


def test_a_kernel_that_is_gone_from_the_gpu_is_torchs_fault(run, checked, save, tmp_path):
    path = save(GPU_NET)
    assert run("record", path, *IMAGES).code == 0
    error = "Could not run 'aten::relu' with arguments from the 'CUDA' backend."
    result = checked(path, *on_gpu_only(tmp_path, "relu", f"raise NotImplementedError({error!r})"))
    assert result["verdict"] == "fail" and "run-error" in ids(result["findings"])
