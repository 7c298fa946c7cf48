"""The numbers that a call's data are drawn from. No span is centred on zero, where sums would cancel."""

import re

import numpy as np

from bc_suite.golden.drawing import HALF_DTYPES, Draw, Level
from bc_suite.golden.values import from_array
from generators.operators import invariants
from generators.operators.samples import Sample
from generators.paths.operands import Operand, Style, cast

_UNIT = Draw(span=(0.05, 0.95))
_WIDE = Draw(span=(-6.5, 7.9))
_DIVISORS = (2, 3, 4, 6, 1, -2, -3, -6)
_SPECIAL: tuple[Level, ...] = ("nan", "inf", "-inf", 0, -0.0, 1, -1, 0.5, 2.5, -3, 6)
# The size of their results depends on the values.
_TAKES_SIZES = re.compile(r"repeat|bincount|one_hot")
_TAKES_SINGULAR = re.compile(r"det$|pinv|cond|rank|norm|exp|power")
_HYPERBOLIC = re.compile(r"(cos|sin)h_?")
# Their results for other numbers are mostly rounding, or are left open.
_NEEDS_ORDINARY = re.compile(r"fft|stft|matrix|quantize|^to$|type_as")


def _is_integer(dtype: str) -> bool:
    return "int" in dtype


def is_whole(dtype: str) -> bool:
    return dtype == "bool" or _is_integer(dtype)


def stale(dtype: str) -> Draw:
    """What an `out` holds before the call. A NaN survives a kernel that clears it by multiplying."""
    return Draw(among=(1, 0, 1) if is_whole(dtype) else (1, 0, "nan"))


def usual(operand: Operand, place: int, dtype: str) -> Draw:
    """Floats stay in the domain that the sample's lie in. Integers but the first may divide, and have no zero."""
    if dtype == "bool":
        return Draw(among=(0, 1))
    if dtype.startswith("uint"):
        return Draw(among=_DIVISORS[:5]) if place else Draw(span=(0, 250))
    if _is_integer(dtype):
        return Draw(among=_DIVISORS) if place else Draw(span=(-60, 70))
    elements = operand.tensor.array().real
    if (elements >= 0).all():
        return _UNIT if (elements <= 1).all() else Draw(span=(1.1, 7.9))
    return Draw(span=(-0.9, 0.95)) if np.abs(elements).max() <= 1 else _WIDE


def wide(operand: Operand, place: int, dtype: str) -> Draw:
    """Past every activation's kinks; or for integers, few enough to be a count or an exponent."""
    if dtype == "bool":
        return Draw(among=(0, 1, 1, 1, 1, 1, 1))
    return Draw(span=(0, 6)) if _is_integer(dtype) else _WIDE


def unit(operand: Operand, place: int, dtype: str) -> Draw:
    return Draw(among=(0, 1, 1)) if is_whole(dtype) else _UNIT


def near_one(operand: Operand, place: int, dtype: str) -> Draw:
    """A product of many stays finite."""
    if dtype == "bool" or dtype.startswith("uint"):
        return Draw(among=(1,))
    return Draw(among=(1, -1, 1)) if _is_integer(dtype) else Draw(among=(1, -1, 2, 0.5))


def without_zero(operand: Operand, place: int, dtype: str) -> Draw:
    """All are true, though as integers they have no bit in common."""
    return Draw(among=(1,) if dtype == "bool" else (1, 2, 4))


def few(operand: Operand, place: int, dtype: str) -> Draw:
    """Elements recur, and operands have only some in common."""
    return Draw(among=(0, 1) if dtype == "bool" else tuple(range(place, place + 3)))


def convertible(operand: Operand, place: int, dtype: str) -> Draw:
    """What every dtype can be made to hold."""
    if is_whole(dtype):
        return Draw(among=(0, 1) if dtype == "bool" else (0, 1, 2, 100, 127))
    return Draw(among=(0, -0.75, 0.5, 1, 1.5, 2.5, 3.75, 100, 126.5))


def zeros(operand: Operand, place: int, dtype: str) -> Draw:
    return Draw(among=(0,))


def half_zeros(operand: Operand, place: int, dtype: str) -> Draw:
    """What a sparse tensor leaves out."""
    return Draw(among=(0, 0, 0, 1, 1, 1) if dtype == "bool" else (0, 0, 0, 1, -2, 3))


def constant(operand: Operand, place: int, dtype: str) -> Draw:
    """A spread, a range or a distance is zero."""
    return Draw(among=(1,) if dtype == "bool" else (3,))


def halves(operand: Operand, place: int, dtype: str) -> Draw:
    """Ties to round, and the edges of bins and pixels."""
    if is_whole(dtype):
        return Draw(among=(0, 1) if dtype == "bool" else tuple(range(23)))
    return Draw(among=tuple(count / 2 for count in range(-7, 16)))


def kept(operand: Operand, place: int, dtype: str) -> None:
    """The sample's own, for a call that needs, say, a matrix that can be factored."""


def special(operand: Operand, place: int, dtype: str) -> Draw:
    return few(operand, place, dtype) if is_whole(dtype) else Draw(among=_SPECIAL)


def _in_first_operand(level: Level, pattern: tuple[int | None, ...]) -> Style:
    """The pattern's numbers, with `level` for each None."""

    def style(operand: Operand, place: int, dtype: str) -> Draw:
        if place:
            return unit(operand, place, dtype)
        # Which parts of a complex product are NaN depends on how a library multiplies.
        held = level if "float" in dtype else 0
        return Draw(among=tuple(held if number is None else number for number in pattern))

    return style


def with_rare(level: Level) -> Style:
    """A reduction of many special values gives NaN whatever it does with each."""
    return _in_first_operand(level, (None, *range(1, 8)))


def mostly(level: Level) -> Style:
    """Whole rows and windows hold nothing else, as where logits are masked."""
    return _in_first_operand(level, (None, None, None, 1, None, None, None, 2, None))


def throughout(level: Level) -> Style:
    return _in_first_operand(level, (None,))


def only_in(chosen: int, unusual: Style) -> Style:
    """For the operand in that place, as though it were the first."""

    def style(operand: Operand, place: int, dtype: str) -> Draw | None:
        return unusual(operand, 0, dtype) if place == chosen else usual(operand, place, dtype)

    return style


def negative(operand: Operand, place: int, dtype: str) -> Draw:
    """A maximum that starts from zero shows."""
    if place or dtype == "bool" or dtype.startswith("uint"):
        return usual(operand, place, dtype)
    return Draw(span=(-7.9, -1.1))


def tiny(operand: Operand, place: int, dtype: str) -> Draw:
    """Where `log(1 + x)` and its kin lose their digits, and an epsilon counts."""
    if is_whole(dtype):
        return Draw(among=(0, 0, 0, 0, 1))
    if dtype in HALF_DTYPES:
        return Draw(among=(2**-12, -(2**-11), 3 * 2**-13, 2**-9))
    return Draw(span=(-6e-7, 8e-7))


def scaled_by(factor: float) -> Style:
    """A product of many underflows or overflows, and a fixed threshold shows."""

    def style(operand: Operand, place: int, dtype: str) -> Draw:
        if is_whole(dtype) or dtype in HALF_DTYPES:
            return usual(operand, place, dtype)
        return Draw(span=(-6.5 * factor, 7.9 * factor))

    return style


def tenths(operand: Operand, place: int, dtype: str) -> Draw:
    """A sum that is taken in turn rounds each term the same way, and drifts."""
    if is_whole(dtype) or dtype in HALF_DTYPES:
        return unit(operand, place, dtype)
    return Draw(among=(0.7 if place else 0.1,))


def shifted(operand: Operand, place: int, dtype: str) -> Draw:
    """Close together and far from zero: an exponential overflows, and a sum of squares cancels."""
    if place or dtype == "bool":
        return usual(operand, place, dtype)
    if is_whole(dtype) or dtype in HALF_DTYPES:
        return Draw(among=(120, 121, 123, 126))
    return Draw(span=(300, 303))


def round_numbers(operand: Operand, place: int, dtype: str) -> Draw:
    """A complex number is often on an axis, where the branch cuts lie."""
    if dtype == "bool" or dtype.startswith("uint"):
        return few(operand, place, dtype)
    return Draw(among=(0, 0, 1, -1, 2, -3) if is_whole(dtype) else (0, 0, 1, -1, 2, -3, 0.5, -0.5))


def extreme(operand: Operand, place: int, dtype: str) -> Draw:
    """Where a formula overflows, or an integer is more than a narrower type or a float holds."""
    if dtype in HALF_DTYPES:
        return Draw(among=(12, -12, 200, -200, 40960 if dtype == "float16" else 1.5 * 2.0**127, 2**-12))
    if dtype == "bool":
        return few(operand, place, dtype)
    if not _is_integer(dtype):
        return Draw(among=(25, -25, 100, -100, 1e4, -1e4, 1e20, 1e-6))
    most = int(np.iinfo(dtype).max)
    positive = (most, most - 2, most // 2 + 2, most // 3, 3)
    return Draw(among=positive if dtype.startswith("uint") else (*positive, -most - 1, -most, -most // 5))


def greatest(operand: Operand, place: int, dtype: str) -> Draw:
    """One more overflows. For integers."""
    return Draw(among=(int(np.iinfo(dtype).max), 1))


def least_by_minus_one(operand: Operand, place: int, dtype: str) -> Draw:
    """The one quotient of integers that overflows, and that a processor traps."""
    if not dtype.startswith("int"):
        return usual(operand, place, dtype)
    return Draw(among=(-1, 2, -1) if place else (int(np.iinfo(dtype).min), 7))


def near_overflow(operand: Operand, place: int, dtype: str) -> Draw:
    """The result may be finite though an exponential, a square or a sum on the way to it is not."""
    if is_whole(dtype) or dtype in HALF_DTYPES:
        return extreme(operand, place, dtype)
    if dtype == "float64":
        return Draw(among=(710, -710, 1e308, -1e308, 1e160, 40, -740))
    return Draw(among=(89, -89, 3e38, -3e38, 3e19, 17, -103))


def far_apart(operand: Operand, place: int, dtype: str) -> Draw:
    """A quotient or a power of the later operand overflows or underflows, whether or not the result does."""
    if is_whole(dtype):
        return Draw(among=(150, -150, 3) if dtype in ("int32", "int64") else (0, 1))
    if dtype in HALF_DTYPES:
        return extreme(operand, place, dtype)
    return Draw(among=(1e-10, -0.25, 150, -150) if place else (1e30, -3e38, 1e-30))


def near_unit(operand: Operand, place: int, dtype: str) -> Draw:
    """Just inside the ends of many a domain, and just short of a tie."""
    if is_whole(dtype):
        return round_numbers(operand, place, dtype)
    step = 2**-8 if dtype in HALF_DTYPES else 2**-24
    return Draw(among=(1 - step, step - 1, 1 + 2 * step, 0.5 - step / 2, step, 1 - 16 * step))


def saturating(operand: Operand, place: int, dtype: str) -> Draw:
    """In the first operand alone, as logits are beside their targets and weights."""
    if place or is_whole(dtype):
        return usual(operand, place, dtype)
    return Draw(among=(-200, 0.5, 100, -25, -100, 25, 200))


def around_scalars(sample: Sample) -> list[Style]:
    """If the call has numbers that it may compare its elements with, a style that has those and their neighbours."""
    scalars = []
    for name, given in sample.arguments.items():
        if isinstance(given, int | float) and sample.is_scalar(name):
            scalars += [given + step for step in (0, 1, -1)]

    def style(operand: Operand, place: int, dtype: str) -> Draw:
        if dtype in HALF_DTYPES:
            return Draw(among=tuple(cast(from_array(np.array(scalars, "float64")), dtype).array().tolist()))
        if is_whole(dtype):
            least = -100 if dtype.startswith("int") else 0
            return Draw(among=tuple(min(max(round(scalar), least), 100) for scalar in scalars))
        return Draw(among=tuple(scalars))

    return [style] if scalars else []


ORDINARY: tuple[Style, ...] = (usual, wide, unit, few, without_zero, near_one)
OF_MIXES: tuple[Style, ...] = (usual, unit, near_one)
RARE_NAN, RARE_ZERO = with_rare("nan"), with_rare(0)
WITH_TIES: tuple[Style, ...] = (shifted, round_numbers, halves, few, constant, zeros, RARE_ZERO, mostly(0))
RARE_INFINITIES: tuple[Style, ...] = (with_rare("-inf"), with_rare("inf"))
_PASSED_ON: tuple[Style, ...] = (RARE_NAN, *RARE_INFINITIES, mostly("-inf"), mostly("nan"))
# A search for the greatest or the least element never leaves its starting value.
WHOLLY_NON_FINITE: tuple[Style, ...] = (throughout("-inf"), throughout("inf"), throughout("nan"))
NON_FINITE: tuple[Style, ...] = (*_PASSED_ON, *WHOLLY_NON_FINITE)
# A gradient for these is kept if it is finite.
DIFFERENTIABLE: tuple[Style, ...] = (wide, negative, saturating, tiny, extreme, *NON_FINITE, *WITH_TIES)
SCALED: tuple[Style, ...] = (scaled_by(1e-4), scaled_by(1e4))
_AT_LIMITS: tuple[Style, ...] = (extreme, saturating, near_overflow, least_by_minus_one, far_apart)


def unusual(sample: Sample) -> list[Style]:
    """Those for which the result of the call is specified."""
    schema = sample.schema
    if schema.namespace != "aten" or invariants.is_view(schema) or _NEEDS_ORDINARY.search(schema.name):
        return []
    if invariants.is_by_lapack(schema):
        return [*SCALED, zeros] if _TAKES_SINGULAR.search(schema.name) else list(SCALED)
    if schema.name == "mode":  # Whether NaNs count as equal is left open.
        return [negative, few]
    styles = [wide, negative, *WITH_TIES]
    if invariants.passes_on_non_finite(schema):
        styles += _PASSED_ON
    if invariants.takes_any_value(schema):
        styles += [tiny, near_unit, special, *around_scalars(sample)]
        styles += () if _TAKES_SIZES.search(schema.name) else _AT_LIMITS
    # Their vector loops overflow sooner than their tails, so the CPU decides.
    return [style for style in styles if not (style is near_overflow and _HYPERBOLIC.fullmatch(schema.name))]


def for_call(sample: Sample) -> list[Style]:
    """In the order in which to try them."""
    last_resort: list[Style] = [special] if invariants.takes_any_value(sample.schema) else []
    return [*ORDINARY, *around_scalars(sample), *last_resort]
