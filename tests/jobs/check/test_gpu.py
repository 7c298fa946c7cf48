"""What only a GPU can show."""

import pytest

from tests.helpers import ids, saved

NET = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.Sequential(torch.nn.Conv2d(8, 64, 3), torch.nn.ReLU(), torch.nn.Conv2d(64, 8, 3))
            self.to({device!r})
        def forward(self, x):
            return self.layers(x)
    """
INPUT = ("--input", "float32[2,8,32,32]")


@pytest.fixture(autouse=True)
def gpu(torch):
    if not torch.build.gpus:
        pytest.skip("this torch finds no GPU")


def test_pinned_fixtures_are_run(cli):
    run = cli("check", "--require-accelerator", "-k", "zeros", "--format", "json")
    assert run.code == 0
    assert not any("run-not-done" in ids(result["findings"], "note") for result in run.json["results"])


@pytest.mark.parametrize("saved_on", ["cuda", "cpu"])
@pytest.mark.parametrize("recorded_on", ["cuda", "cpu"])
def test_a_network_is_checked_on_a_gpu(saved_on, recorded_on, cli, worker, tmp_path):
    path = saved(worker, tmp_path / "m.pt", NET.format(device=saved_on))
    assert cli("record", path, "--device", recorded_on, "--eval", *INPUT).code == 0
    (result,) = cli("check", path, "--device", "cuda", "--format", "json").json["results"]
    assert result["verdict"] == "pass" and "device cuda" in result["conditions"]
    assert ("device-drift" in ids(result["findings"], "note")) == (recorded_on == "cpu")
