"""Measuring the rounding of what can't be run in float64, from its results for inputs a little to either side.

A smooth function's two steps cancel, so a result differs from the mean of those two by about its own rounding.
"""

import dataclasses
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bc_suite.golden.record import Example
from bc_suite.golden.values import Tensor, from_array
from bc_suite.readers.observation import Observation
from bc_suite.readers.replay import Replay, replay_all
from bc_suite.readers.workers import Worker

# A share of each input. Enough to round most steps anew, and too little for a model's curvature to show.
_STEP = 5e-5
_MOST_VALUES_OF_A_MASK = 2


def with_estimates(worker: Worker, replay: Replay, seen: Observation) -> Observation:
    """What was `seen` of the replay, with that mean as the `float64` of each float32 tensor. Raises WorkerDied."""
    sides: dict[int, list[NDArray[Any]]] = defaultdict(list)
    for step in (_STEP, -_STEP):
        examples = [_aside(example, step) for example in replay.examples]
        (aside,) = replay_all(worker, [dataclasses.replace(replay, examples=examples)])
        for tensor, counterpart in _pairs(seen, aside).values():
            sides[id(tensor)].append(counterpart.array().astype("float64"))

    def with_mean(tensor: Tensor) -> Tensor:
        if len(sides[id(tensor)]) < 2:
            return tensor
        with np.errstate(all="ignore"):
            mean = np.mean(sides[id(tensor)], axis=0)
        return replace(tensor, float64=from_array(mean.reshape(tensor.shape)))

    return seen.with_tensors(with_mean)


def _aside(example: Example, step: float) -> Example:
    """Calls that are made only once have no run in float64 to be measured against."""
    if example.once:
        return replace(example, calls=[])
    return example.without_results().with_tensors(partial(_stepped, step=step))


def _stepped(tensor: Tensor, step: float) -> Tensor:
    """A mask may be compared with its exact values, and is left alone."""
    if tensor.dtype != "float32" or np.unique(tensor.array()).size <= _MOST_VALUES_OF_A_MASK:
        return tensor
    elements = tensor.array()
    shares = np.random.default_rng(0).uniform(-1, 1, elements.size)
    moved = from_array((elements * (1 + step * shares)).astype("float32"))
    return replace(tensor, drawn=None, values=moved.values, data=moved.data)


def _pairs(seen: Observation, aside: Observation) -> dict[int, tuple[Tensor, Tensor]]:
    """Each float32 tensor with its like in the other run. Equal rounds share their tensors, which count once."""
    pairs = {}
    for played, other in zip(seen.examples, aside.examples, strict=False):
        for outcomes, others in zip(played.rounds, other.rounds, strict=False):
            for outcome, moved in zip(outcomes, others, strict=False):
                for tensor, counterpart in zip(outcome.tensors, moved.tensors, strict=False):
                    if tensor.dtype == "float32" and tensor.shape == counterpart.shape and counterpart.has_elements:
                        pairs[id(tensor)] = tensor, counterpart
    return pairs
