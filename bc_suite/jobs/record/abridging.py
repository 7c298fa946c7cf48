"""Keeping the results of hundreds of requests in a golden that is small enough to commit."""

from collections import defaultdict
from math import prod

import numpy as np
from msgspec.structs import replace

from bc_suite.compare import deviations, sketches
from bc_suite.compare.closeness import SINGLE
from bc_suite.compare.rounding import Rounding
from bc_suite.golden.record import Example, Golden, RecordedCall
from bc_suite.golden.values import Tensor, tensors_in

MOST_WHOLE_BYTES = 4 << 20
_LEAST_MEASURED = 16


def abridged(golden: Golden, *, whole: bool) -> Golden:
    """Unless all are to be `whole`, the largest results give way to sketches, the last first, until the rest fit."""
    if golden.request_folder is None:
        return golden
    shares = _rounding_shares(golden)
    golden = replace(golden, examples=[_with_rounding(example, shares) for example in golden.examples])
    too_large = set() if whole else _too_large(golden)

    def kept(tensor: Tensor) -> Tensor:
        if id(tensor) in too_large:
            return sketches.sketched(tensor, deviations.top_classes(tensor))
        return _as_bytes(tensor)

    examples = []
    for example in golden.examples:
        calls = [call.with_results(kept) if call.request else call for call in example.calls]
        examples.append(replace(example, calls=calls))
    return replace(golden, examples=examples)


def _as_bytes(tensor: Tensor) -> Tensor:
    """They take a third of the room of digits."""
    if not tensor.values:
        return tensor
    wide = tensor.float64 and _as_bytes(tensor.float64)
    return replace(tensor, values=None, data=tensor.array().tobytes(), float64=wide)


def _too_large(golden: Golden) -> set[int]:
    """By their ids."""
    tensors = [tensor for call in golden.calls if call.request for tensor in call.result_tensors if tensor.has_elements]
    room = MOST_WHOLE_BYTES
    too_large = set()
    for tensor in sorted(tensors, key=lambda tensor: prod(tensor.shape)):
        room -= tensor.array().nbytes * (3 if tensor.float64 else 1)
        if room < 0 and prod(tensor.shape) >= sketches.LEAST_ELEMENTS:
            too_large.add(id(tensor))
    return too_large


def _rounding_shares(golden: Golden) -> dict[int, float]:
    """Only the first requests ran in float64. This is what they show of each output's rounding, by its position."""
    measured: dict[int, list[Rounding]] = defaultdict(list)
    for call in golden.calls:
        for position, tensor in enumerate(tensors_in(call.first.output) if call.request else []):
            rounding = Rounding.of(tensor)
            if rounding:
                measured[position].append(rounding)
    return {position: _share(roundings) for position, roundings in measured.items()}


def _share(roundings: list[Rounding]) -> float:
    """The rounding of the smallest values, which alone need an atol, as a share of a typical one."""
    elements = np.concatenate([rounding.in_float32 for rounding in roundings])
    errors = np.concatenate([rounding.errors for rounding in roundings])
    rounded = np.isfinite(errors) & (errors > 0)
    smallest = np.argsort(np.abs(elements[rounded]))[: max(rounded.sum() // 10, _LEAST_MEASURED)]
    typical = sketches.typical(elements)
    # Results that are mostly noise, as for silence, say nothing of the others.
    return min(float(errors[rounded][smallest].max(initial=0)) / typical, SINGLE.rtol) if typical else 0


def _with_rounding(example: Example, shares: dict[int, float]) -> Example:
    if example.requests is None:
        return example
    return replace(example, calls=[_call_with_rounding(call, shares) for call in example.calls])


def _call_with_rounding(call: RecordedCall, shares: dict[int, float]) -> RecordedCall:
    roundings = {}
    for result in filter(None, call.results + call.no_grad_results):
        for position, tensor in enumerate(tensors_in(result.output)):
            if shares.get(position) and tensor.has_elements:
                roundings[id(tensor)] = float(f"{shares[position] * sketches.typical(tensor.array()):.2g}")
    return call.with_results(lambda tensor: replace(tensor, rounding=roundings.get(id(tensor), 0)))
