"""Whether calls prove anything: an identity, a no-op or a constant must not pass them."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bc_suite.golden.values import Tensor, Value, tensors_in
from bc_suite.schemas.schema import Schema

# Operators, without a closing underscore, that mean to give their first tensor's elements.
_IDENTITIES = re.compile(
    r"alias(_copy)?|clone|contiguous|cpu|data|detach(_copy)?|lift(_fresh(_copy)?)?|positive|requires_grad"
    r"|resolve_(conj|neg)|to_dense|coalesce|slice_inverse"
)
_CONSTANTS = re.compile(r"(new_)?(zero|one|full)s?(_like)?|fill|scalar_tensor|NumToTensor|sparse_resize_and_clear")
# Each tells a property that is the same for every input on a plain CPU, so more calls would add nothing.
FIXED_PROPERTIES = re.compile(
    r"get_device|grad|output_nr|retains_grad"
    r"|is_(cuda|distributed|inference|ipu|maia|mkldnn|mps|mtia|pinned|strides_like_format|vulkan|xla|xpu)"
)
_LEAST_FINITE_SHARE = 0.25


class Evidence(NamedTuple):
    """A call's inputs, and what it returned."""

    inputs: list[Value]
    output: Value


def _first(*held: Value) -> Tensor | None:
    return next((tensor for tensor in tensors_in(*held) if tensor.has_elements), None)


def _levels(elements: NDArray[Any]) -> set[str]:
    """Two of its distinct values, if it has so many."""
    with np.errstate(invalid="ignore"):  # A signalling NaN.
        numbers = np.nan_to_num(elements.astype("complex128"), nan=np.pi)
    others = numbers[numbers != numbers[:1]]
    return {str(number + 0) for number in (*numbers[:1], *others[:1])}


def _is_identity(evidence: Evidence) -> bool:
    given, result = _first(*evidence.inputs), _first(evidence.output)
    if given is None or result is None:
        return False
    if (given.dtype, given.shape, given.layout) != (result.dtype, result.shape, result.layout):
        return False
    return bool(np.array_equal(given.array(), result.array(), equal_nan=True))


def _results(evidence: Evidence) -> set[str]:
    result = _first(evidence.output)
    return _levels(result.array()) if result else {repr(evidence.output)}


def _means(pattern: re.Pattern[str], schema: Schema) -> bool:
    return pattern.fullmatch(schema.name.removesuffix("_")) is not None


def is_telling(schema: Schema, evidence: Evidence) -> bool:
    """Whether this one call would show such a fault, and is not mostly NaN."""
    result = _first(evidence.output)
    if result is None or not result.array().size:
        return True
    elements = result.array()
    if np.isfinite(elements).mean() < _LEAST_FINITE_SHARE:
        return False
    if _is_identity(evidence) and not _means(_IDENTITIES, schema):
        return False
    varies = len(_levels(elements)) > 1 or (elements.size == 1 and elements[0] != 0)
    return varies or _means(_CONSTANTS, schema)


def impostor(schema: Schema, calls: Iterable[Evidence]) -> str | None:
    """What would pass all the calls of an overload in its place, if anything."""
    calls = list(calls)
    if all(map(_is_identity, calls)) and not _means(_IDENTITIES, schema):
        return "the identity"
    results = set().union(*map(_results, calls))
    if len(results) < 2 and not _means(_CONSTANTS, schema):
        return "a constant"
    return None
