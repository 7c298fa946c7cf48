"""The values in a call's operands: ordinary ones, and each kind that provokes changes, as far as the model gives it."""

from enum import Enum
from math import inf, isfinite, prod

import numpy as np
from numpy.typing import NDArray

from bc_suite.golden.values import Device, Float, List, Value, from_array
from bc_suite.locate.provoked.forms import INDEX_ROLES, Form, TensorForm
from bc_suite.locate.provoked.specimens import Operand, Specimen
from bc_suite.script.constants import VARIABLE
from bc_suite.script.contents import Contents

# The parameters that take a number to compute with, where others take a dimension, a size or a setting.
_NUMBER_ROLES = ("a", "b", "self", "other", "exponent", "value", "fill_value", "min", "max", "scalar")
_BOUNDARIES = (0.5, 1, 2.5, 0, 1.5, 2, 3, 6)
_LARGEST_LITERAL = 1e6


class Filling(Enum):
    """Each is named as a message speaks of it."""

    ORDINARY = "ordinary"
    NEGATIVE = "negative"
    LARGE = "large"
    TIED = "tied"
    EQUAL = "equal"
    ZERO = "zero"
    BOUNDARY = "boundary"
    MASKED = "masked"


_NEEDS = {
    Filling.NEGATIVE: Contents.NEGATIVE,
    Filling.TIED: Contents.TIES,
    Filling.EQUAL: Contents.TIES,
    Filling.ZERO: Contents.EXACT,
    Filling.BOUNDARY: Contents.EXACT,
    Filling.MASKED: Contents.INFINITE,
}


def filled(specimen: Specimen, form: Form, filling: Filling) -> list[Value]:
    """An operand that can't hold such values gets ordinary ones."""
    values = []
    for position, (operand, part) in enumerate(zip(specimen.operands, form, strict=True)):
        own = filling if _NEEDS.get(filling, Contents.NONE) in operand.contents else Filling.ORDINARY
        if isinstance(part, TensorForm):
            values.append(_tensors(specimen, operand, part, own, position))
        elif operand.role in _NUMBER_ROLES and VARIABLE in operand.constants and type(part) in (int, float):
            (number,) = _numbers(specimen, operand, own, 1, position, is_whole=isinstance(part, int))
            if number == 0 and Contents.NEGATIVE not in operand.contents:
                number = part  # Most such numbers are sizes, and no tensor is made up empty.
            values.append(_plain(operand, int(number) if isinstance(part, int) else float(number)))
        else:
            values.append(_plain(operand, part))
    return values


def _plain(operand: Operand, value: object) -> Value:
    match value:
        case tuple():
            return List([_plain(operand, item) for item in value])
        case str() if operand.type.required.name == "Device":
            return Device(value)
        case float() if not isfinite(value):
            return Float(repr(value))  # type: ignore[arg-type]
        case bool() | int() | float() | str():
            return value
    return None


def _tensors(specimen: Specimen, operand: Operand, form: TensorForm, filling: Filling, position: int) -> Value:
    is_whole = np.dtype(form.dtype).kind in "biu"
    numbers = _numbers(specimen, operand, filling, prod(form.shape), position, is_whole=is_whole)
    if operand.number is not None:
        numbers = np.full(numbers.shape, operand.number)
    elif form.dtype in ("bool", "uint8") and filling is not Filling.LARGE:
        numbers = numbers % 2
    elif is_whole and (operand.role in INDEX_ROLES or operand.role == "target"):
        # Some old kernels read whatever lies at an index that is out of range.
        numbers = numbers % 3
    tensor = from_array(numbers.astype(form.dtype).reshape(form.shape))
    if operand.type.required.name != "List":
        return tensor
    return List([tensor] if operand.role in INDEX_ROLES else [tensor, tensor])


def _numbers(
    specimen: Specimen, operand: Operand, filling: Filling, count: int, position: int, *, is_whole: bool
) -> NDArray[np.float64]:
    """Operands at different positions get different numbers, so that a pair of them meets many combinations."""
    random = np.random.default_rng(position)
    # Distinct, and between 0 and 1, where most functions are defined.
    spread: NDArray[np.float64] = (random.permutation(count) + random.uniform(0.2, 0.8)) / count
    signs = np.ones(count)
    if Contents.NEGATIVE in operand.contents:
        signs = np.resize([-1.0, 1.0, -1.0] if position % 2 == 0 else [1.0, -1.0], count)
    ordinary = np.floor(spread * 2) + 1 + position % 2 if is_whole else 0.1 + 0.8 * spread
    pattern = (np.arange(count) * (position + 2) + np.arange(count) // 5) % 3
    match filling:
        case Filling.NEGATIVE:
            return signs * (np.ceil(spread * 9) + 2 * (position == 0) if is_whole else 0.1 + 7 * spread)
        case Filling.LARGE:
            return signs * (np.ceil(spread * 60) if is_whole else 1 + 40 * spread)
        case Filling.TIED:
            return np.array([1.0, 2.0, 2.0] if is_whole else [0.3, 0.7, 0.7])[pattern]
        case Filling.EQUAL:
            return np.full(count, 1.0 if is_whole else 0.7)
        case Filling.ZERO:
            # Later operands keep their values, since many are divisors or weights.
            return ordinary * 0 if position == 0 or operand.role in ("mask", "target") else ordinary
        case Filling.BOUNDARY:
            return _on_boundaries(specimen, count, position, signs, is_whole=is_whole)
        case Filling.MASKED if not is_whole:
            first_third = np.arange(count) < count // 3
            return np.where(first_third | (pattern == 0), -inf, ordinary)
    return ordinary


def _on_boundaries(
    specimen: Specimen, count: int, position: int, signs: NDArray[np.float64], *, is_whole: bool
) -> NDArray[np.float64]:
    """The call's own literals are its likeliest boundaries."""
    literals = [abs(number) for number in specimen.literals if abs(number) < _LARGEST_LITERAL]
    boundaries = np.array([*dict.fromkeys([*_BOUNDARIES[:3], *literals, *_BOUNDARIES])], dtype=float)
    if is_whole:
        boundaries = np.ceil(boundaries)
    numbers: NDArray[np.float64] = np.resize(np.roll(boundaries, -position), count) * signs + 0.0
    return numbers
