"""Trying guessed inputs in a worker."""

import copy
import math
from collections import defaultdict

from bc_suite import guess
from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError
from bc_suite.golden.record import Conditions, Example, RecordedCall
from bc_suite.golden.values import tensors_in
from bc_suite.inputs.conversion import Inputs
from bc_suite.inputs.plan import Call, prepared
from bc_suite.jobs.record.recorder import Refused
from bc_suite.readers import lacks
from bc_suite.readers.gpus import DeviceFault
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.probes import Probe, Probed, ProbedCall
from bc_suite.readers.workers import Worker

_MOST_CRASHES = 10
_MOST_STEPS = 20_000
_MOST_OUTPUT_ELEMENTS = 1 << 23


class Prober:
    """Tries calls of one archive, which the worker knows as `name`."""

    def __init__(self, worker: Worker, archive: Archive, name: str, conditions: Conditions) -> None:
        self._worker = worker
        self._archive = archive
        self._name = name
        self._conditions = conditions
        self._deaths: dict[str, list[WorkerDied]] = defaultdict(list)

    def __call__(self, method: str, inputs: list[object]) -> guess.Rejection | None:
        """None if the call has a usable result. Raises Refused if no other inputs could help."""
        deaths = self._deaths[method]
        if _are_too_many(deaths):
            return guess.Unusable(str(deaths[-1]))
        try:
            call = prepared(self._archive, Call(inputs, method=method), Inputs(seed=0))
        except BcSuiteError as error:
            return guess.Unusable(str(error))
        try:
            answer = self._worker.ask(Probe(self._name, Example(calls=[call]), self._conditions))
        except WorkerDied as died:
            if died.stage == "load":
                raise Refused(str(died), None) from None
            deaths.append(died)
            return guess.Unusable(str(died))
        if answer.load_error is not None:
            raise Refused(answer.load_error, None)
        return _rejection(call, answer.calls[0], self._conditions)


class Walker:
    """Tries whole examples on the marked copy `name`, with the very values that a recording would draw from `source`.

    With `fresh`, each gets a load of its own. `spent` is the work that they have taken.
    """

    def __init__(
        self, worker: Worker, archive: Archive, name: str, conditions: Conditions, source: Inputs, *, fresh: bool
    ) -> None:
        self._worker = worker
        self._archive = archive
        self._name = name
        self._conditions = conditions
        self._source = source
        self._fresh = fresh
        self._deaths: list[WorkerDied] = []
        self._code_size = sum(len(source.text) for source in archive.sources.values())
        self._weights_size = sum(tensor.bytes_needed for tensor in archive.tensors)
        self.spent = 0.0

    def walk(self, example: guess.GuessedExample) -> set[int] | None:
        if _are_too_many(self._deaths):
            return None
        try:
            calls = self._prepared(example, copy.deepcopy(self._source))
            answer = self._worker.ask(
                Probe(self._name, Example(calls=calls), self._conditions, self._fresh, _MOST_STEPS)
            )
        except DeviceFault:
            raise
        except BcSuiteError:
            return None
        except WorkerDied as died:
            self._deaths.append(died)
            return None
        self.spent += self._cost(calls, answer)
        has_raised = answer.load_error is not None or any(call.error is not None for call in answer.calls)
        if has_raised or sum(call.elements for call in answer.calls) > _MOST_OUTPUT_ELEMENTS:
            return None
        return {number for call in answer.calls for number in call.entered}

    def keep(self, example: guess.GuessedExample) -> None:
        self._prepared(example, self._source)

    def _cost(self, calls: list[RecordedCall], answer: Probed) -> float:
        """Roughly in milliseconds, but the same on every machine, so that the guesses are too."""
        elements = sum(math.prod(tensor.shape) for call in calls for tensor in tensors_in(*call.inputs))
        cost = len(calls) * (1 + self._weights_size / 2e6) + elements / 1e4
        cost += sum(call.steps for call in answer.calls) / 20
        if self._fresh:
            cost += self._code_size / 1e3 + self._weights_size / 2e6
        return cost

    def _prepared(self, example: guess.GuessedExample, source: Inputs) -> list[RecordedCall]:
        return [prepared(self._archive, Call(call.written, method=call.method), source) for call in example]


def _are_too_many(deaths: list[WorkerDied]) -> bool:
    """After a hang, or many crashes, each further try would cost as much again."""
    return len(deaths) >= _MOST_CRASHES or any(died.hung for died in deaths)


def _rejection(call: RecordedCall, answer: ProbedCall, conditions: Conditions) -> guess.Rejection | None:
    if answer.error is not None:
        if lacks.in_call(answer.error, on_gpu=conditions.uses_gpu):
            raise Refused(answer.error, call)
        return guess.Unusable(answer.error) if answer.unbuilt else guess.Raised(answer.error)
    if answer.elements > _MOST_OUTPUT_ELEMENTS:
        return guess.Unusable("the outputs are too large to store")
    if answer.blank:
        return guess.Uninformative()
    return None
