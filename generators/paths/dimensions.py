"""Calls with very long dimensions or ones of one element, by which a kernel picks its loops and splits its work."""

from collections.abc import Iterable, Iterator
from math import prod

from bc_suite.readers.workers import Worker
from generators.cases import ints
from generators.operators.samples import Sample
from generators.paths import growth, layouts, styles
from generators.paths.growth import Growth
from generators.paths.operands import filled
from generators.paths.shaping import Shaper
from generators.paths.survey import Survey, first_way
from generators.paths.trials import Call, Wish, with_and_without_gradients
from generators.paths.wishes import PARALLEL

# Each has a little more than a parallel grain.
_MATRICES = ((1, 33_001), (33_001, 1), (3, 11_003), (11_003, 3), (181, 183))
_COLUMNS = (PARALLEL, 2)
_BLOCK = (7, 131, 37)
_ELEMENTS = 34_000
_SHORT_VECTOR = 7
# Two threads share a batch from 20 on.
_SHARED_SIDE = 43


def _along(sample: Sample, *axes: int) -> Sample:
    takes_several = "[" in sample.schema.by_name["dim"].type
    return sample.changed({"dim": ints(*axes) if takes_several else axes[0]})


def _folded(flat: Growth, shape: tuple[int, ...], *axes: int) -> Growth:
    return Growth(_along(flat.sample, *axes), growth.folded(flat, *shape).shapes)


def _wish(flat: Growth, shape: tuple[int, ...], *axes: int, with_gradients: bool = False) -> Wish:
    folded = _folded(flat, shape, *axes)
    samples = (folded.at(0, style) for style in styles.ORDINARY)
    return with_and_without_gradients(samples, with_gradients=with_gradients)


def _large_along_dim(worker: Worker, sample: Sample) -> Iterator[Wish]:
    dim = sample.schema.by_name.get("dim")
    leader = growth.leader_of(sample)
    if dim is None or not dim.type.startswith("int") or leader is None:
        return
    flat = first_way(worker, growth.flat(_along(sample, 0), leader))
    if flat is None or flat.longest < _ELEMENTS:
        return
    for style in (styles.usual, styles.few):
        column = layouts.all_at_once(flat.growth.at(_SHORT_VECTOR, style), layouts.with_gaps)
        yield with_and_without_gradients(column, with_gradients=True)
    for shape in _MATRICES:
        yield _wish(flat.growth, shape, 0)
        yield _wish(flat.growth, shape, 1)
    for axis, shape in enumerate((_COLUMNS, _COLUMNS[::-1])):
        yield map(Call, [_folded(flat.growth, shape, axis).at(0, styles.tenths)])
    for dtype in ("int32", "int64") if styles.extreme in styles.unusual(sample) else ():
        yield map(Call, [flat.growth.at(_ELEMENTS, styles.extreme, dtype)])
    yield _wish(flat.growth, _BLOCK, 1, with_gradients=True)
    yield _wish(flat.growth, _BLOCK, 0, 2, with_gradients=True)


def _with_one_at(growths: Iterable[Growth]) -> Iterator[Sample]:
    for candidate in growths:
        for style in styles.OF_MIXES:
            yield from layouts.all_at_once(candidate.at(1, style), layouts.with_odd_ones)


def _with_each_side_of_one(sample: Sample) -> Iterator[Wish]:
    leader = growth.leader_of(sample)
    if leader is None:
        return
    for axis in range(len(leader.shape)):
        yield with_and_without_gradients(_with_one_at(growth.along(sample, leader, axis)), with_gradients=True)


def _with_each_side_long(shaper: Shaper) -> Iterator[Wish]:
    """In float64, for which torch splits the work itself where a library would do so for float32."""
    for shapes, sizes in shaper.with_each_at(_SHARED_SIDE):
        resized = growth.with_sizes(shaper.sample, sizes)
        if max(map(prod, shapes)) <= _ELEMENTS:
            samples = (filled(resized, style, "float64", shapes) for style in styles.OF_MIXES)
            yield with_and_without_gradients(samples, with_gradients=True)


def wishes(worker: Worker, survey: Survey, shaper: Shaper) -> Iterator[Wish]:
    yield from _with_each_side_long(shaper)
    yield from _large_along_dim(worker, survey.sample)
    yield from _with_each_side_of_one(survey.plain)
    if survey.image:
        yield from _with_each_side_of_one(survey.image)
