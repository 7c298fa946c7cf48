"""What chance would leave many a mode or value without: each of them, in a few plain calls."""

from collections.abc import Iterator
from itertools import chain

from bc_suite.golden import values
from bc_suite.golden.values import Value
from bc_suite.readers.workers import Worker
from generators.operators.samples import Sample
from generators.paths import arguments, backward, growth, layouts, positions, styles
from generators.paths.operands import Style, filled, operands_of
from generators.paths.survey import first_way
from generators.paths.trials import Call, Wish
from generators.paths.wishes import PARALLEL

_VECTOR = 37
_MOST_SPELLINGS = 4


def _ordinary(sample: Sample) -> Iterator[Sample]:
    for style in (*styles.OF_MIXES, styles.kept):
        yield filled(sample, style)


def _lengthened(worker: Worker, mode: Sample) -> Sample:
    """To a vector loop and its tail, if the last dimension may grow."""
    leader = growth.leader_of(mode)
    way = leader and first_way(worker, growth.along(mode, leader, len(leader.shape) - 1))
    return way.growth.at(min(_VECTOR, way.longest), styles.usual) if way else mode


def _styled(mode: Sample, style: Style, place: int | None = None) -> Wish:
    if style in styles.unusual(mode):
        sample = filled(mode, style if place is None else styles.only_in(place, style))
        yield from backward.if_sure(sample, style)


def _transposed(mode: Sample) -> Wish:
    for sample in _ordinary(mode):
        yield from map(Call, layouts.all_at_once(sample, layouts.transposed))


def _channels_last(mode: Sample) -> Wish:
    for sample in _ordinary(mode):
        for image in layouts.all_at_once(sample, layouts.channels_last):
            yield from backward.if_sure(image)


def _summing_many(worker: Worker, mode: Sample) -> Wish:
    """A loss that adds its terms in turn drifts."""
    leader = growth.leader_of(mode)
    way = leader and "reduction" in mode.schema.by_name and first_way(worker, growth.along(mode, leader, 0))
    if way and way.degree == 0:
        yield Call(way.growth.at(min(PARALLEL, way.longest), styles.tenths))


def of_each_mode(worker: Worker, modes: list[Sample]) -> Iterator[Wish]:
    """Other layouts, ignored targets, equal, large and exact numbers, and a NaN in its first and second operand."""
    for mode in modes:
        yield _transposed(mode)
        yield _channels_last(mode)
        yield _styled(mode, styles.constant)
        yield _summing_many(worker, mode)
        yield from map(backward.if_sure, positions.with_ignored_targets(filled(mode, styles.usual)))
        longer = _lengthened(worker, mode)
        for style in (styles.saturating, styles.round_numbers, styles.RARE_NAN):
            yield _styled(longer, style)
        if sum(operand.is_data for operand in operands_of(mode)) > 1:
            yield _styled(longer, styles.RARE_NAN, place=1)
            yield _styled(longer, styles.far_apart)


def _words(mode: Sample) -> tuple[str, ...]:
    """Its strings, such as a padding's mode. Each tends to pick a kernel of its own."""
    return tuple(given for given in mode.arguments.values() if isinstance(given, str))


def _spellings(modes: list[Sample]) -> list[Sample]:
    """The first few that differ in which arguments they give, and the first with each choice of words."""
    by_names: dict[frozenset[str], Sample] = {}
    by_words: dict[tuple[str, ...], Sample] = {}
    for mode in modes:
        names = frozenset(name for name, given in mode.arguments.items() if given is not None)
        by_names.setdefault(names, mode)
        by_words.setdefault(_words(mode), mode)
    spellings = list(by_names.values())[:_MOST_SPELLINGS]
    return spellings + [mode for mode in by_words.values() if mode not in spellings]


def _dtypes_for(mode: Sample, name: str, value: Value) -> list[str | None]:
    """A number that is computed with meets each kind of element. None is the mode's own."""
    if not mode.is_scalar(name):
        return [None]
    if isinstance(value, int):
        return [None, "int64"]
    return [None, "float16"] if isinstance(value, float) and value > 1 else [None]


def _with_value(mode: Sample, name: str, value: Value, dtype: str | None) -> Wish:
    sample = filled(mode.changed({name: value}), styles.usual, dtype)
    if dtype or isinstance(value, values.Float):
        return map(Call, [sample])
    return backward.if_sure(sample)


def of_each_value(worker: Worker, modes: list[Sample]) -> Iterator[Wish]:
    """Each argument's values, beside the first mode that gives it; and each edge of an index."""
    swept: set[tuple[str, ...]] = set()
    for mode in _spellings(modes):
        for sample in positions.at_edges(mode):
            yield chain.from_iterable(map(backward.if_sure, _ordinary(sample)))
        choices = arguments.safe_choices(mode)
        longer = _lengthened(worker, mode)
        for name, others in choices.items():
            is_list = any(isinstance(value, values.List) for value in others) and not arguments.is_dimension(name)
            turn = (name, *_words(mode)) if is_list else (name,)
            # What is no number is tried in each spelling, since a kernel may take it for an argument left out.
            wanted = [value for value in others if turn not in swept or isinstance(value, values.Float)]
            if turn not in swept and mode.is_scalar(name):  # A factor of zero may hide a NaN, or must not.
                yield _styled(mode.changed({name: 0}), styles.RARE_NAN)
            swept.add(turn)
            for value in wanted:
                for dtype in _dtypes_for(mode, name, value):
                    yield _with_value(longer, name, value, dtype)
