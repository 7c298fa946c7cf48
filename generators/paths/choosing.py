"""Choosing the calls of an operator's paths, from those of its first case."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, Self

from bc_suite.jobs.record.recorder import Recorder
from bc_suite.readers.observation import Outcome
from bc_suite.readers.workers import Worker
from bc_suite.schemas.schema import Schema
from generators.operators import draws
from generators.operators.choosing import Chosen
from generators.operators.samples import Sample, has_out, is_builtin
from generators.paths import (
    backward,
    checks,
    corners,
    dimensions,
    edges,
    factories,
    holding,
    later_operands,
    modes,
    options,
    sparse,
    sweeps,
    trials,
    vacuity,
    views,
    wishes,
)
from generators.paths.bases import at_defaults, bases, plain
from generators.paths.effort import OF_FACTORIES, Effort, effort_for
from generators.paths.mixes import Mixer
from generators.paths.operands import operands_of
from generators.paths.shaping import Shaper
from generators.paths.survey import Survey, survey, with_gaps_in_outs
from generators.paths.trials import Call, Wish
from generators.paths.vacuity import Evidence

_MEMORY_CAP = 3000
_SECONDS = 5
# The engine, which each CPU may choose for itself, decides how these round.
_BY_ENGINE = re.compile(
    r"quantized::.*(conv|linear|matmul|embedding|lstm|gru|rnn|cell)|aten::quantized_(lstm|gru)|aten::quantize.*dynamic"
)


class Vacuous(Exception):
    """Something that is not the operator would pass all the calls of an overload."""


class Kept(NamedTuple):
    call: Call
    outcome: Outcome

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.call.invocation.inputs, self.outcome.output)


def _has_strided_out(kept: Kept) -> bool:
    return any(operand.is_out and operand.tensor.strides for operand in operands_of(kept.call.sample))


def _is_bare(sample: Sample) -> bool:
    """With a step before or after it, even the identity would not give the method's input."""
    return sample.returned == "result" and not views.has_view(sample)


def _maps_tensors(schema: Schema) -> bool:
    """From a list of them to another, as `meshgrid` does."""
    return schema.return_types == ("Tensor[]",) and schema.arguments[0].name == "tensors"


def _evidence_of(schema: Schema, family: list[Chosen]) -> list[Evidence]:
    """A result that its method reshapes would look like no identity."""
    own = [call for call in family if call.sample.schema == schema and "reshape" not in call.sample.returned]
    return [Evidence(call.invocation.inputs, call.output) for call in own]


@dataclass(frozen=True)
class Chooser:
    """`elsewhere` is the same torch, made to stand for another machine."""

    worker: Worker
    elsewhere: Worker

    @classmethod
    @contextmanager
    def beside(cls, recorder: Recorder) -> Iterator[Self]:
        """With workers of its own, since a call that is tried may spoil one or take any amount of memory or time."""
        here, there = recorder.first.torch, recorder.second.torch
        settings = replace(here.settings, memory_cap=_MEMORY_CAP, timeout=_SECONDS)
        with Worker(here.shared(settings)) as worker, Worker(there.shared(settings)) as elsewhere:
            yield cls(worker, elsewhere)

    def _survey(self, samples: list[Sample]) -> Survey:
        """Of the first call that does something, if any does."""
        for sample in samples:
            surveyed = survey(self.worker, sample)
            if surveyed.is_telling(self.worker):
                return surveyed
        return survey(self.worker, samples[0])

    def _holds(self, call: Call) -> bool:
        (outcome,) = trials.run(self.worker, [call.invocation])
        return holding.is_storable(call, outcome) and holding.holds(self.worker, self.elsewhere, call, outcome)

    def _granted(self, wish: Wish) -> Kept | None:
        """The first alternative that holds and tells something, or else the first that holds."""
        untelling = []
        for call in wish:
            (outcome,) = trials.run(self.worker, [call.invocation])
            if not holding.is_storable(call, outcome):
                continue
            kept = Kept(call, outcome)
            if not vacuity.is_telling(call.sample.schema, kept.evidence):
                untelling.append(kept)
            elif holding.holds(self.worker, self.elsewhere, call, outcome):
                return kept
        return next((kept for kept in untelling if holding.holds(self.worker, self.elsewhere, *kept)), None)

    def _add(self, wish: Wish, granted: list[Kept]) -> bool:
        """Whether the wish gave a call that was not among them."""
        kept = self._granted(wish)
        if kept is None or any(kept.call.invocation.is_same_call(each.call.invocation) for each in granted):
            return False
        granted.append(kept)
        return True

    def _grant(self, wanted: Iterable[Wish]) -> list[Kept]:
        granted: list[Kept] = []
        for wish in wanted:
            self._add(wish, granted)
        return granted

    def _modes(self, first: Survey, samples: list[Sample], variety: list[Sample]) -> list[Sample]:
        effort = effort_for(first)
        known = [first.sample, *(sample for sample in samples if sample is not first.sample)]
        usual = at_defaults(first.sample)
        if effort.sweeps and usual != first.sample and modes.is_sound(self.worker, usual):
            known.insert(0, usual)
        others = [plain(each) for each in variety if each.schema == first.sample.schema and operands_of(each)]
        chosen = modes.choose(self.worker, known, others, effort.modes)
        if not first.is_elementwise:
            chosen += islice(modes.in_other_ranks(self.worker, chosen, others), effort.modes // 2)
        if effort.varies_operands and first.image:  # It can be laid out channels-last.
            chosen.append(first.image)
        return chosen + [each for each in options.of(first.sample) if modes.is_sound(self.worker, each)]

    def _mix(self, first: Survey, shapers: list[Shaper], granted: list[Kept]) -> None:
        effort = effort_for(first)
        chosen = [shaper.sample for shaper in shapers]
        Mixer(self.worker, shapers).offer(effort.calls_for(len(chosen)), partial(self._add, granted=granted))
        wanted = [sparse.wishes(self.worker, first, chosen), backward.of_every_overload(first)]
        if not has_out(first.sample.schema):
            wanted.append(edges.wishes(first, self._holds))
        wanted.append(backward.of_rare_modes(first, chosen))
        if effort.corners:
            wanted.append(corners.wishes(shapers))
        if effort.sweeps:
            wanted += [sweeps.of_each_mode(self.worker, chosen), sweeps.of_each_value(self.worker, chosen)]
            wanted.append(backward.wishes(first, chosen))
        if effort.varies_operands:
            wanted += [later_operands.wishes(chosen), dimensions.wishes(self.worker, first, shapers[0])]
        for wish in chain(*wanted):
            self._add(wish, granted)

    def _at_checks(
        self, chosen: list[Sample], shortcuts: list[Sample], effort: Effort, granted: list[Kept]
    ) -> list[Call]:
        """The calls that are refused. Those that are accepted join the `granted`."""
        refused, accepted = checks.found(self.worker, self.elsewhere, chosen, effort, shortcuts)
        for sample in accepted:
            self._add(backward.if_sure(sample), granted)
        # Its results are random, and its refusals are not.
        for sample in modes.left_out_for_training(chosen):
            refused += checks.found(self.worker, self.elsewhere, [sample], effort).refused
        return refused

    def _refute_impostors(self, samples: list[Sample], evidence: list[Evidence]) -> list[Kept]:
        """One more call, if an identity or a constant would pass the others. Raises Vacuous."""
        schema = samples[0].schema
        impostor = vacuity.impostor(schema, evidence)
        if impostor is None:
            return []
        surveys = [survey(self.worker, sample) for sample in samples if operands_of(sample)]
        for kept in map(self._granted, wishes.against_impostors(surveys)):
            if kept and vacuity.impostor(schema, [*evidence, kept.evidence]) is None:
                return [kept]
        raise Vacuous(f"{impostor} would pass every call of {schema.full_name}")

    def _of_overload(
        self, schema: Schema, family: list[Chosen], variety: list[Sample], *, is_first: bool
    ) -> list[Call]:
        samples = bases(schema, family)
        if draws.is_random(schema) or all(operand.is_out for operand in operands_of(samples[0])):
            granted = self._grant(factories.wishes(samples[0]))
            refused = self._at_checks(samples[:1], [], OF_FACTORIES, granted)
        else:
            first = self._survey(samples)
            granted = self._grant(wishes.of_first_call(first, is_first_overload=is_first))
            chosen = self._modes(first, samples, variety)
            shapers = [Shaper.found(self.worker, mode) for mode in chosen]
            self._mix(first, shapers, granted)
            misused = [first.plain] if has_out(schema) else chosen  # Its `out` has its full size.
            shortcuts = corners.shortcuts(self.worker, shapers[0])
            refused = self._at_checks(misused, shortcuts, effort_for(first), granted)
        if draws.is_random(schema):  # Its calls return moments, which no constant has.
            return [kept.call for kept in granted] + refused
        if has_out(schema) and not any(map(_has_strided_out, granted)):
            self._add(map(Call, with_gaps_in_outs(self.worker, [kept.call.sample for kept in granted])), granted)
        evidence = _evidence_of(schema, family) + [kept.evidence for kept in granted if _is_bare(kept.call.sample)]
        granted += self._refute_impostors(samples, evidence)
        return [kept.call for kept in granted] + refused

    def choose(self, operator: str, family: list[Chosen], variety: list[Sample]) -> list[Call]:
        """`family` are the calls that were chosen for the operator and its other forms, and `variety` more of its own.

        Raises Vacuous.
        """
        if _BY_ENGINE.match(operator) or vacuity.FIXED_PROPERTIES.fullmatch(operator.partition("::")[2]):
            return []
        own = [call.sample.schema for call in family if call.sample.schema.operator == operator and not call.is_alias]
        overloads = [schema for schema in dict.fromkeys(own) if not is_builtin(schema) or _maps_tensors(schema)]
        calls = []
        for position, schema in enumerate(sorted(overloads, key=has_out)):
            calls += self._of_overload(schema, family, variety, is_first=position == 0)
        return calls
