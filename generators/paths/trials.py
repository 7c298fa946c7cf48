"""Trying a call, and judging whether its result would hold on another machine."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import prod

import numpy as np
from msgspec import structs

from bc_suite.compare import digests, runs, small
from bc_suite.compare.closeness import EXACT, TOLERANCES, Bounds, beyond
from bc_suite.compare.outputs import Comparison
from bc_suite.golden import values
from bc_suite.golden.drawing import HALF_DTYPES
from bc_suite.golden.record import Conditions, Expected, RecordedCall
from bc_suite.golden.values import Tensor, Value
from bc_suite.readers.observation import Outcome
from bc_suite.readers.requests import Job
from bc_suite.readers.workers import Worker
from generators.operators import invariants
from generators.operators.attempts import JOBS, marked, surviving
from generators.operators.samples import Invocation, Sample, has_out, mutates_first
from generators.paths.operands import operands_of

CONDITIONS = Conditions(gradients=True, aliases=True, threads=2)
_MOST_SPELLED = 8
# One step of a half type is more than a wrong element in a sum would be, so such results are stored whole.
MOST_IN_HALF = 400
# How much of its tolerance a result may use up here; and how many deviations of its noise a digest must allow.
_SHARE = 0.25
_SHARE_IN_HALF = 0.5
_DEVIATIONS = 8
WIDEST = ("float64", "complex128")
_NUDGE, _NUDGE_IN_WIDEST = 2**-22, 3e-14


@dataclass(frozen=True)
class Call:
    """A sample, to be differentiated for these of its floats. With none, it is run under `no_grad`.

    An in-place call writes to its input, and so has no gradient, unless it is made `on_copy`.
    """

    sample: Sample
    gradients: range = range(0)
    on_copy: bool = False
    is_refused: bool = False
    is_detached: bool = False

    @cached_property
    def invocation(self) -> Invocation:
        sample = replace(self.sample, copies_first=self.on_copy, passes_numbers=True)
        if self.is_refused:
            return sample.invocation()
        if not invariants.settles_ties(sample):
            sample = invariants.specified(sample)
        if invariants.is_transform(sample.schema) or sample.schema.name == "stft":
            sample = replace(sample, returned="result.contiguous()")
        elif sample.returned != "result" and "indices" in sample.schema.returns:
            sample = replace(sample, returned=f"result[0], {sample.returned}")
        invocation = sample.invocation()
        writes_to_input = has_out(sample.schema) or (mutates_first(sample.schema) and not self.on_copy)
        if writes_to_input or not sample.with_gradients:
            return invocation
        floats = [at for at, value in enumerate(invocation.inputs) if _is_differentiable(value)]
        return marked(invocation, floats[self.gradients.start : self.gradients.stop])

    @property
    def is_differentiated(self) -> bool:
        return any(tensor.requires_grad for tensor in values.tensors_in(*self.invocation.inputs))


def _is_differentiable(value: Value) -> bool:
    return isinstance(value, Tensor) and value.carrier.kind in "fc"


# Alternatives, of which the first that serves is kept.
Wish = Iterator[Call]


def with_and_without_gradients(samples: Iterable[Sample], *, with_gradients: bool) -> Wish:
    for sample in samples:
        # torch refuses a gradient for some of the later operands, such as running statistics.
        operands = len(operands_of(sample)) if with_gradients else 0
        for count in sorted({operands, min(operands, 3), min(operands, 1)} - {0}, reverse=True):
            yield Call(sample, gradients=range(count))
        yield Call(sample)


def stored(tensor: Tensor) -> Tensor:
    """A result as its golden keeps it."""
    if not tensor.has_elements or prod(tensor.shape) <= _MOST_SPELLED or tensor.dtype in HALF_DTYPES:
        return tensor
    return digests.digested(tensor)


def run(worker: Worker, invocations: Sequence[Invocation]) -> list[Outcome]:
    def ask(batch: Sequence[Invocation]) -> list[Outcome]:
        calls = [{"source": call.source("attempt"), "inputs": call.inputs} for call in batch]
        return worker.run(Job(JOBS, "try_paths", {"calls": calls, "conditions": CONDITIONS}), list[Outcome])

    return surviving(ask, invocations)


def run_samples(worker: Worker, samples: Iterable[Sample]) -> list[Outcome]:
    return run(worker, [Call(sample).invocation for sample in samples])


def _with_tensors(invocation: Invocation, change: Callable[[Tensor], Tensor]) -> Invocation:
    return structs.replace(invocation, inputs=[values.map_tensors(value, change) for value in invocation.inputs])


def contiguous(invocation: Invocation) -> Invocation:
    return _with_tensors(invocation, partial(structs.replace, strides=None, layout="strided"))


def widened(invocation: Invocation) -> Invocation:
    """The same call in float64."""

    def widen(tensor: Tensor) -> Tensor:
        if tensor.carrier.kind not in "fc":
            return tensor
        wide = np.result_type(tensor.carrier, "float64")
        data = tensor.array().astype(wide).tobytes()
        return structs.replace(tensor, dtype=wide.name, drawn=None, values=None, data=data)

    return _with_tensors(invocation, widen)


def finite(invocation: Invocation) -> Invocation:
    """The same call, with a half for each NaN and infinity."""

    def tame(tensor: Tensor) -> Tensor:
        if tensor.carrier.kind not in "fc":
            return tensor
        elements = np.nan_to_num(tensor.array(), nan=0.5, posinf=0.5, neginf=0.5)
        return structs.replace(tensor, drawn=None, values=None, data=elements.tobytes())

    return _with_tensors(invocation, tame)


def _times(tensor: Tensor, factor: float) -> Tensor:
    return structs.replace(tensor, drawn=None, data=(tensor.array() * factor).tobytes())


def nudged(invocation: Invocation) -> Invocation:
    """The same call, rounding otherwise in the widest dtypes. Its ties are kept, and so are exact values."""

    def nudge(tensor: Tensor) -> Tensor:
        if tensor.dtype not in WIDEST or tensor.drawn is None or tensor.drawn.among:
            return tensor
        return _times(tensor, 1 + _NUDGE_IN_WIDEST)

    return _with_tensors(invocation, nudge)


def with_each_nudged(invocation: Invocation) -> Iterator[Invocation]:
    """One float32 input at a time, up and down: nudged together, a number and its scale would keep their ratio."""
    for position, value in enumerate(invocation.inputs):
        if not (isinstance(value, Tensor) and value.dtype == "float32" and value.drawn):
            continue
        for factor in (1 + _NUDGE, 1 - _NUDGE):
            inputs = list(invocation.inputs)
            inputs[position] = _times(value, factor)
            yield structs.replace(invocation, inputs=inputs)


def _is_near(tensor: Tensor, other: Tensor) -> bool:
    if tensor.shape != other.shape or tensor.has_elements != other.has_elements:
        return False
    if not tensor.has_elements:
        return True
    with np.errstate(all="ignore"):
        elements, others = tensor.array(), other.array().astype(tensor.carrier)
    usual = TOLERANCES.get(tensor.dtype, EXACT)
    if usual == EXACT or elements.tobytes() == others.tobytes():
        return bool(np.array_equal(elements, others, equal_nan=True))
    digest = stored(tensor).digest
    if digest:
        narrowed = structs.replace(tensor, values=None, data=others.tobytes())
        # The sums themselves may be near by luck, which another machine would not have.
        return _DEVIATIONS * digests.noise(digest, tensor, narrowed) <= digests.allowance(tensor)
    share = _SHARE_IN_HALF if tensor.dtype in HALF_DTYPES else _SHARE
    bounds = Bounds(usual.rtol * share, small.atol_for(elements, usual) * share)
    return not beyond(elements, others, bounds).any()


def are_near(outcome: Outcome, other: Outcome) -> bool:
    """Whether their tensors differ by only a small part of the tolerance."""
    tensors, others = outcome.tensors, other.tensors
    return other.error is None and len(tensors) == len(others) and all(map(_is_near, tensors, others))


def match(outcome: Outcome, other: Outcome) -> bool:
    """As `check` would judge them, element by element."""
    expected = Expected(output=outcome.output, mutated=outcome.mutated, gradients=outcome.gradients)
    return not any(runs.outcome(RecordedCall(), expected, other, Comparison()))
