"""Trying calls under a torch, without saving anything."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from bc_suite.findings import BcSuiteError
from bc_suite.golden.values import Tensor
from bc_suite.readers.observation import Outcome, WorkerDied
from bc_suite.readers.requests import Job
from bc_suite.readers.workers import Worker
from generators.operators.samples import Invocation

JOBS = str(Path(__file__).parent.parent / "jobs" / "operators.py")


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


def attempt(worker: Worker, invocations: Sequence[Invocation], seeds: Sequence[int] = (0,)) -> list[Attempt]:
    """A call that kills torch, or whose result can't be stored, counts as one that raises."""
    if not invocations:
        return []
    job = Job(JOBS, "attempt", {"calls": list(map(_request, invocations)), "seeds": list(seeds)})
    try:
        return worker.run(job, list[Attempt])
    except (WorkerDied, BcSuiteError) as error:
        if isinstance(error, BcSuiteError) and error.id != "worker-error":
            raise
        if len(invocations) == 1:
            return [Attempt([Outcome(error=str(error))])]
    return [attempt(worker, [invocation], seeds)[0] for invocation in invocations]
