"""Examples that differ from one that runs in one thing: an input, the number of calls, or a call that comes first."""

from collections.abc import Iterator

from bc_suite.archive.read import Archive
from bc_suite.guess import mutations
from bc_suite.guess.calls import NOTHING, Drawn, GuessedCall, GuessedExample
from bc_suite.guess.clues import Clues
from bc_suite.guess.examples import Guess
from bc_suite.guess.mutations import in_turn
from bc_suite.model.analysis import analyse
from bc_suite.script.constants import VARIABLE, literal
from bc_suite.script.signature import parameter_type
from bc_suite.script.source import Function

_MOST_CALLS = 300
_USUAL_REPEATS = (2, 5, 12, 40)


class Attempts:
    """For one test, of which there are these `clues`."""

    def __init__(self, archive: Archive, guessed: Guess, clues: Clues) -> None:
        self._archive = archive
        self._guessed = guessed
        self._clues = clues

    def near(self, example: GuessedExample) -> Iterator[GuessedExample]:
        streams = [self._with_changed(example, call) for call in _distinct(example)]
        if self._guessed.keeps_state and self._clues.reads_attribute:
            last = example[-1]
            # First, since both are known to run.
            yield from (example + other[-1:] for other in self._guessed.examples if other[-1].method == last.method)
            streams.append(self._repeated(example))
            streams.append([*example, other] for other in self._changed(last))
            streams += [self._after(opener, example) for opener in openers(self._guessed, last.method)]
        yield from in_turn(*streams)

    def _with_changed(self, example: GuessedExample, call: GuessedCall) -> Iterator[GuessedExample]:
        for other in self._changed(call):
            yield [other if each == call else each for each in example]

    def _repeated(self, example: GuessedExample) -> Iterator[GuessedExample]:
        named = [count + 2 for count in self._clues.counts]
        for times in sorted({*named, *_USUAL_REPEATS}):
            if len(example) + times <= _MOST_CALLS:
                yield example + example[-1:] * (times - 1)

    def _after(self, opener: GuessedCall, example: GuessedExample) -> Iterator[GuessedExample]:
        yield [opener, *example]
        for other in self._changed(opener):
            yield [other, *example]

    def _changed(self, call: GuessedCall) -> Iterator[GuessedCall]:
        """Only in the parameters that the test depends on, if it is known to depend on any."""
        method = self._archive.root.functions[call.method]
        slots = analyse(self._archive).flow.frames[method.member].parameters
        names = [parameter.arg for parameter, _ in method.parameters]
        positions = [position for position, name in enumerate(names) if slots[name] in self._clues.slots]
        return in_turn(*(self._changed_at(call, method, position) for position in positions or range(len(names))))

    def _changed_at(self, call: GuessedCall, method: Function, position: int) -> Iterator[GuessedCall]:
        inputs = self._extended(call, method, position)
        if inputs is None:
            return
        value = inputs[position]
        declared = self._archive.program.as_tuple(parameter_type(method.parameters[position][0]))
        for other in in_turn(mutations.of_value(value, declared, self._clues), self._alternatives(call, position)):
            changed = [*inputs[:position], other, *inputs[position + 1 :]]
            yield GuessedCall(call.method, changed)
            if isinstance(value, Drawn) and isinstance(other, Drawn):
                yield GuessedCall(call.method, [mutations.sized_alike(each, value, other) for each in changed])

    def _alternatives(self, call: GuessedCall, position: int) -> list[object]:
        study = self._guessed.studies[call.method]
        return study.space.alternatives(study.candidate, position)

    def _extended(self, call: GuessedCall, method: Function, position: int) -> list[object] | None:
        """The call's inputs, with the defaults spelled out as far as that position. None if one can't be."""
        inputs = list(call.inputs)
        for _, default in method.parameters[len(inputs) : position + 1]:
            value = literal(default)
            if value is VARIABLE:
                stand_ins = self._alternatives(call, len(inputs))
                if not stand_ins:
                    return None
                value = stand_ins[0]
            elif isinstance(value, tuple):
                value = list(value)
            inputs.append(NOTHING if value is None else value)
        return inputs


def openers(guessed: Guess, method: str) -> list[GuessedCall]:
    """A call of each other method that may change the module."""
    calls: dict[str, GuessedCall] = {}
    for first, *_ in guessed.examples:
        if first.method != method and guessed.studies[first.method].space.needs.keeps_state:
            calls.setdefault(first.method, first)
    return list(calls.values())


def _distinct(example: GuessedExample) -> list[GuessedCall]:
    return list({repr(call): call for call in example}.values())
