"""Ways to give a call's tensors another length along one dimension. Only trying shows which an operator accepts."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product
from math import prod
from typing import NamedTuple

from bc_suite.golden import values
from generators.operators.samples import Computed, Sample
from generators.paths.operands import Operand, Style, filled, operands_of

# These don't check that their arguments' sizes agree, or leave new elements uninitialised.
_UNCHECKED = re.compile(
    r"(?<!^to_)sparse|nested|prepack|cell_params|lstm|gru|rnn|ctc|_packed|pack_padded|ldl_solve|lu_unpack|as_strided|^set_?$"
    r"|resize|thnn|_forward$|fractional|native_batch_norm|batch_norm_update|segment_reduce"
)
_MOST_SEARCHED = 16
# Whether the dimension of an operand at an axis grows with that of the call's leading tensor.
Rule = Callable[[Operand, int], bool]
Shapes = tuple[tuple[int | None, ...], ...]


class Place(NamedTuple):
    """An operand's position among those of the call, and one of its axes."""

    position: int
    axis: int


@dataclass(frozen=True)
class Growth:
    """The operands' shapes, with None for the new length. With `literal`, that number in a list of sizes is it too.

    One that `multiplies` takes its length as a factor for the old sizes, as the channels of groups need.
    """

    sample: Sample
    shapes: Shapes
    literal: int | None = None
    multiplies: bool = False

    @cached_property
    def places(self) -> list[Place]:
        """Of the dimensions that grow."""
        places = []
        for position, shape in enumerate(self.shapes):
            places += [Place(position, axis) for axis, size in enumerate(shape) if size is None]
        return places

    def shapes_at(self, length: int) -> list[list[int]]:
        shapes = [[length if size is None else size for size in shape] for shape in self.shapes]
        if self.multiplies:
            operands = operands_of(self.sample)
            for position, axis in self.places:
                shapes[position][axis] *= operands[position].shape[axis]
        return shapes

    def elements_at(self, length: int) -> int:
        """Of the largest operand."""
        return max(map(prod, self.shapes_at(length)))

    def length_for(self, elements: int) -> int:
        """The least that gives an operand so many. It is odd, so that every vector loop leaves a tail."""
        low, high = 1, max(elements, 2)
        while low < high:
            middle = (low + high) // 2
            if self.elements_at(middle) >= elements:
                high = middle
            else:
                low = middle + 1
        return low | 1

    def at(self, length: int, style: Style, dtype: str | None = None) -> Sample:
        sample = filled(self.sample, style, dtype, self.shapes_at(length))
        return sample if self.literal is None else with_sizes(sample, {self.literal: length})


def with_sizes(sample: Sample, lengths: Mapping[int, int]) -> Sample:
    """With new numbers for these old ones in its lists of sizes."""
    lists = {}
    for name, items in _size_lists(sample).items():
        lists[name] = values.List([lengths.get(item, item) if isinstance(item, int) else item for item in items])
    return sample.changed(lists)


def _size_lists(sample: Sample) -> dict[str, list[values.Value]]:
    lists = {}
    for name, given in sample.arguments.items():
        if isinstance(given, values.List) and re.search("size|shape", name) and "kernel" not in name:
            lists[name] = given.items
    return lists


def states_its_window(sample: Sample) -> bool:
    """Beside a weight, which torch does not check to be of that size."""
    return {"kernel_size", "weight"} <= sample.schema.by_name.keys()


def leader_of(sample: Sample) -> Operand | None:
    """The first operand that is more than a vector, or else the first, if the call may be resized."""
    templates = [given.template for given in sample.arguments.values() if isinstance(given, Computed)]
    if any(map(_UNCHECKED.search, [sample.schema.name, *templates])):
        return None
    resizable = [operand for operand in operands_of(sample) if operand.is_resizable]
    return max(resizable, key=lambda operand: min(len(operand.shape), 2), default=None)


def _rules(leader: Operand, axis: int, *, has_kernel: bool) -> list[Rule]:
    rank = len(leader.shape)

    def broadcast(operand: Operand, at: int) -> bool:
        return at - len(operand.shape) == axis - rank

    def same_axis(operand: Operand, at: int) -> bool:
        return at == axis

    def per_channel(operand: Operand, at: int) -> bool:
        return len(operand.shape) == 1 or (len(operand.shape) == rank and at == axis)

    def inner(operand: Operand, at: int) -> bool:
        return at == (axis if operand == leader else max(len(operand.shape) - 2, 0))

    def alone(operand: Operand, at: int) -> bool:
        return operand == leader and at == axis

    if has_kernel:  # Or the kernel would grow with an image of its own size.
        return [alone, same_axis, per_channel]
    return [broadcast, same_axis, per_channel, inner, alone]


def _with_none_at(operands: list[Operand], axes: Iterable[Collection[int]]) -> Shapes:
    shapes = []
    for operand, growing in zip(operands, axes, strict=True):
        shapes.append(tuple(None if at in growing else old for at, old in enumerate(operand.shape)))
    return tuple(shapes)


def _axes_of_size(operand: Operand, size: int) -> list[int]:
    return [at for at, old in enumerate(operand.shape) if operand.is_resizable and old == size]


def _by_search(operands: list[Operand], leader: Operand, axis: int) -> Iterator[Shapes]:
    """With at most one dimension of each other operand, the fullest first; and at last with all that are as long."""
    size = leader.shape[axis]
    choices = []
    for operand in operands:
        alternatives = [[at] for at in _axes_of_size(operand, size)]
        choices.append([[axis]] if operand == leader else [*alternatives, []])
    for axes in islice(product(*choices), _MOST_SEARCHED):
        yield _with_none_at(operands, axes)
    yield _with_none_at(operands, [_axes_of_size(operand, size) for operand in operands])


def along(sample: Sample, leader: Operand, axis: int) -> Iterator[Growth]:
    """Alternatives. Only dimensions as long as the leader's grow with it."""
    if not leader.shape:
        return
    size = leader.shape[axis]
    operands = operands_of(sample)
    has_kernel = "conv" in sample.schema.name
    patterns = []
    for rule in _rules(leader, axis, has_kernel=has_kernel):
        axes = [[at for at in _axes_of_size(operand, size) if rule(operand, at)] for operand in operands]
        patterns.append(_with_none_at(operands, axes))
    if not has_kernel:
        patterns += _by_search(operands, leader, axis)
    distinct = dict.fromkeys(patterns)
    for pattern in distinct:
        yield Growth(sample, pattern)
    lists = _size_lists(sample)
    for pattern in distinct if lists else ():
        yield Growth(sample, pattern, literal=size)
    for name, items in lists.items():
        yield Growth(sample.changed({name: values.List([-1, *items[1:]])}), next(iter(distinct)))


def in_proportion(sample: Sample, leader: Operand, axis: int) -> Iterator[Growth]:
    """Alternatives for a dimension that must stay a multiple of something, such as its weights' channels."""
    operands = operands_of(sample)
    if axis == 1 and "groups" in sample.schema.by_name and len(operands) > 1 and leader == operands[0]:
        channels = [[1], [1], *[[]] * len(operands[2:])]
        yield Growth(sample, _with_none_at(operands, channels), multiplies=True)
    for growth in along(sample, leader, axis):
        if growth.literal is None:
            yield replace(growth, multiplies=True)


def _reshaped(sample: Sample, leader: Operand, shape: Callable[[list[int]], tuple[int | None, ...]]) -> Growth:
    shapes = []
    for operand in operands_of(sample):
        is_alike = operand.is_resizable and len(operand.shape) == len(leader.shape)
        shapes.append(shape(operand.shape) if is_alike else tuple(operand.shape))
    return Growth(sample, tuple(shapes))


def flat(sample: Sample, leader: Operand) -> Iterator[Growth]:
    """Alternatives with one dimension: for every operand, even one that was broadcast, or for those like the leader."""
    yield Growth(
        sample, tuple((None,) if operand.is_resizable else tuple(operand.shape) for operand in operands_of(sample))
    )
    yield _reshaped(sample, leader, lambda _: (None,))


def folded(flat: Growth, *shape: int | None) -> Growth:
    """With that shape in place of the one dimension."""
    return replace(flat, shapes=tuple(shape if old == (None,) else old for old in flat.shapes))


def images(sample: Sample, leader: Operand) -> Iterator[Growth]:
    """Alternatives with four or five dimensions, of which the channels grow if they can."""
    rank = len(leader.shape)
    if rank in (4, 5):
        yield from along(sample, leader, 1)
        yield _reshaped(sample, leader, tuple)
    elif rank < 4:
        yield _reshaped(sample, leader, lambda shape: (2, None, *[2, *shape][-2:]))
        yield _reshaped(sample, leader, lambda shape: (*[2, 3, 2][: 4 - rank], *shape))
        yield _reshaped(sample, leader, lambda _: (2, None, 2, 3))
