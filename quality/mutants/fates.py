"""What becomes of a mutant, and the fixtures that could catch it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec import structs

from bc_suite.jobs.check import Checker, Fixture, Result, select
from bc_suite.readers.requests import Job
from bc_suite.readers.workers import Torch, Worker
from generators.operators import coverage

MUTATE = str(Path(__file__).parent.parent / "jobs" / "mutate.py")


@dataclass(frozen=True)
class Fate:
    """`proof` is the fixture that caught the mutant, or why it counts as missed, harmless or skipped."""

    mutant: str
    kind: Literal["caught", "missed", "harmless", "skipped"]
    proof: str


def planted(torch: Torch, function: str, **arguments: object) -> Worker:
    """A worker whose torch has a regression, however often it is restarted."""
    return Worker(torch, structs.replace(torch.setup, jobs=(Job(MUTATE, function, arguments),)))


def fixtures_by_operator() -> dict[str, list[Fixture]]:
    callers: dict[str, list[Fixture]] = {}
    for fixture in select([]):
        if isinstance(fixture, Fixture):
            for operator in coverage.called_by(fixture.path):
                callers.setdefault(operator, []).append(fixture)
    return callers


def first_failure(worker: Worker, fixtures: list[Fixture]) -> Result | None:
    checker = Checker()
    for fixture in fixtures:
        result = checker.check(worker, fixture)
        if result.verdict == "fail":
            return result
    return None
