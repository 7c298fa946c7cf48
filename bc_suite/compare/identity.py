"""The usual case, settled at little cost: two tensors that are the same bit for bit, in whatever form each came."""

from msgspec.structs import replace

from bc_suite.compare import digests
from bc_suite.golden.values import Tensor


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
