"""Mutants of any operator: wrong values or a wrong gradient, in a seeded sample."""

import random
from dataclasses import dataclass

from bc_suite.findings import BcSuiteError, errors
from bc_suite.jobs.check import Fixture
from bc_suite.readers.requests import Job
from bc_suite.readers.workers import Worker
from generators.operators import exemptions
from generators.operators.planning import Planner, case_name
from generators.operators.samples import has_out
from quality.mutants.fates import MUTATE, Fate, first_failure, planted

MUTATIONS = ("values", "last-value", "gradient")
# Step functions, whose derivative is zero wherever it exists.
_STEPS = ("ceil", "floor", "round", "trunc", "sign", "eq", "ne", "lt", "le", "gt", "ge")


@dataclass(frozen=True)
class OperatorMutant:
    """`overloads` are the full names of those that are changed: all of the operator's, or one."""

    operator: str
    overloads: tuple[str, ...]
    mutation: str

    def __str__(self) -> str:
        return f"{self.overloads[0] if len(self.overloads) == 1 else self.operator} {self.mutation}"


def draw(worker: Worker, count: int, seed: int, *, one_overload: bool) -> list[OperatorMutant]:
    """From the public operators that return tensors. Nothing in the draw depends on the corpus."""
    mutable = worker.run(Job(MUTATE, "mutable_overloads"), dict[str, list[str]])
    pairs = [(name, mutation) for name in sorted(mutable) if exemptions.is_public(name) for mutation in MUTATIONS]
    generator = random.Random(seed)
    mutants = []
    for operator, mutation in generator.sample(pairs, min(count, len(pairs))):
        overloads = [generator.choice(mutable[operator])] if one_overload else mutable[operator]
        mutants.append(OperatorMutant(operator, tuple(overloads), mutation))
    return mutants


def _why_harmless(mutant: OperatorMutant, planner: Planner, called: bool) -> str | None:
    """A mutant that nothing caught counts as missed, unless one of these holds."""
    if reason := exemptions.reason(mutant.operator):
        return f"no archive can run it here: {reason}"
    if "empty" in mutant.operator and mutant.mutation != "gradient":
        return "its values are uninitialised"
    if mutant.mutation == "gradient" and mutant.operator.removeprefix("aten::").removesuffix("_") in _STEPS:
        return "its gradient is zero for every input, and so is 1% more"
    if called and mutant.mutation != "gradient":
        return None
    calls = planner.chosen(mutant.operator) if mutant.operator in planner.schemas else []
    if calls and all(call.is_alias for call in calls) and not called:
        return "TorchScript compiles it to another operator"
    if mutant.mutation == "gradient":
        overloads = [
            schema for schema in planner.schemas.get(mutant.operator, []) if schema.full_name in mutant.overloads
        ]
        if overloads and all(map(has_out, overloads)):
            return "torch differentiates no call with out="
        own = [call for call in calls if call.sample.schema in overloads]
        if not any(call.has_gradients for call in own or calls):
            return "torch has no gradient for any sample of it"
    return None


def try_mutant(planner: Planner, mutant: OperatorMutant, callers: list[Fixture]) -> Fate:
    torch = planner.worker.torch
    # The newest archive of the operator's own case is the likeliest to catch it.
    fixtures = sorted(callers, key=lambda fixture: fixture.case == case_name(mutant.operator))[::-1]
    with planted(torch, "plant_in_results", overloads=mutant.overloads, mutation=mutant.mutation) as worker:
        failure = first_failure(worker, fixtures)
    if failure is None:
        reason = _why_harmless(mutant, planner, called=bool(callers))
        if reason:
            return Fate(str(mutant), "harmless", reason)
        return Fate(str(mutant), "missed", f"{len(fixtures)} fixtures call it, and pass")
    with planted(torch, "plant_in_results", overloads=mutant.overloads, mutation="none") as control:
        if first_failure(control, [fixture for fixture in fixtures if fixture.name == failure.archive]):
            raise BcSuiteError(f"{failure.archive} fails with no regression planted in {mutant.operator}")
    failed_with = {finding.id for finding in errors(failure.findings)}
    if not failed_with & {"output-values", "gradient-values"}:
        # The planted kernel itself failed, which shows nothing about values.
        return Fate(str(mutant), "missed", f"{failure.archive} fails, but only with {', '.join(sorted(failed_with))}")
    return Fate(str(mutant), "caught", failure.archive)
