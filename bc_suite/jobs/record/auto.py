"""`record --auto`: calls for an archive's methods, found by trying them under the recording torch."""

from dataclasses import dataclass
from pathlib import Path

from bc_suite import guess
from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError
from bc_suite.jobs.record.inputs import Inputs
from bc_suite.jobs.record.plan import Call, prepared
from bc_suite.jobs.record.recorder import Refused
from bc_suite.readers import lacks, messages
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.reader import Reader
from bc_suite.readers.trials import Attempt
from bc_suite.readers.workers import Worker

_MOST_CRASHES = 10
_MOST_OUTPUT_ELEMENTS = 1 << 23


@dataclass(frozen=True)
class Missed:
    """A method for which no inputs were found. `closest` are those that got furthest, and `reason` their error."""

    signature: str
    method: str
    closest: list[object] | None
    reason: str

    def __str__(self) -> str:
        return f"no inputs were found for {self.signature}: {self.reason}"


@dataclass(frozen=True)
class GuessedPlan:
    """Each example is a sequence of calls on one load."""

    examples: list[list[Call]]
    missed: list[Missed]

    @property
    def main_miss(self) -> Missed | None:
        """What keeps the examples from standing for the model: `forward` was missed, or every method was."""
        return next((miss for miss in self.missed if miss.method == "forward" or not self.examples), None)


class _Trials:
    """A hang, or many crashes, ends the trials of a method: each would cost as much again."""

    def __init__(self, worker: Worker, archive: Archive, name: str, evaluate: bool) -> None:
        self._worker, self._archive, self._name, self._evaluate = worker, archive, name, evaluate
        self._deaths: dict[str, list[WorkerDied]] = {}

    def __call__(self, method: str, inputs: list[object]) -> str | None:
        deaths = self._deaths.setdefault(method, [])
        if len(deaths) >= _MOST_CRASHES or any(died.hung for died in deaths):
            return str(deaths[-1])
        try:
            call = prepared(self._archive, Call(inputs, method=method), Inputs(seed=0))
        except BcSuiteError as error:
            return str(error)
        try:
            answer = self._worker.ask(Attempt(self._name, method, call.inputs, self._evaluate))
        except WorkerDied as died:
            if died.stage == "load":
                raise Refused(str(died), None) from None
            deaths.append(died)
            return str(died)
        if answer.load_error is not None:
            raise Refused(answer.load_error, None)
        if answer.error and lacks.in_call(answer.error):
            raise Refused(answer.error, call)
        if answer.elements > _MOST_OUTPUT_ELEMENTS:
            return "the outputs are too large to store"
        return guess.UNINFORMATIVE if answer.blank else answer.error


def guess_plan(reader: Reader, path: Path, *, method: str | None = None, evaluate: bool = False) -> GuessedPlan:
    """For one method, or for every public one. Raises Refused if the archive does not load, or lacks a device."""
    with Archive.open(path) as archive, Worker(reader.torch) as worker, reader.torch.loadable(path) as name:
        archive.verify()
        signatures = archive.root.methods
        methods = [method] if method else guess.public_methods(archive)
        if not methods or not set(methods) <= set(signatures):
            listed = "".join(f"\n  {signature}" for signature in signatures.values()) or " none that can be parsed"
            wanted = f"method {method!r}" if method else "public method"
            raise BcSuiteError(f"the archive has no {wanted}; it has:{listed}", id="record-refused")
        guessed = guess.guess(archive, _Trials(worker, archive, name, evaluate), methods)
    return GuessedPlan(
        [[Call(call.inputs, method=call.method) for call in example] for example in guessed.examples],
        [
            Missed(signatures[each.method], each.method, each.closest, messages.reason(each.error))
            for each in guessed.unguessed
        ],
    )
