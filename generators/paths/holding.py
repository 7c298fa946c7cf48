"""Whether the result of a call can be frozen: a golden can store it, and any sound torch would give it again."""

import re
from dataclasses import replace
from math import prod

import numpy as np

from bc_suite.golden.drawing import HALF_DTYPES
from bc_suite.golden.values import Tensor, tensors_in
from bc_suite.readers.observation import Outcome
from bc_suite.readers.workers import Worker
from generators.operators import draws, invariants
from generators.operators.samples import Invocation, Sample
from generators.paths import trials, views
from generators.paths.operands import operands_of
from generators.paths.trials import Call

# Only torch's own kernels are the same on every CPU that they are the same on here.
_BY_LIBRARY = re.compile(r"conv|mm_?$|mv_?$|matmul|linear|dot|einsum|lstm|gru|rnn|attention|gelu|inner|linalg|cov|corr")
_MOST_RESULTS = 250_000
# A golden spells them out.
_MOST_SCALES = 300


def _is_finite(tensor: Tensor) -> bool:
    return not tensor.has_elements or bool(np.isfinite(tensor.array()).all())


def _is_read_back_whole(tensor: Tensor) -> bool:
    """torch makes a sparse tensor dense by adding one times it, which spreads an infinity over a complex number."""
    return tensor.layout == "strided" or tensor.carrier.kind != "c" or _is_finite(tensor)


def has_too_many(outcome: Outcome) -> bool:
    for tensor in outcome.tensors:
        if prod(tensor.shape) > _MOST_RESULTS or (tensor.channels and len(tensor.channels.scales) > _MOST_SCALES):
            return True
    return False


def _is_left_to_the_library(sample: Sample, outcome: Outcome) -> bool:
    """What is left of a factorisation that failed; and the last digits of a transform that was made in float32."""
    results = tensors_in(outcome.output)
    if sample.schema.name == "linalg_cholesky_ex":
        return bool(results[-1].array().any())
    has_integers = any(operand.tensor.carrier.kind in "biu" for operand in operands_of(sample))
    is_widened = any(result.dtype in ("float64", "complex128") for result in results)
    return invariants.is_transform(sample.schema) and has_integers and is_widened


def is_storable(call: Call, outcome: Outcome) -> bool:
    if outcome.error is not None or _is_left_to_the_library(call.sample, outcome):
        return False
    # A result with no floats has no gradient, and must still come of inputs that require one.
    has_floats = any(tensor.carrier.kind in "fc" for tensor in tensors_in(outcome.output))
    if has_floats and not call.is_detached and call.is_differentiated != bool(outcome.gradients):
        return False
    if has_too_many(outcome):
        return False
    inputs = tensors_in(*call.invocation.inputs)
    if any(tensor.data and not tensor.drawn for tensor in inputs):
        return False  # It is too large to be spelled out.
    if not all(map(_is_read_back_whole, inputs)):
        return False
    if not all(map(_is_finite, tensors_in(*outcome.gradients.values()))):
        return False
    halves = [tensor for tensor in outcome.tensors if tensor.dtype in HALF_DTYPES]
    return all(prod(tensor.shape) <= trials.MOST_IN_HALF for tensor in halves)


def _nudges(call: Call, outcome: Outcome) -> list[Invocation]:
    """For results that have no wider run to show that they are luck."""
    nudges = []
    if any(operand.tensor.dtype in trials.WIDEST for operand in operands_of(call.sample)):
        nudges.append(trials.nudged(call.invocation))
    # Builds differ in the level that they give a number halfway between two.
    if any(tensor.dtype.startswith("q") for tensor in outcome.tensors):
        nudges += trials.with_each_nudged(call.invocation)
    return nudges


def _makes_non_finite(worker: Worker, call: Call, outcome: Outcome) -> bool:
    """Of itself, and not only by passing on what it was given."""
    if all(map(_is_finite, outcome.tensors)):
        return False
    (tamed,) = trials.run(worker, [trials.finite(call.invocation)])
    return tamed.error is not None or not all(map(_is_finite, tamed.tensors))


def holds(worker: Worker, elsewhere: Worker, call: Call, outcome: Outcome) -> bool:
    """Whether it hardly depends on rounding, the CPU, uninitialised memory or how its operands lie."""
    (again,) = trials.run(elsewhere, [call.invocation])
    if draws.is_random(call.sample.schema):
        return again.error is None
    if not (trials.are_near(outcome, again) and trials.match(outcome, again)):
        return False
    # A window with no element in it, for one, has no position either, and its gradient is written out of bounds.
    if call.is_differentiated and _makes_non_finite(worker, call, outcome):
        return False
    for nudged in _nudges(call, outcome):
        (near,) = trials.run(worker, [nudged])
        if not trials.are_near(outcome, near):
            return False
    on_plain_tensors = trials.contiguous(replace(call, sample=views.copied(call.sample)).invocation)
    if on_plain_tensors != call.invocation:
        (dense,) = trials.run(worker, [on_plain_tensors])
        if dense.error is None and not trials.are_near(outcome, dense):
            return False
    dtypes = {operand.tensor.dtype for operand in operands_of(call.sample)}
    rounded = dtypes & {"float32", "complex64", *HALF_DTYPES}
    if not rounded:
        return True
    # A gradient takes several steps, and releases differ in which of them they round to a half type.
    is_one_kernel = not (call.is_differentiated or _BY_LIBRARY.search(call.sample.schema.name))
    if rounded <= set(HALF_DTYPES) and is_one_kernel and outcome == again:
        return True
    (wide,) = trials.run(worker, [trials.widened(call.invocation)])
    return wide.error is not None or trials.are_near(outcome, wide)
