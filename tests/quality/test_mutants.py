"""That `make mutants` tells a caught regression from a missed one."""

import pytest

from bc_suite.jobs.check import select
from bc_suite.schemas.live import take
from generators.operators.planning import Planner
from quality.mutants import narrow, operators, options
from quality.mutants.narrow import NarrowMutant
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


def pinning_fates(torch, worker, operator, keyword):
    (schema,) = [schema for schema in take(worker, with_yaml=False).options() if schema.full_name == operator]
    pinning = [mutant for mutant in options.mutants(schema) if mutant.is_of_pinning]
    fates = options.try_mutants(torch, schema, pinning, select([], keyword))
    if fates[0].kind == "skipped":
        pytest.skip(fates[0].proof)
    return fates


def test_each_mutant_of_pinning_is_caught_by_the_archive_with_that_spelling(torch, worker):
    fates = pinning_fates(torch, worker, "aten::linspace", "schema-linspace.pt or schema-linspace-with")
    assert {fate.mutant: (fate.kind, fate.proof) for fate in fates} == {
        "linspace ignore:pin_memory": ("caught", "crafted/schema-linspace-with-pin_memory-true.pt"),
        "linspace false-as-true:pin_memory": ("caught", "crafted/schema-linspace-with-pin_memory.pt"),
        "linspace always:pin_memory": ("caught", "crafted/schema-linspace.pt"),
    }


def test_a_mutant_of_pinning_is_harmless_only_where_torch_never_pins(torch, worker):
    for operator, kind in (("_to_copy", "harmless"), ("blackman_window", "missed")):
        fates = pinning_fates(torch, worker, f"aten::{operator}", f"schema-{operator}-with")
        assert {fate.kind for fate in fates} == {kind}


@pytest.mark.parametrize(
    "fault", ["dtype:int8", "size:32768", "size:empty", "layout:1", "mode:no_grad", "identity:", "constant:1"]
)
def test_a_narrow_mutant_is_caught_by_its_operators_paths(fault, worker):
    fate = narrow.try_mutant(Planner(worker), NarrowMutant("aten::gcd", fault), select([], "op-gcd-paths"))
    assert (fate.kind, fate.proof) == ("caught", "2.13.0/op-gcd-paths.pt")


def test_a_narrow_mutant_is_missed_without_the_paths_and_by_another_operators(worker):
    fixtures = [fixture for fixture in select([], "op-gcd or op-lcm-paths") if fixture.case != "op-gcd-paths"]
    assert narrow.try_mutant(Planner(worker), NarrowMutant("aten::gcd", "dtype:int8"), fixtures).kind == "missed"
