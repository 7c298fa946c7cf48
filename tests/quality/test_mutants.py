"""That `make mutants` tells a caught regression from a missed one."""

import pytest

from bc_suite.jobs.check import select
from bc_suite.schemas.live import take
from generators.operators.planning import Planner
from quality.mutants import operators, options
from quality.mutants.operators import OperatorMutant


@pytest.mark.parametrize("mutation", operators.MUTATIONS)
def test_a_mutant_is_caught_by_its_operators_fixtures(mutation, worker):
    mutant = OperatorMutant("aten::erf", ("aten::erf",), mutation)
    fate = operators.try_mutant(Planner(worker), mutant, select([], "op-erf"))
    assert fate.kind == "caught" and fate.proof.endswith("/op-erf.pt")


def test_a_mutant_that_no_fixture_meets_is_missed(worker):
    mutant = OperatorMutant("aten::erf", ("aten::erf",), "values")
    assert operators.try_mutant(Planner(worker), mutant, select([], "op-tanh")).kind == "missed"


def test_the_draw_depends_only_on_its_seed(worker):
    first, again, other = (operators.draw(worker, 20, seed, one_overload=False) for seed in (1, 1, 2))
    assert first == again != other


def test_pinning_is_skipped_with_its_reason_without_an_accelerator(torch, worker):
    if torch.build.accelerator:
        pytest.skip("this machine has an accelerator")
    schema = next(each for each in take(worker, with_yaml=False).options() if each.full_name == "aten::zeros")
    pinning = [each for each in options.mutants(schema) if each.mutation == "ignore:pin_memory"]
    (fate,) = options.try_mutants(torch, schema, pinning, [])
    assert (fate.kind, fate.proof) == ("skipped", "pinned memory needs an accelerator")
