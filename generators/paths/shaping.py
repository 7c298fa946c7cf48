"""New shapes for a call, in which every dimension that the operator leaves free may have another length."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from math import prod
from typing import NamedTuple, Self

from bc_suite.golden.drawing import HALF_DTYPES
from bc_suite.readers.workers import Worker
from generators.operators import invariants
from generators.operators.samples import Sample
from generators.paths import growth, trials
from generators.paths.growth import Growth, Place
from generators.paths.operands import Operand, operands_of
from generators.paths.survey import Way, first_way, result_count
from generators.paths.wishes import PARALLEL

# None keeps a dimension. Some lengths fill their vectors exactly, and some leave a tail.
_SIDES = (None, None, None, 1, 1, 2, 3, 4, 8, 16, 17, 32, 37)
_LONG_SIDES = (64, 128, 131, 259, 259, 1024, 4099)
_FACTORS = (None, 1, 2, 3, 4, 8, 16)
_FEW = (2, 3)
_WINDOWS = (None, None, 1, 2, 3)
_MOST_ELEMENTS = 9000
# A result in a half type is stored whole.
_MOST_IN_HALF = 150
_MOST_BEFORE_ADDING = 5
# torch trusts these to have an element for each channel.
_TRUSTED = re.compile(r"weight|bias|.*mean|.*var|.*scales?|zero_points?")


class Form(Enum):
    """What is done to the shapes. All but the first two also draw each free dimension."""

    KEPT = auto()
    SCALARS = auto()
    FREE = auto()
    LONG = auto()
    PARALLEL = auto()
    EMPTY = auto()
    BROADCAST = auto()
    ONE_SCALAR = auto()
    MORE_DIMENSIONS = auto()


class Extent(NamedTuple):
    """Dimensions that change together, with the lengths to draw for them."""

    way: Way
    sides: tuple[int | None, ...]


class Shaped(NamedTuple):
    """A shape for each operand, and new numbers for old ones in the call's lists of sizes."""

    shapes: list[list[int]]
    sizes: dict[int, int]


class Room(NamedTuple):
    """The most elements for an operand, and for the results."""

    operand: int
    results: int


def _extent(worker: Worker, sample: Sample, operand: Operand, axis: int) -> Extent | None:
    growths = [each for each in growth.along(sample, operand, axis) if each.sample is sample]
    is_window = "conv" in sample.schema.name and operand.name == "weight" and axis > 1
    if is_window:
        way = None if growth.states_its_window(sample) else first_way(worker, growths, (1, 2))
        return way and Extent(way, _WINDOWS)
    way = first_way(worker, growths)
    if way:
        return Extent(way, _SIDES)
    proportions = [each for each in growth.in_proportion(sample, operand, axis) if each.sample is sample]
    way = first_way(worker, proportions, _FEW)
    return way and Extent(way, _FACTORS)


def _of_index_alone(sample: Sample) -> Iterator[list[Growth]]:
    """An index may often be longer than what it points into, as well as grow with it."""
    for operand in operands_of(sample):
        for axis in range(len(operand.shape) if operand.name == "index" else 0):
            yield [each for each in growth.along(sample, operand, axis) if all(at.position for at in each.places)]


def _may_be_large(sample: Sample) -> bool:
    """With two threads, the pivots of large matrices are now and then wrong. A convolution may take seconds."""
    return not invariants.is_by_lapack(sample.schema) and "conv" not in sample.schema.name


def room_for(sample: Sample, form: Form, dtype: str, *, is_differentiated: bool) -> Room:
    most = 2 * PARALLEL if form is Form.PARALLEL and _may_be_large(sample) else _MOST_ELEMENTS
    if dtype not in HALF_DTYPES:
        return Room(most, most)
    return Room(_MOST_IN_HALF if is_differentiated else most, _MOST_IN_HALF)


def may_be_broadcast(operand: Operand) -> bool:
    return operand.is_resizable and bool(operand.shape) and not _TRUSTED.fullmatch(operand.name)


@dataclass(frozen=True)
class Shaper:
    """For one call, which has so many `results`."""

    sample: Sample
    extents: list[Extent]
    results: int

    @classmethod
    def found(cls, worker: Worker, sample: Sample) -> Self:
        """By trying each dimension that no extent has yet."""
        extents: list[Extent] = []
        taken: set[Place] = set()
        for position, operand in enumerate(operands_of(sample) if growth.leader_of(sample) else ()):
            for axis in range(len(operand.shape) if operand.is_resizable else 0):
                extent = None if Place(position, axis) in taken else _extent(worker, sample, operand, axis)
                if extent:
                    extents.append(extent)
                    taken.update(extent.way.growth.places)
        for growths in _of_index_alone(sample) if extents else ():
            way = first_way(worker, growths)
            if way:
                extents.append(Extent(way, _SIDES))
        (outcome,) = trials.run_samples(worker, [sample])
        return cls(sample, extents, result_count(outcome))

    def _shaped(self, lengths: dict[int, int]) -> Shaped:
        """`lengths` are by position among the extents."""
        shapes = [list(operand.shape) for operand in operands_of(self.sample)]
        sizes = {}
        for index, length in lengths.items():
            grown = self.extents[index].way.growth
            grown_shapes = grown.shapes_at(length)
            for position, axis in grown.places:
                shapes[position][axis] = grown_shapes[position][axis]
            if grown.literal is not None:
                sizes[grown.literal] = length
        return Shaped(shapes, sizes)

    @property
    def _loose(self) -> list[int]:
        """The positions of the operands that may be broadcast."""
        return [position for position, operand in enumerate(operands_of(self.sample)) if may_be_broadcast(operand)]

    def with_each_at(self, length: int) -> list[Shaped]:
        return [self._shaped({index: length}) for index in range(len(self.extents))]

    def with_all_at(self, length: int) -> Shaped:
        return self._shaped(dict.fromkeys(range(len(self.extents)), length))

    def as_scalars(self) -> Shaped:
        loose = self._loose
        return Shaped([[] if at in loose else operand.shape for at, operand in enumerate(operands_of(self.sample))], {})

    def in_batch(self, length: int) -> Shaped:
        return Shaped(self._in_batch(self._shaped({}).shapes, [length]), {})

    def with_each_in_batch(self, length: int) -> list[Shaped]:
        """The other operands are broadcast to it."""
        loose = self._loose
        batched = []
        for position in loose if len(loose) > 1 else ():
            shapes = self._shaped({}).shapes
            shapes[position] = [length, *shapes[position]]
            batched.append(Shaped(shapes, {}))
        return batched

    def _in_batch(self, shapes: list[list[int]], batch: list[int]) -> list[list[int]]:
        """With those dimensions before each of the operands that have the most."""
        rank = max(map(len, shapes))
        batched = []
        for operand, shape in zip(operands_of(self.sample), shapes, strict=True):
            batched.append([*batch, *shape] if len(shape) == rank and may_be_broadcast(operand) else shape)
        return batched

    def _fits(self, lengths: dict[int, int], room: Room) -> bool:
        """The number of results is an estimate."""
        old, new = self._shaped({}).shapes, self._shaped(lengths).shapes
        results = float(self.results)
        for index in lengths:
            way = self.extents[index].way
            position, axis = way.growth.places[0]
            results *= (max(new[position][axis], 1) / max(old[position][axis], 1)) ** way.degree
        return results <= room.results and max(map(prod, new)) <= room.operand

    def _within(self, lengths: dict[int, int], room: Room, last: int | None) -> dict[int, int]:
        """Halves the longest while there are too many elements. The extent that is `last` waits for the others."""
        lengths = dict(lengths)
        while not self._fits(lengths, room):
            others = [index for index in lengths if index != last and lengths[index] > _FEW[-1]]
            longest = max(others or lengths, key=lengths.__getitem__, default=None)
            if longest is None or lengths[longest] <= 1:
                break
            lengths[longest] //= 2
        return lengths

    def _free(self, form: Form, generator: random.Random, room: Room) -> Shaped:
        lengths = {}
        for index, extent in enumerate(self.extents):
            side = generator.choice(extent.sides)
            if side is not None:
                lengths[index] = min(side, extent.way.longest)
        unlimited = [index for index, extent in enumerate(self.extents) if extent.sides is _SIDES]
        chosen = generator.choice(unlimited) if unlimited else None
        if chosen is not None and form in (Form.LONG, Form.PARALLEL, Form.EMPTY):
            wanted = {Form.LONG: generator.choice(_LONG_SIDES), Form.PARALLEL: PARALLEL, Form.EMPTY: 0}
            lengths[chosen] = min(wanted[form], self.extents[chosen].way.longest)
        return self._shaped(self._within(lengths, room, chosen))

    def draw(self, form: Form, generator: random.Random, room: Room) -> Shaped:
        """The operator may well refuse it."""
        if form is Form.KEPT or growth.leader_of(self.sample) is None:
            return self._shaped({})
        if form is Form.SCALARS:
            return self.as_scalars()
        loose = self._loose
        shapes, sizes = self._free(form, generator, room)
        if form is Form.MORE_DIMENSIONS and max(map(len, shapes)) <= _MOST_BEFORE_ADDING:
            shapes = self._in_batch(shapes, generator.choice([[1], [2], [2, 1], [1, 3], [2, 2]]))
        elif form is Form.ONE_SCALAR and loose:
            shapes[generator.choice(loose)] = []
        elif form in (Form.BROADCAST, Form.EMPTY) and len(loose) > 1 and generator.random() < 0.75:
            position = generator.choice(loose)
            shapes[position] = [generator.choice([1, size]) for size in shapes[position][generator.randrange(2) :]]
        return Shaped(shapes, sizes)
