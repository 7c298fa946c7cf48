"""Rounding is told from change between real releases."""

import pytest

from bc_suite.readers.workers import Worker
from generators.cases import ramp
from tests.helpers import ids, plant, saved

NETWORK = """
class Model(Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, 16, 3), nn.GroupNorm(2, 16), nn.GELU(), nn.Conv2d(16, 16, 3))
        self.head = nn.Linear(16, 32)

    def forward(self, x):
        features = torch.tanh(self.body(x.float())).permute(0, 2, 3, 1)
        return self.head(features) * {scale}
"""
INPUT = "float32[1,3,16,16]"


@pytest.fixture
def network(release, tmp_path):
    def trace(writer, scale):
        (tmp_path / "models").mkdir()
        with Worker(release(writer)) as worker:
            code = NETWORK.format(scale=scale)
            return saved(worker, tmp_path / "models/net.pt", code, {"x": ramp(1, 3, 16, 16)}, how="trace")

    return trace


@pytest.mark.parametrize("writer", ["1.6.0", "1.12.1"])
def test_check_fails_a_change_far_below_the_tolerance(writer, network, cli, tmp_path):
    path = network(writer, scale=1)
    assert cli("record", path, "-i", INPUT, "--torch", writer).code == 0
    assert cli("check", path).code == 0
    planted = plant(tmp_path, "tanh", "return real() * (1 + 2e-5)")
    [result] = cli("check", path, "--import", planted, "--format", "json").results.values()
    assert ids(result["findings"]) == {"output-values", "call-changed"}
    assert cli("check", path, "--import", planted, "--rtol", "1e-4", "--atol", "3e-5").code == 0
    assert cli("check", path, "--no-optimiser").code == 0
    assert cli("check", path, "--no-optimiser", "--import", planted).code == 1


def test_migrate_lets_large_outputs_round_but_blocks_a_fault_in_float32(network, cli, tmp_path):
    path = network("1.12.1", scale=5000)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/migrate.toml").write_text(f'format = 1\n[models."net.pt"]\ninputs = ["{INPUT}"]\n')

    def migrated(*options):
        arguments = ["-o", tmp_path / "out", "--from", "1.12.1", "--no-install", "--format", "json"]
        [row] = cli("migrate", path.parent, *arguments, *options).json["results"]
        return row

    assert migrated()["outcome"] == "safe"
    assert cli("check", tmp_path / "out/net.pt", "--rtol", "1e-4", "--atol", "3e-5").code == 1
    planted = plant(tmp_path, "tanh", "return real() * (1.001 if args[0].dtype == torch.float32 else 1)")
    # The trusted release imports it too, and is left as it is.
    faulty = tmp_path / "faulty.py"
    faulty.write_text(f"import torch\nif torch.__version__.startswith('2.'):\n    import {planted.stem}\n")
    row = migrated("--import", faulty)
    assert row["outcome"] == "blocked" and "float32 itself is at fault" in str(row["findings"])
