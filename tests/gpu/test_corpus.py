"""`check --device cuda` on the fixtures that a GPU could trip for no fault of torch's."""

import pytest

from tests.gpu.models import on_gpu_only
from tests.helpers import ids


@pytest.fixture
def notes(run):
    """By fixture, for a selection that must be green."""

    def check(keyword, *options):
        done = run("check", "-k", keyword, "-j1", "--strict", "--format", "json", *options)
        assert done.code == 0, [name for name, result in done.results.items() if result["verdict"] == "fail"]
        return {name: ids(result["findings"], "note") for name, result in done.results.items()}

    return check


def test_pinned_fixtures_run_beside_the_gpu(notes):
    found = notes("crafted/zeros", "--require-accelerator")
    assert found and not any("run-not-done" in each for each in found.values())


def test_contrasts_are_seen_on_the_gpu_and_scalars_stay_on_the_cpu(notes):
    found = notes("crafted/schema-zeros_like or crafted/schema-randint_like.Tensor", "--device", "cuda")
    contrasts = [name for name in found if "zeros_like" in name and name.endswith("-memory_format.pt")]
    assert contrasts and all("device-drift" in found[name] for name in contrasts)


@pytest.mark.parametrize(
    "case", ["crafted/rand_like-bare", "op-prim.is_cuda.pt", "break-memory-order-flip", "net-quantized"]
)
def test_a_fixture_without_a_like_result_says_that_it_ran_on_the_cpu(case, notes):
    assert any("cpu-only" in each for each in notes(case, "--device", "cuda").values())


@pytest.mark.parametrize(
    "fault",
    [
        "return real() + 1e-3",
        "raise NotImplementedError(\"Could not run 'aten::tanh' with arguments from the 'CUDA' backend.\")",
    ],
)
def test_a_broken_cuda_kernel_fails_its_fixture(fault, run, tmp_path):
    broken = on_gpu_only(tmp_path, "tanh", fault)
    assert run("check", "-k", "op-tanh.pt", "--device", "cuda", *broken).code == 1
