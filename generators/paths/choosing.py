"""Choosing the calls of an operator's paths, from those of its first case."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple, Self

from bc_suite.golden.drawing import HALF_DTYPES
from bc_suite.jobs.record.recorder import Recorder
from bc_suite.readers.observation import Outcome
from bc_suite.readers.workers import Worker
from bc_suite.schemas.schema import Schema
from generators.operators import draws
from generators.operators.choosing import Chosen, is_copy_of_another
from generators.operators.samples import Invocation, Sample, has_out, is_builtin
from generators.paths import trials, vacuity, wishes
from generators.paths.bases import bases
from generators.paths.operands import operands_of
from generators.paths.survey import Survey, survey
from generators.paths.trials import Call
from generators.paths.vacuity import Evidence
from generators.paths.wishes import Wish

_MEMORY_CAP = 3000
# The engine, which each CPU may choose for itself, decides how these round.
_BY_ENGINE = re.compile(r"quantized::.*(conv|linear|matmul|embedding|lstm|gru|rnn|cell)|aten::quantized_(lstm|gru)")
# Only torch's own kernels are the same on every CPU that they are the same on here.
_BY_LIBRARY = re.compile(r"conv|mm_?$|mv_?$|matmul|linear|dot|einsum|lstm|gru|rnn|attention|gelu|inner|linalg|cov")


class Vacuous(Exception):
    """Something that is not the operator would pass all the calls of an overload."""


class Kept(NamedTuple):
    call: Call
    outcome: Outcome

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.call.invocation.inputs, self.outcome.output)


def _is_storable(call: Call, outcome: Outcome) -> bool:
    if outcome.error is not None or call.is_differentiated != bool(outcome.gradients):
        return False
    halves = [tensor for tensor in outcome.tensors if tensor.dtype in HALF_DTYPES]
    return all(prod(tensor.shape) <= trials.MOST_IN_HALF for tensor in halves)


def _wishes(surveys: list[Survey], *, is_first_overload: bool) -> Iterator[Wish]:
    first, *others = surveys
    yield from wishes.of_first_call(first, is_first_overload=is_first_overload)
    if not has_out(first.sample.schema):
        for other in others[:1] if is_copy_of_another(first.sample.schema) else others:
            yield from wishes.of_other_mode(other)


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
        """With workers of its own, since a call that is tried may spoil one or ask for any amount of memory."""
        here, there = recorder.first.torch, recorder.second.torch
        settings = replace(here.settings, memory_cap=_MEMORY_CAP)
        with Worker(here.shared(settings)) as worker, Worker(there.shared(settings)) as elsewhere:
            yield cls(worker, elsewhere)

    def _surveys(self, samples: list[Sample]) -> list[Survey]:
        """The first is of a call that does something, if any is."""
        surveys = [survey(self.worker, sample) for sample in samples]
        return sorted(surveys, key=lambda each: not each.is_telling(self.worker))

    def _holds(self, call: Call, outcome: Outcome) -> bool:
        """Whether it hardly depends on rounding, the CPU, uninitialised memory or the strides of its operands."""
        (again,) = trials.run(self.elsewhere, [call.invocation])
        if draws.is_random(call.sample.schema):
            return again.error is None
        if not (trials.are_near(outcome, again) and trials.match(outcome, again)):
            return False
        dtypes = {operand.tensor.dtype for operand in operands_of(call.sample)}
        if dtypes & set(trials.WIDEST_DTYPES):  # No wider type can show that such a result is only noise.
            (near,) = trials.run(self.worker, [trials.nudged(call.invocation)])
            if not trials.are_near(outcome, near):
                return False
        is_contiguous = not any(operand.tensor.strides for operand in operands_of(call.sample))
        if is_contiguous and not dtypes & {"float32", "complex64", *HALF_DTYPES}:
            return True
        if dtypes & set(HALF_DTYPES) and outcome == again and not _BY_LIBRARY.search(call.sample.schema.name):
            return True
        (wide,) = trials.run(self.worker, [trials.widened(call.invocation)])
        return wide.error is not None or trials.are_near(outcome, wide)

    def _granted(self, wish: Wish) -> Kept | None:
        """The first alternative that holds and tells something, or else the first that holds."""
        untelling = []
        for call in wish:
            (outcome,) = trials.run(self.worker, [call.invocation])
            if not _is_storable(call, outcome):
                continue
            kept = Kept(call, outcome)
            if not vacuity.is_telling(call.sample.schema, kept.evidence):
                untelling.append(kept)
            elif self._holds(call, outcome):
                return kept
        return next((kept for kept in untelling if self._holds(*kept)), None)

    def _grant(self, wanted: Iterable[Wish]) -> Iterator[Kept]:
        invocations: list[Invocation] = []
        for wish in wanted:
            kept = self._granted(wish)
            if kept and not any(map(kept.call.invocation.is_same_call, invocations)):
                invocations.append(kept.call.invocation)
                yield kept

    def _of_overload(self, schema: Schema, family: list[Chosen], *, is_first_overload: bool) -> list[Call]:
        samples = bases(schema, family)
        if draws.is_random(schema):  # Its calls return moments, which no constant has.
            return [kept.call for kept in self._grant(wishes.without_tensors(samples[0]))]
        if all(operand.is_out for operand in operands_of(samples[0])):
            surveys, wanted = [], wishes.without_tensors(samples[0])
        else:
            surveys = self._surveys(samples)
            wanted = _wishes(surveys, is_first_overload=is_first_overload)
        granted = list(self._grant(wanted))
        evidence = _evidence_of(schema, family) + [kept.evidence for kept in granted]
        impostor = vacuity.impostor(schema, evidence)
        for kept in self._grant(wishes.against_impostors(surveys)) if impostor else ():
            if vacuity.impostor(schema, [*evidence, kept.evidence]) is None:
                return [each.call for each in (*granted, kept)]
        if impostor:
            raise Vacuous(f"{impostor} would pass every call of {schema.full_name}")
        return [kept.call for kept in granted]

    def choose(self, operator: str, family: list[Chosen]) -> list[Call]:
        """`family` are the calls that were chosen for the operator and its other forms. Raises Vacuous."""
        if _BY_ENGINE.match(operator) or vacuity.FIXED_PROPERTIES.fullmatch(operator.partition("::")[2]):
            return []
        own = [call.sample.schema for call in family if call.sample.schema.operator == operator and not call.is_alias]
        overloads = [schema for schema in dict.fromkeys(own) if not is_builtin(schema) or _maps_tensors(schema)]
        calls = []
        for position, schema in enumerate(sorted(overloads, key=has_out)):
            calls += self._of_overload(schema, family, is_first_overload=position == 0)
        return calls
