"""Calls on the values at the edges of a dtype. Where the CPU decides the result for some, the others are kept."""

from collections.abc import Callable, Iterator

from msgspec import structs

from bc_suite.golden.drawing import Draw, Level
from generators.operators.samples import Sample, is_copy_of_another
from generators.paths import styles
from generators.paths.operands import Operand, Style, operands_of
from generators.paths.survey import Survey
from generators.paths.trials import Call, Wish
from generators.paths.wishes import vectors

Judge = Callable[[Call], bool]

_FLOATS = ("float32", "bfloat16", "float64", "float16", "complex64", "complex128")
# Each with its dtypes, of which an in-place form gets the first two.
_EDGES: dict[Style, tuple[str, ...]] = {
    styles.special: _FLOATS,
    styles.extreme: ("float32", "int64", *_FLOATS[1:], "int32", "int16", "int8", "uint8"),
    styles.least_by_minus_one: ("int64", "int32", "int8"),
    styles.tiny: ("float32", "float64", "complex64"),
    styles.round_numbers: ("complex64", "int32"),
    styles.near_overflow: ("float32", "float64", "complex64", "complex128"),
    styles.near_unit: ("float32", "float64"),
    styles.halves: ("float32", "bfloat16"),
    **dict.fromkeys(styles.SCALED, ("float32", "float64")),
}


def _only(levels: list[Level], style: Style) -> Style:
    def narrowed(operand: Operand, place: int, dtype: str) -> Draw | None:
        draw = style(operand, place, dtype)
        return draw and structs.replace(draw, among=tuple(levels))

    return narrowed


def _levels(sample: Sample) -> tuple[Level, ...]:
    drawn = [operand.tensor.drawn for operand in operands_of(sample) if operand.is_data]
    return drawn[0].among if drawn and drawn[0] else ()


def _wish(survey: Survey, dtype: str, style: Style, holds: Judge) -> Wish:
    """With all the style's levels, or else with as many as hold together."""
    samples = list(vectors(survey, dtype, [style]))
    yield from map(Call, samples)
    kept: list[Level] = []
    for level in _levels(samples[0]) if survey.is_elementwise else ():
        if holds(Call(next(vectors(survey, dtype, [_only([*kept, level], style)])))):
            kept.append(level)
    if kept:
        yield Call(next(vectors(survey, dtype, [_only(kept, style)])))


def wishes(survey: Survey, holds: Judge) -> Iterator[Wish]:
    for style, dtypes in _EDGES.items():
        if style not in styles.unusual(survey.sample):
            continue
        for dtype in dtypes[:2] if is_copy_of_another(survey.sample.schema) else dtypes:
            yield _wish(survey, dtype, style, holds)
