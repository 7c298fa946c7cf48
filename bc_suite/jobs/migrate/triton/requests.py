"""Finding calls at a config's declared shapes that the model takes: at batch 1, and at the limit."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from bc_suite import guess
from bc_suite.findings import BcSuiteError
from bc_suite.golden.drawing import Draw
from bc_suite.golden.record import Conditions, Example, RecordedCall
from bc_suite.golden.values import Value, tensors_in
from bc_suite.jobs import record
from bc_suite.jobs.migrate.triton import operands
from bc_suite.jobs.migrate.triton.binding import Binding, form_of
from bc_suite.jobs.migrate.triton.config import VARIABLE, Port
from bc_suite.readers import lacks
from bc_suite.readers.observation import Outcome, WorkerDied
from bc_suite.readers.reader import Reader
from bc_suite.readers.replay import replay
from bc_suite.steps import reach
from bc_suite.steps.model_file import ModelFile

# For a variable size, after the one that the code suggests.
_SIZES = (16, 64, 224, 8, 1)
_MOST_OWN = 3
_Given = dict[str, Value]


@dataclass
class NotTaken(Exception):
    """No call was found for that batch. `call` is the likeliest that was tried, if one could be made."""

    batch: int | None
    call: RecordedCall | None
    error: str


@dataclass(frozen=True)
class _Recipe:
    """How to make up each input, by name."""

    shapes: dict[str, list[int]]
    draws: dict[str, Draw]


@dataclass
class RequestSearch:
    """For one model under the trusted release. Raises Refused or WorkerDied if no input can be to blame."""

    reader: Reader
    model: ModelFile
    binding: Binding
    conditions: Conditions
    batches: tuple[int | None, int | None]
    _failures: list[tuple[RecordedCall | None, str]] = field(default_factory=list)

    def examples(self, own: list[Example]) -> list[Example]:
        """The user's `own` lend their values where made-up ones are refused. Raises NotTaken."""
        least, most = self.batches
        real = [given for example in own for call in example.calls if (given := self.binding.by_name(call))]
        recipe = self._recipe(self._suggested())
        first = self._call(self._made(recipe)) if recipe else self._taken(self._refits(self._lent(real), least), least)
        self._failures.clear()
        last = self._taken(self._at_limit(recipe, self._lent(real)), most)
        sequences = [[first], [last], *self._without_optional(first), *self._for_branches(first)]
        examples: list[Example] = []
        for calls in sequences:
            if _example(calls) not in examples:
                examples.append(_example(calls))
        return examples

    def _suggested(self) -> _Given:
        inputs = guess.suggest(self.model.archive)
        return self._by_name(record.Call(inputs)) if inputs is not None else {}

    def _lent(self, real: list[_Given]) -> Iterator[_Given]:
        """Guessing is slow, so it comes last."""
        yield from real[:_MOST_OWN]
        for calls in self._guessed[:1]:
            yield calls[0]

    @cached_property
    def _guessed(self) -> list[list[_Given]]:
        plan = record.guess_plan(self.reader, self.model, method="forward")
        return [list(map(self._by_name, calls)) for calls in plan.examples]

    def _by_name(self, call: record.Call) -> _Given:
        with suppress(BcSuiteError):
            (example,) = record.examples_of(self.model, [[call]], record.Inputs(0))
            return self.binding.by_name(example.calls[0])
        return {}

    def _recipe(self, hints: _Given) -> _Recipe | None:
        """The first that gives finite results at the smallest batch, or else the first that gives any."""
        fallback = None
        for recipe in self._recipes(hints):
            outcome = self._outcome([self._made(recipe)])
            if outcome and _is_finite(outcome):
                return recipe
            if outcome:
                fallback = fallback or recipe
        return fallback

    def _recipes(self, hints: _Given) -> list[_Recipe]:
        ports, batch = self.binding.ports, self.batches[0]
        ladders = [operands.draws(port, hints.get(port.name)) for port in ports]
        recipes: list[_Recipe] = []
        for rung in zip(*ladders, strict=True):
            draws = {port.name: draw for port, draw in zip(ports, rung, strict=True)}
            for likes, size in [(hints, _SIZES[0]), *(({}, size) for size in _SIZES)]:
                shapes = {port.name: operands.shape_like(port, batch, likes.get(port.name), size) for port in ports}
                if _Recipe(shapes, draws) not in recipes:
                    recipes.append(_Recipe(shapes, draws))
        return recipes

    def _made(self, recipe: _Recipe, *, is_later: bool = False) -> _Given:
        given = {}
        for position, port in enumerate(self.binding.ports):
            draw = Draw(among=(port.signals[is_later],)) if port.signals else recipe.draws[port.name]
            try:
                seeded = replace(draw, seed=2 * position + is_later)
                given[port.name] = operands.drawn(port, recipe.shapes[port.name], seeded)
            except ValueError as error:
                raise NotTaken(self.batches[is_later], None, f"{port.name} is too large to make up: {error}") from None
        return given

    def _at_limit(self, recipe: _Recipe | None, lent: Iterable[_Given]) -> Iterator[_Given]:
        """If it can, with other variable sizes than the first call's, and a mask that hides something."""
        batch = self.batches[1]
        if recipe:
            padded = {name: operands.with_padding(draw) for name, draw in recipe.draws.items()}
            for draws in [padded] if padded == recipe.draws else [padded, recipe.draws]:
                same = {port.name: _resized(port, recipe, batch, is_varied=False) for port in self.binding.ports}
                varied = {port.name: _resized(port, recipe, batch, is_varied=True) for port in self.binding.ports}
                for shapes in [same] if varied == same else [varied, same]:
                    yield self._made(_Recipe(shapes, draws), is_later=True)
        yield from self._refits(lent, batch)

    def _refits(self, lent: Iterable[_Given], batch: int | None) -> Iterator[_Given]:
        for given in lent:
            refit = {}
            for port in self.binding.ports:
                if port.name in given:
                    shape = operands.shape_like(port, batch, given[port.name], _SIZES[0])
                    refit[port.name] = operands.refitted(port, shape, given[port.name])
            if self.binding.is_request(self._call(refit), batch):
                yield refit

    def _without_optional(self, call: RecordedCall) -> list[list[RecordedCall]]:
        given = self.binding.by_name(call)
        fewer = {port.name: given[port.name] for port in self.binding.needed if port.name in given}
        return [[self._call(fewer)]] if fewer != given and self._outcome([fewer]) else []

    def _for_branches(self, first: RecordedCall) -> Iterator[list[RecordedCall]]:
        """Those of the guesses that, once cut to the declared shapes, reach code that no earlier call does."""
        reached = self._reached([first])
        if reached is None or reached.is_all:
            return
        entered = _numbers(reached)
        for sequence in self._guessed:
            for variant in (sequence, list(map(operands.extremes_first, sequence))):
                refits = [refit for given in variant for refit in self._refits([given], self._batch_like(given))]
                calls = list(map(self._call, refits))
                reached = self._reached(calls) if calls else None
                if reached and _numbers(reached) - entered and self._outcome(refits):
                    entered |= _numbers(reached)
                    yield calls
                    break

    def _reached(self, calls: list[RecordedCall]) -> reach.Reached | None:
        return reach.measure(self.reader.worker, self.model.archive, [_example(calls)], self.conditions, rounds=1)

    def _batch_like(self, given: _Given) -> int | None:
        most = self.batches[1]
        form = form_of(next(iter(given.values()), None))
        if most is None or form is None or not form.shape:
            return self.batches[0]
        return min(max(form.shape[0], 1), most)

    def _taken(self, candidates: Iterable[_Given], batch: int | None) -> RecordedCall:
        for given in candidates:
            if self._outcome([given]):
                return self._call(given)
        raise NotTaken(batch, *self._failures[0])

    def _call(self, given: _Given) -> RecordedCall:
        return RecordedCall(inputs=self.binding.inputs(given))

    def _outcome(self, sequence: list[_Given]) -> Outcome | None:
        """That of the last call. None if one raises."""
        calls = list(map(self._call, sequence))
        try:
            seen = replay(
                self.reader.worker,
                self.model.path,
                [_example(calls)],
                graph=False,
                rounds=1,
                conditions=self.conditions,
            )
        except WorkerDied as died:
            if died.hung or died.stage == "load":
                raise
            self._failures.append((calls[0], str(died)))
            return None
        if seen.load_error is not None:
            raise record.Refused(seen.load_error, None)
        outcomes = seen.examples[0].first_round
        for call, outcome in zip(calls, outcomes, strict=True):
            if outcome.error is not None and lacks.in_call(outcome.error):
                raise record.Refused(outcome.error, call)
            if outcome.error is not None:
                self._failures.append((call, outcome.error))
                return None
        return outcomes[-1]


def _example(calls: list[RecordedCall]) -> Example:
    return Example(modes=["no_grad"], calls=calls)


def _numbers(reached: reach.Reached) -> set[int]:
    """Each measurement has blocks of its own, which it numbers alike."""
    return {block.number for block in reached.entered}


def _resized(port: Port, recipe: _Recipe, batch: int | None, *, is_varied: bool) -> list[int]:
    shape = []
    for wanted, size in zip(port.shape(batch), recipe.shapes[port.name], strict=True):
        if wanted != VARIABLE:
            shape.append(wanted)
        elif is_varied:
            shape.append(2 * size if size <= 32 else size // 2)
        else:
            shape.append(size)
    return shape


def _is_finite(outcome: Outcome) -> bool:
    return all(np.isfinite(tensor.array()).all() for tensor in tensors_in(outcome.output) if tensor.has_elements)
