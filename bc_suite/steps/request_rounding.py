"""Only a folder's first requests run in float64. This carries the rounding that they show over to the rest."""

from collections import defaultdict

import numpy as np
from msgspec.structs import replace

from bc_suite.compare.closeness import SINGLE
from bc_suite.compare.rounding import Rounding
from bc_suite.compare.sketches import typical
from bc_suite.golden.record import Example
from bc_suite.golden.values import Tensor, tensors_in
from bc_suite.readers.observation import Observation

_LEAST_MEASURED = 16


def carried_over(examples: list[Example], seen: Observation) -> Observation:
    """What was `seen` of the examples, with `rounding` set in the outputs of their requests."""
    roundings: dict[int, float] = {}
    for tensors in _outputs(examples, seen):
        measured = list(filter(None, map(Rounding.of, tensors)))
        if measured:
            share = _share(measured)
            roundings |= {id(tensor): float(f"{share * typical(tensor.array()):.2g}") for tensor in tensors}
    if not roundings:
        return seen
    return seen.with_tensors(lambda tensor: replace(tensor, rounding=roundings.get(id(tensor), 0.0)))


def _outputs(examples: list[Example], seen: Observation) -> list[list[Tensor]]:
    """For each of the model's outputs, what it is in every request."""
    owners = [example for example in examples for _ in example.modes]
    plays = [played for example, played in zip(owners, seen.examples, strict=False) if example.requests]
    by_position: dict[tuple[int, str], list[Tensor]] = defaultdict(list)
    for outcome in Observation(examples=plays).outcomes():
        for position, tensor in enumerate(tensors_in(outcome.output)):
            if tensor.has_elements:
                by_position[position, tensor.dtype].append(tensor)
    return list(by_position.values())


def _share(roundings: list[Rounding]) -> float:
    """The rounding of the smallest values, which alone need an atol, as a share of a typical one."""
    elements = np.concatenate([rounding.in_float32 for rounding in roundings])
    errors = np.concatenate([rounding.errors for rounding in roundings])
    rounded = np.isfinite(errors) & (errors > 0)
    smallest = np.argsort(np.abs(elements[rounded]))[: max(rounded.sum() // 10, _LEAST_MEASURED)]
    size = typical(elements)
    if not size:
        return 0
    # Results that are mostly noise, as for silence, say nothing of the others.
    return min(float(errors[rounded][smallest].max(initial=0)) / size, SINGLE.rtol)
