"""Keeping the results of hundreds of requests in a golden that is small enough to commit."""

from math import prod

from msgspec.structs import replace

from bc_suite.compare import deviations, sketches
from bc_suite.golden.record import Golden
from bc_suite.golden.values import Tensor

MOST_WHOLE_BYTES = 4 << 20


def abridged(golden: Golden, *, whole: bool) -> Golden:
    """Unless all are to be `whole`, the largest results give way to sketches, the last first, until the rest fit."""
    if golden.request_folder is None:
        return golden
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
