"""Variations of an example's inputs with the values that torch's changes affect: negative, tied, zero, small."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bc_suite.golden import values
from bc_suite.golden.record import Example, RecordedCall
from bc_suite.golden.values import Tensor, Value

Array = NDArray[Any]
_MOST_VARIED_ALONE = 4


@dataclass(frozen=True)
class Provocation:
    """`change` is given each array of one of NumPy's `kinds`. One that `retypes` gives another dtype."""

    description: str
    kinds: str
    change: Callable[[Array], Array]
    retypes: bool = False


@dataclass(frozen=True)
class Variation:
    example: Example
    description: str


def _counted(array: Array) -> Array:
    return np.arange(array.size).reshape(array.shape)


def _some_negative(array: Array) -> Array:
    """Each other element, and one further from zero, so that zeros change too."""
    return np.where(_counted(array) % 2, array, -abs(array) - 1)


def _small_integers(array: Array) -> Array:
    """In no order, and never zero, since they may be divisors."""
    return np.resize([-7, 3, 5, -2, 9, -5, 2], array.shape)


def _filled(value: float) -> Callable[[Array], Array]:
    return lambda array: np.full(array.shape, value)


def _starting_with(value: float) -> Callable[[Array], Array]:
    return lambda array: np.where(_counted(array), array, value)


def _cut_to(size: int) -> Callable[[Array], Array]:
    """In the last two dimensions."""
    return lambda array: array[tuple(slice(size if dim >= -2 else None) for dim in range(-array.ndim, 0))]


# The mildest first.
_PROVOCATIONS = (
    Provocation("negative values", "fi", _some_negative),
    Provocation("small integers", "fi", _small_integers),
    Provocation("halves and ties", "f", lambda array: np.round(array * 2) / 2),
    Provocation("integers for floats", "f", lambda array: _small_integers(array).astype("int64"), retypes=True),
    Provocation("a uint8 mask", "b", lambda array: (_counted(array) % 2).astype("uint8"), retypes=True),
    Provocation("ones", "fiub", _filled(1)),
    Provocation("zeros", "fiub", _filled(0)),
    Provocation("halves", "f", lambda array: _small_integers(array) / 2),
    *(Provocation(f"sizes of at most {size}", "fiub", _cut_to(size)) for size in (7, 4, 2)),
    Provocation("tiny values", "f", lambda array: array * 1e-9),
    Provocation("large values", "fi", lambda array: array * 100),
    Provocation("the ignored target -100", "i", lambda array: -100 * np.ones_like(array)),
    Provocation("a NaN", "f", _starting_with(np.nan)),
    Provocation("minus infinity", "f", _filled(-np.inf)),
)


def variations(examples: list[Example], *, retype: bool) -> Iterator[Variation]:
    """Each provocation is made in all of an example's inputs at once, and then in each alone."""
    usable = [_own(example) for example in examples if not any(call.first.raises for call in example.calls)]
    for provocation in _PROVOCATIONS:
        if provocation.retypes and not retype:
            continue
        for example in usable:
            for varied in _provoked(example, provocation):
                yield Variation(varied, provocation.description)


def _own(example: Example) -> Example:
    """A variation of a request is in no folder, so the golden must hold it. One is enough."""
    if example.requests is None:
        return example
    return replace(example, requests=None, calls=[replace(example.calls[0], request=None)])


def _provoked(example: Example, provocation: Provocation) -> Iterator[Example]:
    positions = range(max(len(call.inputs) for call in example.calls))
    made = [example]
    for chosen in [positions, *([position] for position in positions[:_MOST_VARIED_ALONE])]:
        calls = [_call(call, set(chosen), provocation) for call in example.calls]
        varied = replace(example, calls=calls)
        if varied not in made:
            made.append(varied)
            yield varied


def _call(call: RecordedCall, positions: set[int], provocation: Provocation) -> RecordedCall:
    inputs = list(call.inputs)
    for position in positions & set(range(len(inputs))):
        inputs[position] = _value(inputs[position], provocation)
    return replace(call, inputs=inputs)


def _value(value: Value, provocation: Provocation) -> Value:
    if not isinstance(value, int | float):
        return values.map_tensors(value, lambda tensor: _tensor(tensor, provocation))
    if provocation.retypes:
        return value
    number = _array(np.array(value), provocation)
    return number.item() if np.isfinite(number) else value


def _tensor(tensor: Tensor, provocation: Provocation) -> Tensor:
    if tensor.dtype not in values.NUMPY_DTYPES or tensor.carrier.kind not in provocation.kinds:
        return tensor
    changed = values.from_array(_array(tensor.array().reshape(tensor.shape), provocation))
    return replace(changed, requires_grad=tensor.requires_grad and not provocation.retypes)


def _array(array: Array, provocation: Provocation) -> Array:
    if array.dtype.kind not in provocation.kinds:
        return array
    with np.errstate(all="ignore"):
        changed = np.asarray(provocation.change(array))
        return changed if provocation.retypes else changed.astype(array.dtype)
