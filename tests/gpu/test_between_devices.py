"""A golden from one kind of device, checked on the other."""

import pytest
from msgspec.structs import replace

from bc_suite.golden import store
from tests.gpu.models import GPU_NET, IMAGES, X, on_gpu_only
from tests.helpers import crafted, ids

TWO = [*X, ("y", "Tensor")]


def without_float64(path):
    """As the released formats stored it."""
    store.save(path, store.load(path).with_tensors(lambda tensor: replace(tensor, float64=None)))


@pytest.mark.parametrize(("recorded_on", "checked_on"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_network_passes_and_is_said_to_have_crossed(recorded_on, checked_on, run, checked, save):
    path = save(GPU_NET)
    assert run("record", path, *IMAGES, "--grad", "--device", recorded_on).code == 0
    result = checked(path, "--device", checked_on)
    assert (result["verdict"], ids(result["findings"], "note")) == ("pass", {"device-drift"})


@pytest.mark.parametrize("fault", ["torch.where(real() == 1, -3, real())", "real() + 4e-3 * (real() < 2)"])
def test_a_large_value_excuses_no_small_one(fault, run, checked, tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.neg(torch.cat([x, y]))", TWO)
    assert run("record", path, "--input", "float32[1]=-1000", "--input", "float32[1]=-1").code == 0
    in_float32 = f"return {fault} if real().dtype == torch.float32 else real()"
    for body in (f"return {fault}", in_float32):
        faulty = ("--device", "cuda", *on_gpu_only(tmp_path, "neg", body))
        assert checked(path, *faulty)["verdict"] == "fail"
    assert checked(path, *faulty, "--rtol", "0", "--atol", "0")["verdict"] == "fail"
    without_float64(path)
    assert checked(path, *faulty)["verdict"] == "fail"


def test_other_rounding_is_measured_unless_a_tolerance_is_given(run, checked, tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.mm(x, y)", TWO)
    large = ("--input", "float32[160,512]=-100..100", "--input", "float32[512,160]=-100..100")
    assert run("record", path, *large).code == 0
    backwards = "return original.call_boxed(keys, args[0].flip(1), args[1].flip(0))"
    on_gpu = ("--device", "cuda", *on_gpu_only(tmp_path, "mm", backwards))
    assert checked(path, *on_gpu, "--rtol", "1e-4", "--atol", "3e-5")["verdict"] == "fail"
    for _ in ("with float64 results", "without"):
        result = checked(path, *on_gpu)
        assert (result["verdict"], result["decided_by"]) == ("pass", ["float64"])
        without_float64(path)


def test_random_outputs_are_not_held_to_another_generator(run, checked, tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.rand_like(x)", X)
    assert run("record", path, "--input", "float32[8]", "--device", "cuda").code == 0
    result = checked(path, "--device", "cpu")
    assert (result["verdict"], ids(result["findings"])) == ("unchecked", {"missing-device"})


def test_the_call_that_changed_on_a_gpu_is_located(run, save, machine, tmp_path):
    path = save(GPU_NET)
    assert run("record", path, *IMAGES).code == 0
    faulty = on_gpu_only(tmp_path, "relu", "return real() + 0.01")
    located = run("locate", path, "--from-python", machine.python, *faulty, "--format", "json")
    (finding,) = [finding for finding in located.json["findings"] if finding["id"] == "call-changed"]
    assert (located.code, finding["operator"]) == (1, "aten::relu") and "cuda" in finding["repro"]
