"""Further examples, aimed at the blocks of code that the first guesses leave unreached."""

from dataclasses import dataclass, replace
from typing import Protocol

from bc_suite.archive.read import Archive
from bc_suite.guess.attempts import Attempts, openers
from bc_suite.guess.calls import GuessedCall, GuessedExample
from bc_suite.guess.clues import Clues
from bc_suite.guess.examples import Guess
from bc_suite.guess.mutations import in_turn
from bc_suite.model.blocks import CodeBlock
from bc_suite.model.branching import Branching

_MOST_WORK = 8000
_TRIALS_FOR_A_BLOCK = 150
_MOST_SEEDS = 3


class Walks(Protocol):
    """Makes calls under a real torch. `spent` is their work so far, of which a small call takes one."""

    spent: float

    def walk(self, example: GuessedExample) -> set[int] | None:
        """The numbers of the blocks that it would enter as the next example. None if it can't be recorded."""

    def keep(self, example: GuessedExample) -> None:
        """Makes it the next example, which moves on the stream that random inputs are drawn from."""


@dataclass(frozen=True)
class _Walked:
    example: GuessedExample
    entered: frozenset[CodeBlock]


def aimed(guessed: Guess, archive: Archive, branching: Branching, walker: Walks) -> Guess:
    aim = _Aim(guessed, archive, branching, walker)
    for example in [*guessed.examples, *_likeliest_of_unguessed(guessed)]:
        aim.adopt(example)
    if not aim.examples:
        return guessed
    aim.enter_the_rest()
    called = {call.method for example in aim.examples for call in example}
    unguessed = [each for each in guessed.unguessed if each.method not in called]
    return replace(guessed, examples=aim.examples + _of_other_methods(guessed, called), unguessed=unguessed)


def _likeliest_of_unguessed(guessed: Guess) -> list[GuessedExample]:
    """They may need another method to be called first."""
    examples = []
    for unguessed in guessed.unguessed:
        study = guessed.studies.get(unguessed.method)
        inputs = study.space.inputs(study.candidate) if study and guessed.keeps_state else None
        if inputs is not None:
            examples.append([GuessedCall(unguessed.method, inputs)])
    return examples


def _of_other_methods(guessed: Guess, called: set[str]) -> list[GuessedExample]:
    """A method that ran while guessing, and not here, keeps its examples: recording them says what is wrong."""
    return [example for example in guessed.examples if example[0].method not in called]


class _Aim:
    """An example that enters any new block is a seed for further ones. It is kept if that block computes something."""

    def __init__(self, guessed: Guess, archive: Archive, branching: Branching, walker: Walks) -> None:
        self.examples: list[GuessedExample] = []
        self._guessed = guessed
        self._archive = archive
        self._branching = branching
        self._walker = walker
        self._seeds: list[_Walked] = []
        self._entered: set[CodeBlock] = set()
        self._tried: set[str] = set()

    def adopt(self, example: GuessedExample) -> None:
        """Keeps it if it runs on a fresh load, alone or after a call of another method."""
        after_others = [[opener, *example] for opener in openers(self._guessed, example[0].method)]
        for attempt in [example, *after_others]:
            walked = self._walk(attempt)
            if walked:
                self._add_seed(walked)
                self._keep(attempt)
                return

    def enter_the_rest(self) -> None:
        aimed_at: set[CodeBlock] = set()
        most_work = self._walker.spent + _MOST_WORK
        while True:
            gates = [gate for gate in self._gates() if gate not in aimed_at]
            work_left = most_work - self._walker.spent
            if not gates or work_left <= 0:
                return
            aimed_at.add(gates[0])
            self._aim_at(gates[0], work_left / len(gates))

    def _wanted(self) -> list[CodeBlock]:
        return [block for block in self._branching.worth_reaching(self._entered) if block not in self._entered]

    def _gates(self) -> list[CodeBlock]:
        """The outermost blocks that are not entered, on the way to each that is wanted."""
        gates = []
        for wanted in self._wanted():
            gate = wanted
            while gate.parent and gate.parent not in self._entered:
                gate = gate.parent
            if gate.parent:
                gates.append(gate)
        return list(dict.fromkeys(gates))

    def _aim_at(self, gate: CodeBlock, work: float) -> None:
        if gate.test is None:
            return
        clues = Clues.behind(gate.test, self._branching)
        attempts = Attempts(self._archive, self._guessed, clues)
        last_trial = len(self._tried) + _TRIALS_FOR_A_BLOCK
        most_work = self._walker.spent + work
        while gate not in self._entered:
            streams = [attempts.near(seed.example) for seed in self._nearest_seeds(gate, clues)]
            for example in in_turn(*streams):
                if len(self._tried) >= last_trial or self._walker.spent >= most_work:
                    return
                if self._makes_progress(example):
                    break
            else:
                return

    def _nearest_seeds(self, gate: CodeBlock, clues: Clues) -> list[_Walked]:
        """Those that come to its test, and on the way enter most of the blocks that the test's parts are in."""
        on_the_way = {self._branching.map.holding(part) for part in clues.parts}
        arriving = [seed for seed in self._seeds if gate.parent in seed.entered]
        most = max((len(on_the_way & seed.entered) for seed in arriving), default=0)
        return [seed for seed in arriving if len(on_the_way & seed.entered) == most][:_MOST_SEEDS]

    def _makes_progress(self, example: GuessedExample) -> bool:
        walked = None if repr(example) in self._tried else self._walk(example)
        if walked is None or walked.entered <= self._entered:
            return False
        if not walked.entered.isdisjoint(self._wanted()):
            self._keep(example)
        self._add_seed(walked)
        return True

    def _walk(self, example: GuessedExample) -> _Walked | None:
        self._tried.add(repr(example))
        numbers = self._walker.walk(example)
        if numbers is None:
            return None
        return _Walked(example, self._branching.map.numbered(numbers))

    def _add_seed(self, walked: _Walked) -> None:
        self._seeds.append(walked)
        self._entered |= walked.entered

    def _keep(self, example: GuessedExample) -> None:
        self._walker.keep(example)
        self.examples.append(example)
