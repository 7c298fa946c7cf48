"""Calls like a golden's, that vary what it never does. A mask of ones can't show that a replacement reads the mask."""

from collections.abc import Iterator
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bc_suite.archive.read import Archive
from bc_suite.golden.record import Golden, RecordedCall
from bc_suite.golden.values import NUMPY_DTYPES, List, Tensor, Value, from_array, show
from bc_suite.guess import follow
from bc_suite.jobs.check.replacement.adapter import formals, with_defaults
from bc_suite.jobs.check.replacement.leaves import Leaf, leaves, refilled

_MOST_DOUBLED_ELEMENTS = 1 << 22
# State can take longer to show than a golden runs, as in a delay line.
_REPEATS = 32
Kind = Literal["number", "values", "shape", "times"]


class VariedCall(NamedTuple):
    """A recorded call with one thing changed: a plain `number`, a tensor's `values`, a `shape`, or its `times`."""

    call: RecordedCall
    kind: Kind
    what: str
    times: int = 1


def variations(golden: Golden, archive: Archive) -> list[VariedCall]:
    by_method: dict[str, list[RecordedCall]] = {}
    for call in golden.calls:
        if not call.first.raises:
            by_method.setdefault(call.method, []).append(call)
    varied = []
    for method, calls in by_method.items():
        recorded = _Recorded(archive, calls)
        varied += [*recorded.other_values(), *recorded.other_sizes()]
        needs = follow.needs(archive, method)
        if needs and needs.keeps_state:
            again = RecordedCall(method=method, inputs=calls[0].inputs)
            varied.append(VariedCall(again, "times", f"with the call made {_REPEATS} times on one load", _REPEATS))
    return varied


class _Recorded:
    """The calls of one method, leaf by leaf. The first call is the one that is varied."""

    def __init__(self, archive: Archive, calls: list[RecordedCall]) -> None:
        self._first = calls[0]
        self._parameters = formals(archive, self._first.method) or []
        self._inputs = List(with_defaults(self._first, self._parameters))
        self._leaves = list(leaves(self._inputs))
        by_call = []
        for call in calls:
            inputs = List(with_defaults(call, self._parameters))
            by_call.append({repr(leaf.keys): leaf.value for leaf in leaves(inputs)})
        self._histories = [[values.get(repr(leaf.keys)) for values in by_call] for leaf in self._leaves]

    def other_values(self) -> Iterator[VariedCall]:
        for place, (leaf, history) in enumerate(zip(self._leaves, self._histories, strict=True)):
            value, name = leaf.value, self._name(leaf)
            if isinstance(value, bool | int | float) and all(other == value for other in history):
                yield self._with({place: _next_to(value)}, "number", f"with {name} = {show(_next_to(value))}")
            elif _is_dense(value) and isinstance(value, Tensor):
                elements = _elements(value)
                if _is_filled(history):
                    what = f"with part of {name} {_next_to(elements.item(0))}, and not {elements.item(0)}"
                    yield self._with({place: from_array(_partly_changed(elements))}, "values", what)
                elif history in self._histories[:place]:
                    twin = self._name(self._leaves[self._histories.index(history)])
                    what = f"with {name} not the same as {twin}"
                    yield self._with({place: from_array(np.flip(elements))}, "values", what)

    def other_sizes(self) -> Iterator[VariedCall]:
        """Each dimension that never varies is doubled, in all the tensors that have it there."""
        tensors = {place: leaf.value for place, leaf in enumerate(self._leaves) if isinstance(leaf.value, Tensor)}
        if not all(map(_is_dense, tensors.values())):
            return
        if sum(prod(tensor.shape) for tensor in tensors.values()) > _MOST_DOUBLED_ELEMENTS:
            return
        sharers: dict[tuple[int, int], list[int]] = {}
        for place, tensor in tensors.items():
            for axis, size in enumerate(tensor.shape):
                if all(_size(other, axis) == size for other in self._histories[place]):
                    sharers.setdefault((axis, size), []).append(place)
        for (axis, size), places in sharers.items():
            doubled: dict[int, Value] = {}
            for place in places:
                doubled[place] = from_array(np.concatenate([_elements(tensors[place])] * 2, axis))
            what = f"with dimension {axis} of {self._name(self._leaves[places[0]])} {2 * size}, and not {size}"
            yield self._with(doubled, "shape", what)

    def _name(self, leaf: Leaf) -> str:
        position, *keys = leaf.keys
        name = f"input {position}"
        if isinstance(position, int) and position < len(self._parameters):
            name = self._parameters[position].name
        return Leaf(tuple(keys), leaf.value).spelled(name)

    def _with(self, changed: dict[int, Value], kind: Kind, what: str) -> VariedCall:
        """Defaults are spelled out only if one of them is changed."""
        fillings = (changed.get(place, leaf.value) for place, leaf in enumerate(self._leaves))
        inputs = [refilled(value, fillings) for value in self._inputs.items]
        given = len(self._first.inputs)
        if inputs[given:] == self._inputs.items[given:]:
            inputs = inputs[:given]
        return VariedCall(RecordedCall(method=self._first.method, inputs=inputs), kind, what)


def _is_dense(value: Value) -> bool:
    if not isinstance(value, Tensor):
        return False
    return value.dtype in NUMPY_DTYPES and value.layout == "strided" and value.has_elements and 0 not in value.shape


def _elements(tensor: Tensor) -> NDArray[Any]:
    return tensor.array().reshape(tensor.shape)


def _size(value: Value, axis: int) -> int | None:
    return value.shape[axis] if isinstance(value, Tensor) and axis < len(value.shape) else None


def _is_filled(history: list[Value]) -> bool:
    """Whether one real number is all that these tensors hold."""
    numbers = set()
    for value in history:
        if not (isinstance(value, Tensor) and _is_dense(value)) or value.carrier.kind == "c":
            return False
        elements = value.array()
        numbers.update([elements.min(), elements.max()])
        if len(numbers) > 1:
            return False
    return True


def _next_to(number: float) -> float:
    """Towards zero, where an index or a length stays valid."""
    if isinstance(number, bool):
        return not number
    return number - 1 if number >= 1 else number + 1


def _partly_changed(filled: NDArray[Any]) -> NDArray[Any]:
    """The second half of each row, as padding would be."""
    changed = np.atleast_1d(filled.copy())
    changed[..., changed.shape[-1] // 2 :] = _next_to(filled.item(0))
    return changed.reshape(filled.shape)
