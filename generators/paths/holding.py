"""Whether the result of a call can be frozen: a golden can store it, and any sound torch would give it again."""

import re
from dataclasses import replace
from math import prod

import numpy as np

from bc_suite.golden.drawing import HALF_DTYPES
from bc_suite.golden.values import Tensor, tensors_in
from bc_suite.readers.observation import Outcome
from bc_suite.readers.workers import Worker
from generators.operators import draws
from generators.paths import trials, views
from generators.paths.operands import operands_of
from generators.paths.trials import Call

# Only torch's own kernels are the same on every CPU that they are the same on here.
_BY_LIBRARY = re.compile(r"conv|mm_?$|mv_?$|matmul|linear|dot|einsum|lstm|gru|rnn|attention|gelu|inner|linalg|cov|corr")


def _is_finite(tensor: Tensor) -> bool:
    return not tensor.has_elements or bool(np.isfinite(tensor.array()).all())


def _is_read_back_whole(tensor: Tensor) -> bool:
    """torch makes a sparse tensor dense by adding one times it, which spreads an infinity over a complex number."""
    return tensor.layout == "strided" or tensor.carrier.kind != "c" or _is_finite(tensor)


def is_storable(call: Call, outcome: Outcome) -> bool:
    if outcome.error is not None or call.is_differentiated != bool(outcome.gradients):
        return False
    inputs = tensors_in(*call.invocation.inputs)
    if any(tensor.data and not tensor.drawn for tensor in inputs):
        return False  # It is too large to be spelled out.
    if not all(map(_is_read_back_whole, inputs)):
        return False
    # A window with no element in it, for one, has no position either, and its gradient is written out of bounds.
    if call.is_differentiated and not all(map(_is_finite, outcome.tensors)):
        return False
    halves = [tensor for tensor in outcome.tensors if tensor.dtype in HALF_DTYPES]
    return all(prod(tensor.shape) <= trials.MOST_IN_HALF for tensor in halves)


def holds(worker: Worker, elsewhere: Worker, call: Call, outcome: Outcome) -> bool:
    """Whether it hardly depends on rounding, the CPU, uninitialised memory or how its operands lie."""
    (again,) = trials.run(elsewhere, [call.invocation])
    if draws.is_random(call.sample.schema):
        return again.error is None
    if not (trials.are_near(outcome, again) and trials.match(outcome, again)):
        return False
    dtypes = {operand.tensor.dtype for operand in operands_of(call.sample)}
    if dtypes & set(trials.WIDEST_DTYPES):  # No wider type can show that such a result is only noise.
        (near,) = trials.run(worker, [trials.nudged(call.invocation)])
        if not trials.are_near(outcome, near):
            return False
    on_plain_tensors = trials.contiguous(replace(call, sample=views.copied(call.sample)).invocation)
    if on_plain_tensors != call.invocation:
        (dense,) = trials.run(worker, [on_plain_tensors])
        if dense.error is None and not trials.are_near(outcome, dense):
            return False
    rounded = dtypes & {"float32", "complex64", *HALF_DTYPES}
    if not rounded:
        return True
    if rounded <= set(HALF_DTYPES) and outcome == again and not _BY_LIBRARY.search(call.sample.schema.name):
        return True
    (wide,) = trials.run(worker, [trials.widened(call.invocation)])
    return wide.error is not None or trials.are_near(outcome, wide)
