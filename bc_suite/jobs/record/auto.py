"""`record --auto`: calls for an archive's methods, found by trying them under the recording torch."""

from dataclasses import dataclass

from msgspec.structs import replace

from bc_suite import guess
from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError, during
from bc_suite.golden.record import Conditions
from bc_suite.inputs.conversion import Inputs
from bc_suite.inputs.plan import Call
from bc_suite.jobs.record.prober import Prober, Walker
from bc_suite.readers import messages
from bc_suite.readers.reader import Reader
from bc_suite.readers.workers import Worker
from bc_suite.steps import placement, reach
from bc_suite.steps.model_file import ModelFile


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
        for miss in self.missed:
            if miss.method == "forward" or not self.examples:
                return miss
        return None


def guess_plan(
    reader: Reader, model: ModelFile, *, method: str | None = None, evaluate: bool = False, seed: int = 0
) -> GuessedPlan:
    """For one method, or for every public one. Raises Refused if the archive does not load, or lacks a device."""
    archive = model.archive
    under = replace(placement.for_recording(reader.torch, archive).conditions, eval=evaluate)
    with Worker(reader.torch) as worker, reader.torch.loadable(model.path) as name:
        signatures = archive.root.methods
        methods = [method] if method else guess.public_methods(archive)
        if not methods or not set(methods) <= set(signatures):
            listed = "".join(f"\n  {signature}" for signature in signatures.values()) or " none that can be parsed"
            wanted = f"method {method!r}" if method else "public method"
            raise BcSuiteError(f"the archive has no {wanted}; it has:{listed}", id="record-refused")
        with during(reader.progress, "guessing inputs"):
            guessed = guess.guess(archive, Prober(worker, archive, name, under), methods)
    with during(reader.progress, "aiming inputs at unreached code"):
        return _plan(_aimed(reader, archive, guessed, under, seed), signatures)


def _aimed(reader: Reader, archive: Archive, guessed: guess.Guess, under: Conditions, seed: int) -> guess.Guess:
    """With more examples, for the blocks that the first guesses leave unreached."""
    branching = reach.branching_of(archive)
    if branching is None or not guessed.examples:
        return guessed
    has_branches = any(block.children for block in branching.map.blocks)
    if not has_branches and not guessed.keeps_state:
        return guessed
    with Worker(reader.torch) as worker, reach.marked_copy(reader.torch, archive, branching.map) as name:
        walker = Walker(worker, archive, name, under, Inputs(seed), fresh=guessed.keeps_state)
        return guess.aimed(guessed, archive, branching, walker)


def _plan(guessed: guess.Guess, signatures: dict[str, str]) -> GuessedPlan:
    examples = []
    for example in guessed.examples:
        examples.append([Call(call.written, method=call.method) for call in example])
    missed = []
    for unguessed in guessed.unguessed:
        method = unguessed.method
        missed.append(Missed(signatures[method], method, unguessed.closest, _reason(unguessed.rejection)))
    return GuessedPlan(examples, missed)


def _reason(rejection: guess.Rejection) -> str:
    """On one line."""
    match rejection:
        case guess.Raised(error):
            return messages.reason(error)
        case guess.Uninformative():
            return "every output is empty or NaN"
        case guess.Unusable(reason):
            return " ".join(reason.split())
