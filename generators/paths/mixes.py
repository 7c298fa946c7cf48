"""Calls that differ from the usual one in everything at once, since most real faults need several things together.

Each call takes a level of every factor. They are drawn so as to bring together pairs of levels that have not yet met.
"""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal, NamedTuple

from bc_suite.golden.drawing import HALF_DTYPES
from bc_suite.readers.workers import Worker
from generators.operators import invariants
from generators.operators.samples import Sample
from generators.paths import growth, layouts, styles, trials, views
from generators.paths.growth import Growth
from generators.paths.layouts import Layout
from generators.paths.operands import Style, filled, operands_of, with_dtypes
from generators.paths.survey import Way, first_way
from generators.paths.trials import Call
from generators.paths.views import View
from generators.paths.wishes import PARALLEL, Wish, with_and_without_gradients


class OfSecond(NamedTuple):
    """An axis of the operand after the leading one, such as the filters of a convolution."""

    axis: int


class Beside(NamedTuple):
    """An axis that grows once the `other` has been given a `length`."""

    axis: int
    other: int
    length: int


Axis = int | OfSecond | Beside | Literal["flat"]

_AXES: tuple[Axis, ...] = (
    *(0, 1, -2, -1, -1, OfSecond(0), OfSecond(-1), "flat"),
    *(Beside(-1, other, 35) for other in (0, 1, -2)),
    Beside(1, 0, 1),
    Beside(0, -1, 1),
)
# None keeps the sample's shapes. Some lengths fill their vectors exactly, and some leave a tail.
_LENGTHS = (None, None, 0, 1, 16, 16, 37, 37, 128, 259, 259, 4099, PARALLEL)
_MOST_ELEMENTS = 9000
_VECTOR = 37
# What to fall back on if a result in a half type is too long to store.
_LENGTHS_IN_HALF = (37, 17, 3)
_DRAWS_PER_MIX = 4


class Dtypes(NamedTuple):
    """Of the first operand that is data, of the other data, and of positions."""

    first: str
    others: str
    positions: str = "int64"


# A level that is listed more often is drawn more often.
_FLOAT_DTYPES = (
    *(Dtypes(dtype, dtype) for dtype in (*["float32"] * 4, "float64", "bfloat16", "float16", "complex64")),
    *(Dtypes(dtype, "float32") for dtype in HALF_DTYPES),
    Dtypes("float32", "float32", positions="int32"),
)
_WHOLE_DTYPES = (
    *(Dtypes(dtype, dtype) for dtype in ("int64", "uint8", "bool", "int32", "int8")),
    Dtypes("int64", "float32"),
)


class Laying(NamedTuple):
    """A layout, for all the operands that can have it or for one of them."""

    layout: Layout
    is_for_all: bool


_LAYINGS = (
    None,
    Laying(layouts.transposed, is_for_all=True),
    Laying(layouts.transposed, is_for_all=False),
    Laying(layouts.with_gaps, is_for_all=False),
    Laying(layouts.with_odd_ones, is_for_all=True),
)
_LAYINGS_OF_IMAGES = (
    *[Laying(layouts.as_image, is_for_all=True)] * 2,
    Laying(layouts.as_image, is_for_all=False),
)
# Each view makes a method of its own, which costs far more than a call does.
_VIEWS = (*[None] * 12, View.ONE_COLUMN_REPEATED, View.ONE_ROW_REPEATED, View.OFFSET, View.NEGATED)
_VIEWS_OF_COMPLEX = (None, View.CONJUGATED)


class Mix(NamedTuple):
    """`mode` is a position in the list of them. With no `style`, the first ordinary one that serves is used."""

    mode: int
    dtypes: Dtypes
    axis: Axis
    length: int | None
    laying: Laying | None
    view: View | None
    style: Style | None
    is_differentiated: bool

    @property
    def pairs(self) -> set[tuple[object, object]]:
        return set(combinations(enumerate(self), 2))


def _for_each_operand(mode: Sample, dtypes: Dtypes) -> list[str]:
    chosen = []
    has_first = False
    for operand in operands_of(mode):
        if operand.is_data:
            chosen.append(dtypes.others if has_first else dtypes.first)
            has_first = True
        else:
            chosen.append(dtypes.positions if operand.tensor.dtype == "int64" else operand.tensor.dtype)
    return chosen


def _accepted_dtypes(worker: Worker, sample: Sample) -> list[Dtypes]:
    """A level that gives the same call as a simpler one is left out."""
    offered = _FLOAT_DTYPES + (_WHOLE_DTYPES if invariants.takes_any_value(sample.schema) else _WHOLE_DTYPES[:2])
    levels: dict[tuple[str, ...], Dtypes] = {}
    for dtypes in offered:
        levels.setdefault(tuple(_for_each_operand(sample, dtypes)), dtypes)
    calls = {dtypes: Call(with_dtypes(sample, each)).invocation for each, dtypes in levels.items()}
    outcomes = trials.run(worker, list(calls.values()))
    accepted = [dtypes for dtypes, outcome in zip(calls, outcomes, strict=True) if outcome.error is None]
    return [dtypes for dtypes in offered if dtypes in accepted]


def _has_sure_gradient(sample: Sample, dtype: str, style: Style | None) -> bool:
    if styles.is_whole(dtype) or style not in (None, *styles.DIFFERENTIABLE):
        return False
    if invariants.is_by_lapack(sample.schema):  # Its rounding all goes one way, which a digest's sums don't allow for.
        return dtype == "float64"
    if "attention" in sample.schema.name and dtype in HALF_DTYPES:
        return False  # torch may pick any of its kernels, and one rounds twenty times as much as another.
    has_ties = dtype in HALF_DTYPES or style in styles.WITH_TIES
    return not (has_ties and "quantile" in sample.schema.name)


def _way(worker: Worker, sample: Sample, axis: Axis) -> Way | None:
    leader = growth.leader_of(sample)
    if leader is None:
        return None
    if isinstance(axis, OfSecond):
        if growth.states_its_window(sample):
            return None
        others = [operand for operand in operands_of(sample) if operand.is_resizable and operand != leader]
        leader, axis = next(iter(others), leader), axis.axis
    if axis == "flat" or not leader.shape:
        return first_way(worker, growth.flat(sample, leader))
    if isinstance(axis, Beside):
        first = _way(worker, sample, axis.other)
        return _way(worker, first.growth.at(axis.length, styles.usual) if first else sample, axis.axis)
    return first_way(worker, growth.along(sample, leader, axis % len(leader.shape)))


@dataclass
class Mixer:
    """For one overload. `modes` are its ways of being called."""

    worker: Worker
    modes: list[Sample]
    _met: set[tuple[object, object]] = field(default_factory=set)
    _ways: dict[tuple[int, Axis], Way | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._random = random.Random(self.modes[0].schema.full_name)
        self._dtypes = _accepted_dtypes(self.worker, self.modes[0])
        self._styles = [styles.unusual(mode) for mode in self.modes]

    def _draw(self, mode: int) -> Mix:
        pick, sample = self._random.choice, self.modes[mode]
        dtypes = pick(self._dtypes)
        has_image = any(len(operand.shape) in (4, 5) for operand in operands_of(sample))
        laying = pick(_LAYINGS + _LAYINGS_OF_IMAGES if has_image else _LAYINGS)
        view = pick(_VIEWS_OF_COMPLEX if dtypes.first == "complex64" else _VIEWS)
        unusual = self._styles[mode]
        style = pick([None, pick(unusual)]) if unusual else None
        is_differentiated = _has_sure_gradient(sample, dtypes.first, style) and pick([True, False])
        return Mix(mode, dtypes, pick(_AXES), pick(_LENGTHS), laying, view, style, is_differentiated)

    def _sizes(self, mix: Mix) -> Iterator[tuple[Growth, int]]:
        """Alternatives. Where the operator lets nothing grow so, the call keeps its shapes."""
        sample = self.modes[mix.mode]
        if mix.length is not None and (mix.mode, mix.axis) not in self._ways:
            self._ways[mix.mode, mix.axis] = _way(self.worker, sample, mix.axis)
        way = self._ways.get((mix.mode, mix.axis))
        if way is None or mix.length is None:
            yield growth.fixed(sample), 0
            return
        longest = way.length_for(max(mix.length, _MOST_ELEMENTS))
        length = min(mix.length, longest)
        yield way.growth, length
        if mix.dtypes.first in HALF_DTYPES:
            yield from ((way.growth, shorter) for shorter in _LENGTHS_IN_HALF if shorter < length)

    def _laid_out(self, sample: Sample, laying: Laying | None) -> Sample:
        if laying is None:
            return sample
        lay_out = layouts.all_at_once if laying.is_for_all else layouts.one_at_a_time
        return self._random.choice(list(lay_out(sample, laying.layout)) or [sample])

    def _viewed(self, sample: Sample, view: View | None) -> Sample:
        if view is None:
            return sample
        return self._random.choice(list(views.one_at_a_time(sample, view)) or [sample])

    def _filled(self, mix: Mix) -> Iterator[Sample]:
        for grown, length in self._sizes(mix):
            for style in [mix.style] if mix.style else styles.OF_MIXES:
                yield grown.at(length, style, mix.dtypes.first)
        if mix.style is None:
            yield filled(self.modes[mix.mode], styles.kept, mix.dtypes.first)

    def _wish(self, mix: Mix) -> Wish:
        dtypes = _for_each_operand(self.modes[mix.mode], mix.dtypes)
        laid_out = (self._laid_out(with_dtypes(sample, dtypes), mix.laying) for sample in self._filled(mix))
        samples = (self._viewed(sample, mix.view) for sample in laid_out)
        return with_and_without_gradients(samples, with_gradients=mix.is_differentiated)

    def for_each_mode(self) -> Iterator[Wish]:
        """What chance leaves most modes without, and many a fault needs: large numbers, a NaN, another layout."""
        for mode in range(1, len(self.modes) if self._dtypes else 0):
            ordinary = Mix(mode, self._dtypes[0], -1, None, None, None, None, is_differentiated=False)
            yield self._wish(ordinary._replace(laying=Laying(layouts.transposed, is_for_all=True)))
            for style in (styles.saturating, styles.RARE_NAN):
                if style in self._styles[mode]:
                    yield self._wish(ordinary._replace(length=_VECTOR, style=style))

    def offer(self, count: int, grant: Callable[[Wish], bool]) -> None:
        """Until `grant` has taken so many calls, or refused as many. The modes take turns."""
        granted = 0
        for turn in range(2 * count if self._dtypes else 0):
            drawn = [self._draw(turn % len(self.modes)) for _ in range(_DRAWS_PER_MIX)]
            mix = max(drawn, key=lambda each: len(each.pairs - self._met))
            if grant(self._wish(mix)):
                self._met |= mix.pairs
                granted += 1
            if granted == count:
                return
