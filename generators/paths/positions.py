"""The same call, with its indices, offsets and lengths at their edges."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bc_suite.golden import values
from bc_suite.golden.drawing import Draw
from generators.cases import ints
from generators.operators.samples import Sample
from generators.paths.operands import operands_of, with_operands, writes_at_positions

Edit = Callable[[NDArray[Any]], None]

# torch checks these against what they point into.
_CHECKED = {"index", "indices", "target", "offsets", "repeats", "input_lengths", "target_lengths"}
_PIVOTS = {"pivots", "LU_pivots"}
_MOST_SPELLED = 64
_FAR = 40
OUT_OF_RANGE = ("just past the end", "just before the start", "far off")
# Among the targets of a loss: torch's default, and what segmentation masks have.
_IGNORED = (-100, 255)


def _last_is_zero(elements: NDArray[Any]) -> None:
    elements[-1] = 0


def _all_are_zero(elements: NDArray[Any]) -> None:
    elements[:] = 0


def _first_twice(elements: NDArray[Any]) -> None:
    elements[:2] = elements[0]


def _last_twice(elements: NDArray[Any]) -> None:
    elements[-2:] = elements[-1]


def _from_the_end(elements: NDArray[Any]) -> None:
    elements[:] = -1 - elements


def _ignoring(ignored: int, step: int) -> Edit:
    def edit(elements: NDArray[Any]) -> None:
        elements[::step] = ignored

    return edit


def _setting(position: int, number: int) -> Edit:
    def edit(elements: NDArray[Any]) -> None:
        elements[position] = number

    return edit


def _edited(elements: NDArray[Any], edits: list[Edit]) -> Iterator[NDArray[Any]]:
    for edit in edits if 0 < elements.size <= _MOST_SPELLED else ():
        changed = elements.copy()
        edit(changed)
        if not np.array_equal(changed, elements):
            yield changed


def _with_edits(sample: Sample, edits: list[Edit], names: set[str] = _CHECKED) -> Iterator[Sample]:
    if sample.schema.namespace != "aten" or "sparse" in sample.schema.name:
        return
    tensors = [operand.tensor for operand in operands_of(sample)]
    for position, operand in enumerate(operands_of(sample)):
        if operand.name not in names or operand.tensor.carrier.kind != "i" or operand.is_out:
            continue
        for elements in _edited(operand.tensor.array(), edits):
            edited = values.from_array(elements.reshape(operand.shape))
            yield with_operands(sample, [*tensors[:position], edited, *tensors[position + 1 :]])
    for name, given in sample.arguments.items():
        if name.endswith("_lengths") and name in names and isinstance(given, values.List):
            for elements in _edited(np.array(given.items), edits):
                yield sample.changed({name: ints(*elements.tolist())})


def with_ignored_targets(sample: Sample) -> Iterator[Sample]:
    """Every other one, and all."""
    for ignored in _IGNORED if "ignore_index" in sample.schema.by_name else ():
        yield from _with_edits(
            sample.changed({"ignore_index": ignored}), [_ignoring(ignored, 2), _ignoring(ignored, 1)]
        )


def at_edges(sample: Sample) -> Iterator[Sample]:
    if writes_at_positions(sample):
        return _with_edits(sample, [_from_the_end])
    edged = _with_edits(sample, [_last_is_zero, _all_are_zero, _first_twice, _last_twice, _from_the_end])
    return chain(edged, with_ignored_targets(sample))


def at_start(sample: Sample) -> Sample:
    """With indices and targets that are in range whatever the shapes."""
    tensors = []
    for operand in operands_of(sample):
        is_position = operand.name in ("index", "indices", "target") and operand.tensor.carrier.kind == "i"
        first = values.drawn(Draw(among=(0,)), operand.tensor.dtype, operand.shape) if is_position else None
        tensors.append(first or operand.tensor)
    return with_operands(sample, tensors)


def _wrong_positions(sample: Sample) -> Iterator[tuple[str, int, int]]:
    """Each is a kind, an element and its number. The nearest come first, and may still lie within the memory."""
    past, before, far = OUT_OF_RANGE
    for side in sorted({0, *operands_of(sample)[0].shape}):  # Pivots count from one, so 0 is wrong for them.
        yield past, -1, side
        yield before, 0, -side - 1
    yield far, -1, _FAR
    yield far, 0, -_FAR
    yield far, 0, _FAR  # Offsets then descend.


def out_of_range(sample: Sample) -> Iterator[tuple[str, str, Sample]]:
    """Each after its kind, and the argument or the item of one that holds it."""
    for kind, element, number in _wrong_positions(sample):
        for name in sorted((_CHECKED | _PIVOTS) & sample.arguments.keys()):
            for item, edited in enumerate(_with_edits(sample, [_setting(element, number)], {name})):
                yield kind, f"{name} {item}", edited
