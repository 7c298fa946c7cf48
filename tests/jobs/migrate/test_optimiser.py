"""A model that the optimiser spoils from its second call on is named as such, with a step that works."""

import sys

import pytest

from bc_suite.golden import store
from tests.helpers import ids, saved

# The optimiser's own formula for the gradient gives NaN where relu gives 0.
SLOPE = """
class Model(torch.nn.Module):
    def forward(self, x):
        at = x.detach().requires_grad_()
        slope = torch.autograd.grad([(at.relu().pow(0.5) * 3 - 1).sum()], [at])[0]
        assert slope is not None
        return slope
"""


@pytest.fixture
def spoiled(worker, models):
    return saved(worker, models / "m.pt", SLOPE)


def test_record_keeps_the_first_results_and_check_names_the_optimiser(spoiled, cli):
    recorded = cli("record", spoiled, "-i", "[-1.0, 4.0]", "--python", sys.executable)
    assert recorded.code == 0 and "--no-optimiser" in recorded.out + recorded.err
    (result,) = store.load(spoiled).calls[0].results
    assert result.output.values == [0, 0.75]

    (failed,) = cli("check", spoiled, "--format", "json").results.values()
    assert ids(failed["findings"]) == {"output-values", "optimiser-changed"}
    assert failed["findings"][-1]["next_step"].endswith("check with --no-optimiser.")
    (passed,) = cli("check", spoiled, "--no-optimiser", "--format", "json").results.values()
    assert (passed["verdict"], passed["conditions"]) == ("pass", ["the optimiser off"])


def test_it_is_migrated_only_with_the_optimiser_off(spoiled, migrated, edit, cli, out):
    row = migrated()["m.pt"]
    assert row.outcome == "blocked" and row.cause.startswith("optimiser-changed")
    assert row.next_step.endswith("add no_optimiser = true.")
    edit("m.pt", "no_optimiser = true")
    row = migrated()["m.pt"]
    assert (row.outcome, row.conditions) == ("safe", ["the optimiser off"])
    assert cli("check", out).code == 0
