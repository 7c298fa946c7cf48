"""Calls that differ from the usual one in everything at once, since most real faults need several things together.

Each call takes a level of every factor. They are drawn so as to bring together pairs of levels that have not yet met.
"""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, cycle, islice
from typing import NamedTuple

from bc_suite.golden.values import Value
from bc_suite.readers.workers import Worker
from generators.operators.samples import Sample, has_out
from generators.paths import arguments, backward, growth, holding, layouts, levels, positions, styles, trials, views
from generators.paths.backward import Backward
from generators.paths.layouts import Layout
from generators.paths.levels import Dtypes, Reach
from generators.paths.operands import Style, operands_of, redrawn
from generators.paths.shaping import Form, Shaper, room_for
from generators.paths.survey import with_full_outs
from generators.paths.trials import Wish
from generators.paths.views import View

_DRAWS_PER_MIX = 3
_TURNS_PER_CALL = 3
_SHARE_AT_EDGES = 0.25
_SHARE_RESIZED = 0.2


class Mix(NamedTuple):
    """`mode` is a position in the list of them. With no `style`, the first ordinary one that serves is used."""

    mode: int
    dtypes: Dtypes
    form: Form
    layout: Layout | None
    laid_out: Reach
    view: View | None
    style: Style | None
    styled: Reach
    backward: Backward

    @property
    def pairs(self) -> set[tuple[object, object]]:
        return set(combinations(enumerate(self), 2))


def _data_count(sample: Sample) -> int:
    return sum(operand.is_data and operand.is_resizable for operand in operands_of(sample))


@dataclass
class Mixer:
    """For one overload. It has a shaper for each mode: each way of being called."""

    worker: Worker
    shapers: list[Shaper]
    _met: set[tuple[object, object]] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.modes = [shaper.sample for shaper in self.shapers]
        self._random = random.Random(self.modes[0].schema.full_name)
        self._dtypes = levels.accepted_dtypes(self.worker, self.modes[0])
        self._styles = [styles.unusual(mode) for mode in self.modes]

    def _draw(self, mode: int) -> Mix:
        pick, sample = self._random.choice, self.modes[mode]
        dtypes = pick(self._dtypes)
        has_image = any(len(operand.shape) in (4, 5) for operand in operands_of(sample))
        unusual = self._styles[mode]
        style = pick([None, pick(unusual)]) if unusual else None
        return Mix(
            mode,
            dtypes,
            form=pick(levels.FORMS),
            layout=pick(levels.LAYOUTS_OF_IMAGES if has_image else levels.LAYOUTS),
            laid_out=pick(list(Reach)),
            view=pick(levels.VIEWS_OF_COMPLEX if "complex" in dtypes.first else levels.VIEWS),
            style=style,
            styled=pick(list(Reach)),
            backward=pick(levels.BACKWARDS) if backward.is_sure(sample, dtypes.first, style) else Backward.NONE,
        )

    def _one_of(self, alternatives: Iterator[Sample], otherwise: Sample) -> Sample:
        return self._random.choice(list(alternatives) or [otherwise])

    def _other_arguments(self, sample: Sample) -> dict[str, Value]:
        choices = arguments.safe_choices(sample)
        count = min(self._random.choice(levels.CHANGES), len(choices))
        return {name: self._random.choice(choices[name]) for name in self._random.sample(list(choices), count)}

    def _styles_for(self, mix: Mix) -> list[Style]:
        if mix.style is None:
            return list(styles.OF_MIXES)
        count = _data_count(self.modes[mix.mode])
        if mix.styled is Reach.ONE and count > 1:
            return [styles.only_in(self._random.randrange(count), mix.style)]
        return [mix.style]

    def _filled(self, mix: Mix) -> Iterator[Sample]:
        """Alternatives. The last keeps the sample's own numbers, which some operators need."""
        mode = self.modes[mix.mode]
        room = room_for(mode, mix.form, mix.dtypes.first, is_differentiated=mix.backward is not Backward.NONE)
        shapes, sizes = self.shapers[mix.mode].draw(mix.form, self._random, room)
        dtypes = mix.dtypes.for_each_operand(mode)
        shaped = redrawn(mode, styles.zeros, dtypes, shapes)
        changed = growth.with_sizes(mode, sizes).changed(self._other_arguments(shaped))
        for style in self._styles_for(mix):
            yield redrawn(changed, style, dtypes, shapes)
        if mix.style is None and shapes == [operand.shape for operand in operands_of(mode)]:
            yield redrawn(changed, styles.kept, dtypes, shapes)

    def _accepted(self, mix: Mix) -> Iterator[Sample]:
        """Those that run. Most have any `out` at its full size, and the others leave torch to resize it."""
        for sample in self._filled(mix):
            if self._random.random() < _SHARE_AT_EDGES:
                sample = self._one_of(positions.at_edges(sample), sample)
            (outcome,) = trials.run_samples(self.worker, [sample])
            if outcome.error is None and not holding.has_too_many(outcome):
                is_full = has_out(sample.schema) and self._random.random() > _SHARE_RESIZED
                yield with_full_outs(sample, outcome) if is_full else sample

    def _wish(self, mix: Mix) -> Wish:
        lay_out = layouts.all_at_once if mix.laid_out is Reach.ALL else layouts.one_at_a_time
        for sample in self._accepted(mix):
            if mix.layout:
                sample = self._one_of(lay_out(sample, mix.layout), sample)
            if mix.view:
                sample = self._one_of(views.one_at_a_time(sample, mix.view), sample)
            is_sure = backward.is_sure(sample, mix.dtypes.first, mix.style)  # Its arguments have changed.
            yield from backward.calls(sample, mix.backward if is_sure else Backward.NONE)

    def _turns(self) -> Iterator[int]:
        """The first mode is how most models call it, and so gets every fourth."""
        others = cycle(range(len(self.modes)))
        while True:
            yield 0
            yield from islice(others, 3)

    def offer(self, count: int, grant: Callable[[Wish], bool]) -> None:
        """Until `grant` has taken so many calls, or refused far more."""
        granted = 0
        for mode in islice(self._turns(), _TURNS_PER_CALL * count if self._dtypes else 0):
            drawn = [self._draw(mode) for _ in range(_DRAWS_PER_MIX)]
            mix = max(drawn, key=lambda each: len(each.pairs - self._met))
            if grant(self._wish(mix)):
                self._met |= mix.pairs
                granted += 1
            if granted == count:
                return
