"""Mutants like torch's real regressions: an operator that is wrong in one dtype, size, layout or mode, or does nothing.

They are drawn from what torch's own samples show an operator to accept, so nothing in the draw depends on the corpus.
"""

import random
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from bc_suite.findings import errors
from bc_suite.jobs.check import Fixture
from bc_suite.readers.requests import Job
from bc_suite.readers.workers import Torch, Worker
from generators.operators import exemptions
from generators.operators.planning import Planner, case_name
from generators.paths import writing as paths
from quality.mutants.fates import MUTATE, Fate, first_failure, planted

KINDS = ("dtype", "size", "layout", "mode", "identity", "constant")
_CENSUS = str(Path(MUTATE).with_name("census.py"))
_CENSUS_SECONDS = 1800


@dataclass(frozen=True)
class NarrowMutant:
    """`fault` is a kind and what sets it off, such as `dtype:int8`. Every overload has it."""

    operator: str
    fault: str

    def __str__(self) -> str:
        return f"{self.operator} {self.fault.removesuffix(':')}"


def census(torch: Torch) -> dict[str, list[str]]:
    """By public operator, the faults that some valid call of it would show."""
    with Worker(torch.shared(replace(torch.settings, timeout=_CENSUS_SECONDS))) as patient:
        faults = patient.run(Job(_CENSUS, "census"), dict[str, list[str]])
    return {operator: each for operator, each in faults.items() if exemptions.is_public(operator)}


def draw(faults: dict[str, list[str]], count: int, seed: int) -> list[NarrowMutant]:
    """As many of each kind."""
    pools: dict[str, list[NarrowMutant]] = defaultdict(list)
    for operator in sorted(faults):
        for fault in faults[operator]:
            pools[fault.partition(":")[0]].append(NarrowMutant(operator, fault))
    generator = random.Random(seed)
    mutants = []
    for position, kind in enumerate(KINDS):
        share = len(range(position, count, len(KINDS)))
        mutants += generator.sample(pools[kind], min(share, len(pools[kind])))
    return mutants


def _why_harmless(mutant: NarrowMutant, planner: Planner) -> str | None:
    if reason := exemptions.reason(mutant.operator):
        return f"no archive can run it here: {reason}"
    if "empty" in mutant.operator:
        return "its values are uninitialised"
    calls = planner.chosen(mutant.operator) if mutant.operator in planner.schemas else []
    if calls and all(call.is_alias for call in calls):
        return "TorchScript compiles it to another operator"
    return None


def try_mutant(planner: Planner, mutant: NarrowMutant, fixtures: list[Fixture]) -> Fate:
    """Of the `fixtures`, only those of the operator's own cases can catch it, and only by the fault's own effect."""
    torch, case = planner.worker.torch, case_name(mutant.operator)
    own = [fixture for fixture in fixtures if fixture.case == paths.case_name(case)]
    own += [fixture for fixture in reversed(fixtures) if fixture.case == case]
    with planted(torch, "plant_narrowly", operator=mutant.operator, fault=mutant.fault) as worker:
        failure = first_failure(worker, own)
    if failure is None:
        reason = _why_harmless(mutant, planner)
        return Fate(str(mutant), "harmless" if reason else "missed", reason or f"its {len(own)} fixtures pass")
    with planted(torch, "plant_narrowly", operator=mutant.operator, fault="none:") as control:
        if first_failure(control, [fixture for fixture in own if fixture.name == failure.archive]):
            return Fate(str(mutant), "missed", f"{failure.archive} fails even with no fault in the planted kernel")
    failed_with = {finding.id for finding in errors(failure.findings)}
    if ("run-error" if mutant.fault == "size:empty" else "output-values") not in failed_with:
        return Fate(str(mutant), "missed", f"{failure.archive} fails, but only with {', '.join(sorted(failed_with))}")
    return Fate(str(mutant), "caught", failure.archive)
