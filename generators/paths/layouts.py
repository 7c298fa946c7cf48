"""The same call, on operands that lie otherwise in memory."""

import random
from collections.abc import Callable, Collection, Iterator
from math import prod

from msgspec import structs

from bc_suite.golden.values import Tensor
from generators.operators.samples import Sample
from generators.paths.operands import operands_of, with_operands

# From a shape to strides; or None, if the layout is not for such a shape.
Layout = Callable[[list[int]], list[int] | None]


def _in_order(shape: list[int], fastest_first: list[int], step: int = 1) -> list[int]:
    strides = [0] * len(shape)
    for axis in fastest_first:
        strides[axis] = step
        step *= shape[axis]
    return strides


def _by_rows(shape: list[int], step: int = 1) -> list[int]:
    return _in_order(shape, list(reversed(range(len(shape)))), step)


def with_gaps(shape: list[int]) -> list[int] | None:
    """As a slice with a step is."""
    return _by_rows(shape, step=2) if prod(shape) > 1 else None


def transposed(shape: list[int]) -> list[int] | None:
    long_axes = [size for size in shape if size > 1]
    return _in_order(shape, list(range(len(shape)))) if len(long_axes) > 1 else None


def by_columns(shape: list[int]) -> list[int] | None:
    """A batch of transposed matrices."""
    if len(shape) < 2 or prod(shape) < 2:
        return None
    *batch, rows, columns = range(len(shape))
    return _in_order(shape, [rows, columns, *reversed(batch)])


def permuted(seed: int) -> Layout:
    """With its dimensions in some order. One of a single element gets the odd stride that a permutation gives it."""

    def layout(shape: list[int]) -> list[int] | None:
        if len(shape) < 2 or prod(shape) < 2:
            return None
        rows_first = list(reversed(range(len(shape))))
        order = list(rows_first)
        generator = random.Random(seed)
        while order == rows_first:
            generator.shuffle(order)
        return _in_order(shape, order)

    return layout


def sliced(axis: int, whole: Layout = _by_rows) -> Layout:
    """As a part of a tensor that is longer along that axis."""

    def layout(shape: list[int]) -> list[int] | None:
        if len(shape) < 2 or prod(shape) < 2:
            return None
        longer = list(shape)
        longer[axis] += 3
        return whole(longer)

    return layout


def channels_last(shape: list[int]) -> list[int] | None:
    if len(shape) not in (4, 5) or shape[1] == 1 or prod(shape[2:]) == 1:
        return None
    return _in_order(shape, [1, *reversed(range(2, len(shape))), 0])


def both_ways(shape: list[int]) -> list[int] | None:
    """With one channel or one pixel, a tensor that is laid out channels-last is contiguous too."""
    if len(shape) != 4 or (shape[1] == 1) == (prod(shape[2:]) == 1):
        return None
    return _in_order(shape, [1, 3, 2, 0])


def with_odd_ones(shape: list[int]) -> list[int] | None:
    """A dimension of one element may have any stride in a contiguous tensor, and so may all in an empty one."""
    if 0 in shape:
        return [0] * len(shape)
    if 1 not in shape or prod(shape) < 2:
        return None
    strides = _by_rows(shape)
    for axis, size in enumerate(shape):
        if size == 1:
            strides[axis] = prod(shape) if strides[axis] == 1 else 1
    return strides


def with_a_plausible_one(shape: list[int]) -> list[int] | None:
    """A dimension of one element has the stride that a contiguous tensor would, and the one before it does not."""
    if 1 not in shape[1:-1] or prod(shape) < 2:
        return None
    strides = _by_rows(shape)
    for axis in range(shape.index(1, 1)):
        strides[axis] *= 2
    return strides


def as_image(shape: list[int]) -> list[int] | None:
    return channels_last(shape) or both_ways(shape)


def laid_out(sample: Sample, layout: Layout, positions: Collection[int]) -> Sample:
    tensors: list[Tensor] = []
    for position, operand in enumerate(operands_of(sample)):
        strides = layout(operand.shape) if position in positions else None
        tensors.append(structs.replace(operand.tensor, strides=strides))
    return with_operands(sample, tensors)


def _positions(sample: Sample, layout: Layout) -> list[int]:
    return [position for position, operand in enumerate(operands_of(sample)) if layout(operand.shape)]


def all_at_once(sample: Sample, layout: Layout) -> Iterator[Sample]:
    positions = _positions(sample, layout)
    if positions:
        yield laid_out(sample, layout, positions)


def one_at_a_time(sample: Sample, layout: Layout) -> Iterator[Sample]:
    for position in _positions(sample, layout):
        yield laid_out(sample, layout, [position])
