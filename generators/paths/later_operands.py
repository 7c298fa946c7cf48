"""Calls that vary an operand after the first, such as a weight or an index. Some modes alone have such an operand."""

from collections.abc import Iterator

from generators.operators.samples import Sample
from generators.paths import growth, layouts, styles
from generators.paths.operands import Operand, filled, operands_of
from generators.paths.trials import Wish, with_and_without_gradients

_FIRST_SPATIAL_AXIS = 2


def _refilled(mode: Sample, shapes: list[list[int]]) -> Iterator[Sample]:
    """In float32 if the operator allows, which has the most fast paths."""
    for dtype in ("float32", None):
        for style in styles.OF_MIXES:
            yield filled(mode, style, dtype, shapes)


def _with_gaps(mode: Sample, position: int) -> Iterator[Sample]:
    for style in (*styles.OF_MIXES, styles.kept):
        yield layouts.laid_out(filled(mode, style), layouts.with_gaps, [position])


def _narrowed(operand: Operand) -> list[list[int]]:
    """Its shape with one row, with one column, and with a window of one element."""
    shape = operand.shape
    if len(shape) < 2:
        return []
    window = [1] * (len(shape) - _FIRST_SPATIAL_AXIS)
    shapes = [[1, *shape[1:]], [*shape[:-1], 1], [*shape[:_FIRST_SPATIAL_AXIS], *window]]
    return [narrowed for narrowed in shapes if narrowed != shape]


def _with_gaps_in_each(modes: list[Sample]) -> Iterator[Wish]:
    """The first mode has had this for its own operands."""
    names = {operand.name for operand in operands_of(modes[0])}
    for mode in modes[1:]:
        for position, operand in enumerate(operands_of(mode)):
            if operand.name not in names and layouts.with_gaps(operand.shape):
                names.add(operand.name)
                yield with_and_without_gradients(_with_gaps(mode, position), with_gradients=True)


def _with_second_narrowed(mode: Sample) -> Iterator[Wish]:
    operands = operands_of(mode)
    if len(operands) < 2 or not operands[1].is_resizable or growth.leader_of(mode) is None:
        return
    for narrowed in () if growth.states_its_window(mode) else _narrowed(operands[1]):
        shapes = [operand.shape for operand in operands]
        shapes[1] = narrowed
        yield with_and_without_gradients(_refilled(mode, shapes), with_gradients=True)


def wishes(modes: list[Sample]) -> Iterator[Wish]:
    yield from _with_gaps_in_each(modes)
    for mode in modes:
        yield from _with_second_narrowed(mode)
