"""Trying calls under a torch, without saving anything."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from bc_suite.findings import BcSuiteError
from bc_suite.golden.values import Tensor
from bc_suite.readers.observation import Outcome, WorkerDied
from bc_suite.readers.requests import Job
from bc_suite.readers.workers import Worker
from generators.operators.samples import Invocation

JOBS = str(Path(__file__).parent.parent / "jobs" / "operators.py")
T = TypeVar("T")


class Attempt(msgspec.Struct):
    """What came of a call: an outcome per seed, the inputs that it has gradients for, and its compiled operators."""

    outcomes: list[Outcome]
    differentiable: list[int] = []
    operators: list[str] = []

    @property
    def error(self) -> str | None:
        return self.outcomes[0].error


def marked(invocation: Invocation, positions: Sequence[int]) -> Invocation:
    """With exactly the inputs at `positions` requiring grad."""
    inputs = [
        msgspec.structs.replace(value, requires_grad=position in positions) if isinstance(value, Tensor) else value
        for position, value in enumerate(invocation.inputs)
    ]
    return msgspec.structs.replace(invocation, inputs=inputs)


def _request(invocation: Invocation) -> dict[str, object]:
    wanted = [at for at, value in enumerate(invocation.inputs) if isinstance(value, Tensor) and value.requires_grad]
    return {"source": invocation.source("attempt"), "inputs": marked(invocation, []).inputs, "differentiate": wanted}


def surviving(ask: Callable[[Sequence[Invocation]], list[T]], invocations: Sequence[Invocation]) -> list[T | Outcome]:
    """What `ask` gives for each. A call that kills torch, or whose result can't be stored, gets that as its error."""
    if not invocations:
        return []
    try:
        return list(ask(invocations))
    except (WorkerDied, BcSuiteError) as error:
        if isinstance(error, BcSuiteError) and error.id != "worker-error":
            raise
        if len(invocations) == 1:
            return [Outcome(error=str(error))]
    return [surviving(ask, [invocation])[0] for invocation in invocations]


def attempt(worker: Worker, invocations: Sequence[Invocation], seeds: Sequence[int] = (0,)) -> list[Attempt]:
    def ask(batch: Sequence[Invocation]) -> list[Attempt]:
        job = Job(JOBS, "attempt", {"calls": list(map(_request, batch)), "seeds": list(seeds)})
        return worker.run(job, list[Attempt])

    return [Attempt([each]) if isinstance(each, Outcome) else each for each in surviving(ask, invocations)]
