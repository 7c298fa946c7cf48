"""Replaying an archive in float64, so that each float32 result has its wide counterpart beside it."""

import dataclasses
from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bc_suite.compare.rounding import Rounding
from bc_suite.findings import BcSuiteError
from bc_suite.golden.values import Tensor, from_array, tensors_in
from bc_suite.readers.gpus import DeviceFault
from bc_suite.readers.observation import Observation, Outcome, Played, WorkerDied
from bc_suite.readers.replay import Replay
from bc_suite.readers.workers import Worker
from bc_suite.steps import request_rounding
from bc_suite.steps.lifting import observe

# In a replay's inputs and first results together. Measuring holds a dozen float64 copies of a tensor.
MOST_ELEMENTS = 1 << 24
# Enough to round every step anew, and too little to change what the model computes.
_NUDGE = 1e-3
# A share of a result that float64's own rounding stays below.
_BEYOND_FLOAT64 = 1e-12
_WIDER = {"float32": "float64", "complex64": "complex128"}
_NARROWER_STILL = ("float16", "bfloat16", "complex32", "float8", "q")


def beside(worker: Worker, replay: Replay, seen: Observation) -> Observation:
    """What was `seen` of the replay, with `float64` set in each tensor for which this torch can give it."""
    replay, narrow = _thorough_part(replay, seen)
    if not _can_be_widened(replay, narrow):
        return seen
    wide = _again(worker, dataclasses.replace(_with_inputs(replay, _widened), loader="float64"), narrow)
    counterparts = {}
    for tensor, counterpart in _counterparts(narrow, wide):
        if counterpart.dtype == _WIDER.get(tensor.dtype) or _comes_from_float32(tensor, counterpart):
            elements = Tensor(counterpart.dtype, counterpart.shape, values=counterpart.values, data=counterpart.data)
            counterparts[id(tensor)] = elements
    return seen.with_tensors(lambda tensor: replace(tensor, float64=counterparts.get(id(tensor))))


def _comes_from_float32(tensor: Tensor, counterpart: Tensor) -> bool:
    """Whether a result that is wide already, such as a sum with `dtype=float64`, bears float32's rounding."""
    if tensor.dtype != counterpart.dtype or tensor.dtype not in _WIDER.values():
        return False
    rounding = Rounding(tensor.array(), counterpart.array())
    return rounding.most > _BEYOND_FLOAT64 * rounding.size


def for_recording(worker: Worker, replay: Replay, seen: Observation) -> Observation:
    """Like `beside`, but only where the two runs differ by rounding, and not because float64 means something else."""
    return request_rounding.carried_over(replay.examples, _where_only_rounded(worker, replay, seen))


def _where_only_rounded(worker: Worker, replay: Replay, seen: Observation) -> Observation:
    paired = beside(worker, replay, seen)
    doubtful = {}
    for tensor in paired.tensors:
        recorded = Rounding.of(tensor)
        if recorded and not recorded.is_slight:
            doubtful[id(tensor)] = recorded
    if not doubtful:
        return paired
    replay, thorough = _thorough_part(replay, paired)
    nearby = _with_inputs(replay, _nudged)
    for tensor, counterpart in _counterparts(thorough, beside(worker, nearby, _again(worker, nearby, thorough))):
        nudged = Rounding.of(counterpart)
        if nudged and id(tensor) in doubtful and doubtful[id(tensor)].is_erratic(nudged):
            del doubtful[id(tensor)]
    return paired.with_tensors(lambda tensor: replace(tensor, float64=None) if id(tensor) in doubtful else tensor)


def _thorough_part(replay: Replay, seen: Observation) -> tuple[Replay, Observation]:
    """Without the example that has all of a folder's requests: float64 takes several times as long."""
    owners = [example for example in replay.examples for _ in example.modes]
    plays = [played for example, played in zip(owners, seen.examples, strict=False) if not example.once]
    examples = [example for example in replay.examples if not example.once]
    return dataclasses.replace(replay, examples=examples), Observation(examples=plays)


def _can_be_widened(replay: Replay, seen: Observation) -> bool:
    inputs = tensors_in(*(value for example in replay.examples for call in example.calls for value in call.inputs))
    if any(tensor.dtype.startswith(_NARROWER_STILL) for tensor in inputs):
        return False
    outcomes = [outcome for played in seen.examples for outcome in played.first_round]
    floats = {*_WIDER, *_WIDER.values()}
    results = [tensor for outcome in outcomes for tensor in outcome.tensors if tensor.dtype in floats]
    return bool(results) and sum(prod(tensor.shape) for tensor in inputs + results) <= MOST_ELEMENTS


def _with_inputs(replay: Replay, change: Callable[[Tensor], Tensor]) -> Replay:
    examples = [example.without_results().with_tensors(change) for example in replay.examples]
    return dataclasses.replace(replay, examples=examples)


def _widened(tensor: Tensor) -> Tensor:
    if tensor.dtype not in _WIDER:
        return tensor
    return _holding(tensor, tensor.array().astype(_WIDER[tensor.dtype]))


def _nudged(tensor: Tensor) -> Tensor:
    if tensor.dtype not in _WIDER:
        return tensor
    elements = tensor.array()
    factors = np.random.default_rng(0).uniform(1 - _NUDGE, 1, elements.size).astype(np.float32)
    return _holding(tensor, elements * factors)


def _holding(tensor: Tensor, elements: NDArray[Any]) -> Tensor:
    flat = from_array(elements)
    return replace(tensor, dtype=flat.dtype, values=flat.values, data=flat.data)


def _again(worker: Worker, replay: Replay, seen: Observation) -> Observation:
    """A variant of the replay that gave `seen`. If torch dies, or lacks the memory or the time, it gives nothing."""
    repeats_itself = all(outcomes == played.first_round for played in seen.examples for outcomes in played.rounds)
    rounds = 1 if repeats_itself else replay.rounds
    try:
        return observe(worker, dataclasses.replace(replay, graph=False, rounds=rounds))
    except DeviceFault:
        raise  # Another rule would decide, and might blame the archive.
    except (WorkerDied, BcSuiteError):
        return Observation()


def _counterparts(seen: Observation, other: Observation) -> Iterator[tuple[Tensor, Tensor]]:
    """Each tensor with its like in another run of the same calls."""
    for played, other_played in zip(seen.examples, other.examples, strict=False):
        for outcome, other_outcome in _in_step(played, other_played):
            if _shapes(outcome) == _shapes(other_outcome):
                pairs = zip(outcome.tensors, other_outcome.tensors, strict=True)
                yield from (pair for pair in pairs if pair[0].has_elements and pair[1].has_elements)


def _in_step(played: Played, other: Played) -> Iterator[tuple[Outcome, Outcome]]:
    """Ends at the first call that raises in only one of them, since their states may differ from there on."""
    for turn, outcomes in enumerate(played.rounds):
        for outcome, other_outcome in zip(outcomes, other.rounds[turn % len(other.rounds)], strict=True):
            if (outcome.error is None) != (other_outcome.error is None):
                return
            yield outcome, other_outcome


def _shapes(outcome: Outcome) -> list[list[int]]:
    return [tensor.shape for tensor in outcome.tensors]
