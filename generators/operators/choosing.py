"""Choosing the calls of each operator in a family, by trying candidates under one torch."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from math import prod

import numpy as np

from bc_suite.golden import values
from bc_suite.golden.values import Tensor, Value, tensors_in
from bc_suite.readers.workers import Worker
from bc_suite.schemas.schema import Schema
from generators.operators import draws, guesses, invariants, variants
from generators.operators.attempts import Attempt, attempt, marked
from generators.operators.hints import hint
from generators.operators.samples import Given, Invocation, Sample, has_out, is_builtin, is_copy_of_another

Captured = Mapping[str, list[dict[str, Value]]]

_SMALL = 120
_LARGE = 1000
_DONORS_TRIED = 3
_OVERLOADS_VARIED = 3
_SAMPLES_KEPT = 6
# A fifth of the tolerance: a call that float32 rounding moves by more would not hold on another machine.
_ROUNDING = {"rtol": 2e-5, "atol": 6e-6}


@dataclass(frozen=True)
class Chosen:
    """A call that works, with what it returns. An alias is an operator that the compiler replaces with another."""

    sample: Sample
    invocation: Invocation
    output: Value
    is_alias: bool
    has_gradients: bool


def _invocation(sample: Sample) -> Invocation:
    invocation = sample.invocation()
    floats = [position for position, value in enumerate(invocation.inputs) if variants.is_float(value)]
    has_gradients = sample.with_gradients and "quantized" not in sample.schema.operator
    return marked(invocation, floats if has_gradients else [])


def _elements(*held: Value) -> int:
    return sum(prod(tensor.shape) for value in held for tensor in tensors_in(value))


def _survives_rounding(single: Attempt, double: Attempt) -> bool:
    if double.error is not None:
        return True
    left, right = (tensors_in(tried.outcomes[0].output) for tried in (single, double))
    if len(left) != len(right):
        return False
    for one, other in zip(left, right, strict=True):
        if not one.has_elements:
            continue
        if one.shape != other.shape or not np.allclose(one.array(), other.array(), equal_nan=True, **_ROUNDING):
            return False
    return True


def inputs_of(schema: Schema) -> set[tuple[str, str]]:
    return {(argument.name, argument.type) for argument in schema.arguments if not argument.is_out}


@dataclass
class Family:
    """An operator with its in-place, copying and `out=` forms, which borrow its calls."""

    worker: Worker
    captured: Captured
    chosen: list[Chosen] = field(default_factory=list)
    varied: int = 0

    def _try(self, sample: Sample, most_elements: int) -> Chosen | None:
        sample = invariants.specified(sample)
        invocation = _invocation(sample)
        if _elements(*invocation.inputs) > most_elements:
            return None
        is_random = draws.is_random(sample.schema) and sample.returned != "result"
        (tried,) = attempt(self.worker, [invocation], seeds=[0] if is_random else [0, 1])
        outcome = tried.outcomes[0]
        if tried.error is not None or outcome != tried.outcomes[-1] or _elements(outcome.output) > most_elements:
            return None
        outputs = tensors_in(outcome.output)
        if outputs and not _elements(outcome.output):
            return None
        if invariants.has_library_strides(sample, outputs):
            return self._try(replace(sample, returned="result.contiguous()"), most_elements)
        if _is_out_of_domain(invocation, outputs):
            positive = variants.positive(sample)
            return self._try(positive, most_elements) if positive != sample else None
        if not is_random and any(map(variants.is_float, invocation.inputs)):
            (double,) = attempt(self.worker, [variants.retyped(sample, "float64").invocation()])
            if not _survives_rounding(tried, double):
                return None
        is_alias = sample.schema.operator not in tried.operators and not is_builtin(sample.schema)
        return Chosen(
            sample, marked(invocation, tried.differentiable), outcome.output, is_alias, bool(tried.differentiable)
        )

    def _first(self, alternatives: Iterable[Sample], most_elements: int = _SMALL) -> Chosen | None:
        for sample in alternatives:
            call = self._try(sample, most_elements)
            if call:
                return call
        return None

    def _keep(self, alternatives: Iterable[Sample], most_elements: int = _SMALL) -> Chosen | None:
        call = self._first(alternatives, most_elements)
        if call:
            self._add(call)
        return call

    def _add(self, call: Chosen) -> None:
        if not any(call.invocation.is_same_call(known.invocation) for known in self.chosen):
            self.chosen.append(call)

    def _of(self, schema: Schema) -> list[Chosen]:
        return [call for call in self.chosen if call.sample.schema == schema]

    def _take_captured(self, schema: Schema) -> None:
        samples = [Sample(schema, arguments) for arguments in self.captured.get(schema.full_name, [])]
        for sample in samples[:_SAMPLES_KEPT]:
            call = self._keep(variants.livened(sample))
            if call and (call.is_alias or is_copy_of_another(schema)):
                return
        if not any(map(_takes_floats, self._of(schema))) and not hint(schema):
            self._keep((livened for sample in samples for livened in variants.livened(sample)), _LARGE)

    def _donors(self, schema: Schema) -> list[Chosen]:
        """The calls so far whose overloads are most like this one."""
        donors = [call for call in self.chosen if not is_builtin(call.sample.schema)]
        donors.sort(key=lambda donor: len(inputs_of(schema) ^ inputs_of(donor.sample.schema)))
        return donors[:_DONORS_TRIED]

    def _take_guessed(self, schema: Schema) -> None:
        borrowed = [guesses.borrowed(schema, donor.sample) for donor in self._donors(schema)]
        made = list(guesses.from_schema(schema))
        # An in-place form can't broadcast or promote its first tensor, so the borrowed calls may all fail.
        self._keep([*made[:1], *borrowed] if hint(schema) else [*borrowed, *made], _LARGE)

    def _take_out(self, schema: Schema) -> None:
        """Each `out` has the dtype that the same call returns without it."""
        outs = [argument.name for argument in schema.arguments if argument.is_out]
        for donor in self._donors(schema):
            results = donor.output.items if isinstance(donor.output, values.Tuple) else [donor.output]
            if len(results) == len(outs) and donor.sample.returned == "result":
                empties = {name: _empty_like(result) for name, result in zip(outs, results, strict=True)}
                sample = replace(guesses.borrowed(schema, donor.sample).changed(empties), with_gradients=False)
                call = self._first([sample])
                if call and not _has_new_nans(call.output, donor.output):
                    self._add(call)
                    return

    def _vary(self, base: Chosen, *, fully: bool) -> None:
        sample, schema = replace(base.sample, returned="result"), base.sample.schema
        plain = self._keep([variants.at_defaults(sample, ["dtype"])])  # Or float32's own kernel would never run.
        if plain:
            sample = replace(plain.sample, returned="result")
        self._keep([variants.at_defaults(sample, sample.arguments)])
        for mode in variants.modes(sample, [call.sample for call in self._of(schema)]):
            self._keep([mode])
        for numbered in variants.optional_numbers(sample, [call.sample for call in self._of(schema)]):
            self._keep([numbered])
        forward = replace(sample, with_gradients=False)
        if invariants.takes_any_value(schema):
            if schema.name != "mode":  # Whether NaNs count as equal is left open.
                self._keep(variants.non_finite(forward))
            if not invariants.returns_positions(schema):
                self._keep(variants.on_boundaries(sample))
            if invariants.returns_positions(schema) or re.fullmatch("a?m(ax|in)|(nan)?median", schema.name):
                self._keep(variants.tied(sample))
        if fully:
            self._vary_tensors(base, sample)

    def _vary_tensors(self, base: Chosen, sample: Sample) -> None:
        """Other dtypes, shapes, strides and magnitudes, which one overload of a family gets for all."""
        forward = replace(sample, with_gradients=False)
        is_view = "(a" in sample.schema.returns
        if not any(map(_starts_with_integers, self._of(sample.schema))):
            self._keep([variants.retyped(forward, "int64")])
        self._keep([variants.zero_dimensional(forward)])
        if not is_view and _is_elementwise(base):
            self._lengthen(base, sample)
        self._keep(variants.non_contiguous(invariants.factored(forward)))
        tiny = self._first([variants.tiny(forward)])
        # A result that is tiny too lies within the tolerance, whatever it is.
        if tiny and not is_view and _depends_on_scale(tiny.output):
            self._add(tiny)

    def _lengthen(self, base: Chosen, sample: Sample) -> None:
        for signs in ([1, -1], [1]):
            longer = self._first([variants.lengthened(sample, signs)])
            if longer and not _has_new_nans(longer.output, base.output):
                self._add(longer)
                return

    def _take_tensor_calls(self, schema: Schema) -> None:
        steps = [self._take_captured, self._take_guessed]
        if is_copy_of_another(schema) and self.chosen:
            steps.reverse()  # The original's sample is better than what some other operator passed to the copy.
        for take in steps:
            if not self._of(schema):
                take(schema)
        calls = self._of(schema)
        if not calls:
            return
        base = next(filter(_takes_floats, calls), calls[0])
        if base.is_alias or not base.sample.tensors:
            return
        if schema.namespace == "aten" and not is_copy_of_another(schema) and self.varied < _OVERLOADS_VARIED:
            self._vary(base, fully=not self.varied)
            self.varied += 1

    def choose(self, schemas: list[Schema]) -> list[Chosen]:
        def stage(schema: Schema) -> tuple[bool, bool, bool]:
            return has_out(schema), is_copy_of_another(schema), schema.full_name not in self.captured

        for schema in sorted(schemas, key=stage):
            if is_builtin(schema) and schema.namespace != "quantized":
                for sample in guesses.of_builtin(schema):
                    self._keep([sample])
            elif has_out(schema):
                self._take_out(schema)
            elif draws.is_random(schema):
                for sample in draws.samples(schema):
                    self._keep([sample])
            else:
                self._take_tensor_calls(schema)
        return self.chosen


def _has_nans(output: Value) -> bool:
    return any("nan" in (tensor.values or ()) for tensor in tensors_in(output))


def _has_new_nans(output: Value, usual: Value) -> bool:
    """A NaN that was not meant says little about the operator."""
    return _has_nans(output) and not _has_nans(usual)


def _is_out_of_domain(invocation: Invocation, outputs: list[Tensor]) -> bool:
    """Whether finite numbers gave nothing but NaN."""
    given = {number for value in invocation.inputs for tensor in tensors_in(value) for number in tensor.values or ()}
    results = {number for tensor in outputs for number in tensor.values or ()}
    return results == {"nan"} and not given & {"nan", "inf", "-inf"}


def _starts_with_integers(call: Chosen) -> bool:
    tensors = list(call.sample.tensors.values())
    return bool(tensors) and tensors[0].dtype == "int64"


def _takes_floats(call: Chosen) -> bool:
    return any(map(variants.is_float, call.invocation.inputs))


def _is_elementwise(call: Chosen) -> bool:
    shapes = [tensor.shape for tensor in call.sample.tensors.values()]
    return isinstance(call.output, Tensor) and call.output.shape == shapes[0]


def _empty_like(result: Value) -> Given:
    def empty(tensor: Tensor) -> Tensor:
        return Tensor(tensor.dtype, [0], values=[])

    def zeroed(tensor: Tensor) -> Tensor:
        return values.from_array(np.zeros(tensor.shape, tensor.carrier))

    # torch resizes a single `out`, but not those in a list.
    return values.map_tensors(result, empty if isinstance(result, Tensor) else zeroed)


def _depends_on_scale(output: Value) -> bool:
    floats = [tensor.array() for tensor in tensors_in(output) if variants.is_float(tensor)]
    return any(np.ptp(array[np.isfinite(array)]) > 0.001 for array in floats if np.isfinite(array).any())
