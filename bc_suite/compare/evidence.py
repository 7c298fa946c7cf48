"""How much a golden's outputs can show: zeros, NaN or a constant would match under a broken torch too."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bc_suite.compare.closeness import SINGLE, largest
from bc_suite.golden.record import Golden, RecordedCall
from bc_suite.golden.values import Value, tensors_in

BLANK = "every output is zero, NaN or empty"


def _arrays(values: Iterable[Value]) -> list[NDArray[Any]]:
    kept = [tensor.sketch.sample if tensor.sketch else tensor for tensor in tensors_in(*values)]
    return [tensor.array().reshape(tensor.shape) for tensor in kept if tensor.has_elements]


def _outputs(call: RecordedCall) -> list[NDArray[Any]]:
    return _arrays([call.first.output, *call.first.mutated.values()])


def _main_calls(golden: Golden) -> list[RecordedCall]:
    return [call for call in golden.calls if call.method == "forward"] or golden.calls


def _largest(arrays: list[NDArray[Any]]) -> float:
    return max((largest(array.reshape(-1)) for array in arrays), default=0)


def is_blank(golden: Golden) -> bool:
    """Whether the main method gives tensors, and they hold nothing but zeros, NaN and infinities."""
    arrays = [array for call in _main_calls(golden) for array in _outputs(call)]
    return bool(arrays) and _largest(arrays) == 0


def is_constant(golden: Golden) -> bool:
    """Whether different tensors were given to the main method, and all gave the same."""
    first, *others = _main_calls(golden)
    others = [call for call in others if call.method == first.method and call.inputs != first.inputs]
    expected = _outputs(first)
    if not (others and expected and _arrays(first.inputs)):
        return False
    return all(_are_alike(expected, _outputs(call)) for call in others)


def _are_alike(left: list[NDArray[Any]], right: list[NDArray[Any]]) -> bool:
    """A batch of one is compared with each item of a larger one."""
    try:
        return all(np.allclose(one, other, SINGLE.rtol, 0) for one, other in zip(left, right, strict=True))
    except ValueError:
        return False
