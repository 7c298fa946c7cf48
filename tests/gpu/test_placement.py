"""Where a model and its inputs are put."""

import json

import pytest
from msgspec.structs import replace

from bc_suite.golden import store
from bc_suite.golden.record import NO_TF32, Conditions
from generators.cases import ramp
from tests.gpu.models import GPU_NET, IMAGES, NET, X, with_weight
from tests.helpers import crafted, edited, ids

FOR_MOBILE = """
    class Saver:
        def __init__(self, compiled):
            self.save = compiled._save_for_lite_interpreter

    finish = Saver
    """
HALF_ON_EACH = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.first = torch.nn.Linear(4, 4)
            self.second = torch.nn.Linear(4, 64)
        def forward(self, x):
            return self.second(self.first(x).cuda())

    def prepare(model):
        model.second.cuda()
        return model
    """


def test_a_network_saved_on_a_gpu_needs_no_flag(run, checked, migrated, save, tmp_path):
    path = save(GPU_NET, "models/m.pt")
    code, row = migrated()
    assert (code, row["outcome"], row["conditions"]) == (0, "safe", ["device cuda", "TF32 off"])
    assert run("record", path, "--auto").out.endswith(", on cuda\n")
    conditions = json.loads(store.golden_path(path).read_text())["conditions"]
    assert (conditions["device"], conditions["tf32"]) == ("cuda", {"matmul": False, "cudnn": False})
    assert store.load(path).calls[0].first.output.device == "cuda"
    assert run("upgrade", path, "-o", tmp_path / "new.pt").code == 0
    for archive in (path, tmp_path / "new.pt", tmp_path / "out/m.pt"):
        result = checked(archive)
        assert (result["verdict"], result["findings"], result["conditions"]) == ("pass", [], row["conditions"])


@pytest.mark.parametrize(("code", "device"), [(GPU_NET, "cpu"), (NET, "cuda")], ids=["to the CPU", "to the GPU"])
def test_inputs_are_guessed_on_the_device_that_is_asked_for(code, device, run, checked, save):
    path = save(code)
    assert run("record", path, "--auto", "--device", device).code == 0
    golden = store.load(path)
    assert (golden.conditions.device, golden.calls[0].first.output.device) == (device, device)
    assert checked(path)["verdict"] == "pass"


def test_a_file_that_is_moved_to_the_cpu_is_verified_there(run, checked, save, machine, tmp_path):
    path = save(with_weight('x.mm(self.table) + torch.ones(4, device="cuda")'))
    assert run("record", path, "--input", "float32[2,5]").code == 0
    machine.reset()
    moved = run("upgrade", path, "-o", tmp_path / "new.pt", "--device", "cpu", "--format", "json")
    assert (moved.code, moved.json["verified"]) == (0, True)
    result = checked(tmp_path / "new.pt")
    assert (result["verdict"], result["conditions"], ids(result["findings"], "note")) == ("pass", [], {"device-drift"})
    assert machine.contexts() == 0


def test_bytecode_runs_where_its_source_does(run, checked, save):
    path = save(GPU_NET + FOR_MOBILE, "m.ptl")
    assert run("record", path, *IMAGES).code == 0
    result = checked(path, "--round-trip")
    assert result["verdict"] == "pass" and {"bytecode", "round-trip"} <= set(result["compared"])


def test_lengths_stay_on_the_cpu_and_the_golden_holds_torch_to_that(run, checked, save):
    body = "torch.nn.utils.rnn.pack_padded_sequence(x.matmul(self.table), lengths).data"
    path = save(with_weight(body, "x, lengths"))
    assert run("record", path, "--input", "float32[3,2,5]", "--input", "int64[2]=3").code == 0
    golden = store.load(path)
    assert (golden.calls[0].on_cpu, checked(path)["verdict"]) == ([1], "pass")
    # As if the recording release had taken them on the GPU, which those before 1.7 did.
    golden.calls[0].on_cpu = []
    store.save(path, golden)
    assert "run-error" in ids(checked(path)["findings"])


def test_a_model_that_is_partly_on_the_cpu_stays_so(run, checked, save):
    path = save(HALF_ON_EACH)
    assert run("record", path, "--auto").code == 0
    assert (store.load(path).calls[0].on_cpu, checked(path)["verdict"]) == ([0], "pass")


def test_a_model_that_is_tied_to_the_cpu_does_not_pass_for_running_on_a_gpu(run, checked, tmp_path):
    path = crafted(tmp_path / "m.pt", 'return torch.add(x, torch.ones([3], device=torch.device("cpu")))', X)
    assert run("record", path, "--input", "int64[3]").code == 0
    assert "run-error" in ids(checked(path, "--device", "cuda")["findings"])


@pytest.mark.parametrize("call", ['torch.to(x, torch.device("cuda:0"))', "torch.pin_memory(x)"])
def test_code_that_needs_a_gpu_gets_one(call, run, checked, tmp_path):
    path = crafted(tmp_path / "m.pt", f"return {call}", X)
    assert run("record", path, "--input", "float32[3]").code == 0
    output = store.load(path).calls[0].first.output
    assert (output.device == "cuda" or output.pinned) and checked(path)["verdict"] == "pass"


def test_the_first_gpu_stands_in_for_one_that_is_missing(run, checked, save):
    path = save(GPU_NET)
    path.write_bytes(edited(path, "data.pkl", lambda data: data.replace(b"\6\0\0\0cuda:0", b"\7\0\0\0cuda:99")))
    assert run("record", path, *IMAGES).code == 0
    result = checked(path)
    assert (result["conditions"][0], ids(result["findings"], "warning")) == ("device cuda", {"fixed-device"})


def test_a_golden_that_names_no_device_keeps_its_inputs_on_the_cpu(run, checked, save):
    path = save(with_weight("x.cuda().mm(self.table).to(x.device)"))
    assert run("record", path, "--input", "float32[2,5]").code == 0
    golden = store.load(path).with_tensors(lambda each: replace(each, device="cpu", float64=None))
    golden.calls[0].on_cpu = None
    store.save(path, replace(golden, conditions=Conditions()))
    assert store.load(path).format == 2
    assert (checked(path)["verdict"], checked(path)["findings"]) == ("pass", [])


def test_work_on_the_cpu_starts_no_context(run, checked, save, machine):
    path = save(NET)
    assert run("record", path, "--auto").code == 0
    assert store.load(path).conditions.device == "cpu" and checked(path)["verdict"] == "pass"
    assert run("check", "-k", "op-tanh").code == 0
    assert machine.contexts() == 0


def test_the_gpus_generator_is_seeded(run, checked, save):
    """Neither loading nor running this model has Python start CUDA."""
    path = save(with_weight("torch.rand_like(self.table) * n", "n: int"))
    assert run("record", path, "--input", "2").code == 0
    assert checked(path)["verdict"] == "pass"


def test_a_copy_that_does_not_block_is_read_once_it_has_arrived(run, checked, save):
    path = save(with_weight('(x + 1).to(torch.device("cpu"), non_blocking=True)'))
    assert run("record", path, "--input", "float32[3]=1").code == 0
    output = store.load(path).calls[0].first.output
    assert (output.array().tolist(), output.pinned) == ([2, 2, 2], True)
    assert checked(path, "--device", "cpu")["verdict"] == "pass"


@pytest.mark.parametrize("how", ["script", "trace"])
def test_tf32_is_off_unless_the_golden_had_it_on(how, run, checked, save, machine):
    as_by_default = "\n    torch.backends.cudnn.allow_tf32 = True\n"
    path = save(GPU_NET + as_by_default, inputs={"x": ramp(1, 8, 3, 3, device="cuda")}, how=how)
    machine.switch("tf32")
    assert run("record", path, *IMAGES, "--device", "cpu").code == 0
    assert checked(path, "--device", "cuda")["verdict"] == "pass"
    assert run("record", path, *IMAGES, "--force").code == 0
    golden = store.load(path)
    assert golden.conditions.tf32 == NO_TF32
    store.save(path, replace(golden, conditions=replace(golden.conditions, tf32=replace(NO_TF32, cudnn=True))))
    assert "output-values" in ids(checked(path)["findings"])


def test_the_memory_cap_lets_cuda_start_and_still_holds(run, checked, save):
    path = save(with_weight("x.mm(self.table) + torch.empty(n).numel()", "x, n: int"))
    assert run("record", path, "--input", "float32[2,5]", "--input", str(1 << 28)).code == 0
    assert "allocate memory" in checked(path, "--memory-cap", "256")["findings"][0]["message"]
    result = checked(path, "--memory-cap", "4096")
    assert (result["verdict"], result["conditions"][0]) == ("pass", "device cuda")
