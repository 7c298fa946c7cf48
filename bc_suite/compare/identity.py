"""The usual case, settled at little cost: results that are the same bit for bit, in whatever form each came."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from bc_suite.compare import digests
from bc_suite.golden.record import Expected
from bc_suite.golden.values import List, Tensor, Tuple, Value
from bc_suite.readers.observation import Outcome


def is_identical(expected: Tensor, seen: Tensor) -> bool:
    """False only means that they need a closer look."""
    if replace(expected, digest=seen.digest, values=seen.values, data=seen.data, float64=seen.float64) != seen:
        return False
    if seen.digest:
        return digests.has_checksum(expected, seen.digest.crc)
    if expected.digest and seen.data is not None:
        return digests.has_checksum(seen, expected.digest.crc)
    if expected.values is not None and seen.data is not None:
        return expected.array().tobytes() == seen.data
    return (expected.digest, expected.values, expected.data) == (None, seen.values, seen.data)


def _is_identical_value(expected: Value, seen: Value) -> bool:
    if isinstance(expected, Tensor) and isinstance(seen, Tensor):
        return is_identical(expected, seen)
    if type(expected) is not type(seen):
        return False
    if isinstance(expected, List | Tuple) and isinstance(seen, List | Tuple):
        return len(expected.items) == len(seen.items) and all(map(_is_identical_value, expected.items, seen.items))
    return isinstance(expected, int | str | None) and expected == seen


def _are_identical_by_key(expected: Mapping[Any, Value], seen: Mapping[Any, Value]) -> bool:
    if expected.keys() != seen.keys():
        return False
    return not expected or all(_is_identical_value(value, seen[key]) for key, value in expected.items())


def is_identical_outcome(expected: Expected, seen: Outcome) -> bool:
    """Of a call that should raise nothing, and did not."""
    return (
        _is_identical_value(expected.output, seen.output)
        and _are_identical_by_key(expected.mutated, seen.mutated)
        and _are_identical_by_key(expected.gradients, seen.gradients)
    )
