"""Trying guessed inputs in a worker."""

from collections import defaultdict

from bc_suite import guess
from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError
from bc_suite.golden.record import Conditions, Example, RecordedCall
from bc_suite.jobs.record.inputs import Inputs
from bc_suite.jobs.record.plan import Call, prepared
from bc_suite.jobs.record.recorder import Refused
from bc_suite.readers import lacks
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.probes import Probe, ProbedCall
from bc_suite.readers.workers import Worker

_MOST_CRASHES = 10
_MOST_OUTPUT_ELEMENTS = 1 << 23


class Prober:
    """Tries calls of one archive, which the worker knows as `name`."""

    def __init__(self, worker: Worker, archive: Archive, name: str, evaluate: bool) -> None:
        self._worker = worker
        self._archive = archive
        self._name = name
        self._evaluate = evaluate
        self._deaths: dict[str, list[WorkerDied]] = defaultdict(list)

    def __call__(self, method: str, inputs: list[object]) -> guess.Rejection | None:
        """None if the call has a usable result. Raises Refused if no other inputs could help."""
        deaths = self._deaths[method]
        # After a hang, or many crashes, each further try would cost as much again.
        if len(deaths) >= _MOST_CRASHES or any(died.hung for died in deaths):
            return guess.Unusable(str(deaths[-1]))
        try:
            call = prepared(self._archive, Call(inputs, method=method), Inputs(seed=0))
        except BcSuiteError as error:
            return guess.Unusable(str(error))
        try:
            answer = self._worker.ask(Probe(self._name, Example(calls=[call]), Conditions(eval=self._evaluate)))
        except WorkerDied as died:
            if died.stage == "load":
                raise Refused(str(died), None) from None
            deaths.append(died)
            return guess.Unusable(str(died))
        if answer.load_error is not None:
            raise Refused(answer.load_error, None)
        return _rejection(call, answer.calls[0])


def _rejection(call: RecordedCall, answer: ProbedCall) -> guess.Rejection | None:
    if answer.error is not None:
        if lacks.in_call(answer.error):
            raise Refused(answer.error, call)
        return guess.Raised(answer.error)
    if answer.elements > _MOST_OUTPUT_ELEMENTS:
        return guess.Unusable("the outputs are too large to store")
    if answer.blank:
        return guess.Uninformative()
    return None
