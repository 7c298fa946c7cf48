"""Inputs that a golden gives as a rule and a seed, in place of their elements. The rule is part of the format."""

from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

MOST_DRAWN = 1 << 26
_MOST_REMEMBERED = 1 << 18
_FEW = 1 << 11
HALF_DTYPES = ("float16", "bfloat16")
# Both half types hold every multiple of this up to 8.
_HALF_STEP = 1 / 32
Level = int | float | Literal["nan", "inf", "-inf"]


class Draw(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Numbers that are evenly spread over a `span`, or are those of `among` in turn; then shuffled by `seed`."""

    seed: Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)] = 0
    span: tuple[float, float] = (0, 1)
    among: tuple[Level, ...] = ()


def step_of(dtype: str) -> float:
    """What the numbers of a span are rounded down to a multiple of. Zero if they are not."""
    if dtype in HALF_DTYPES:
        return _HALF_STEP
    return 0 if "float" in dtype or "complex" in dtype else 1


def _sorted_by_keys(count: int, seed: int) -> NDArray[np.int32]:
    keys = np.random.RandomState([seed]).random_sample(count)  # The same stream, which both libraries have frozen.
    return np.argsort(keys).astype(np.int32)


_remembered_sort = lru_cache(maxsize=128)(_sorted_by_keys)


@lru_cache(maxsize=2048)
def _remembered_order(count: int, seed: int) -> NDArray[np.int32]:
    # More numbers leave these in the same order, so one sort serves every count up to a power of two.
    order = _remembered_sort(1 << count.bit_length(), seed)
    return order.compress(order < count)


def shuffled(count: int, seed: int) -> NDArray[np.int32]:
    """The numbers below `count`, sorted by what `random.Random(seed).random()` gives for each in turn."""
    sort = _remembered_order if count <= _MOST_REMEMBERED else _sorted_by_keys
    return sort(count, seed)


def elements(draw: Draw, dtype: str, carrier: np.dtype[Any], count: int) -> bytes:
    """A complex element takes two numbers. Raises ValueError or OverflowError if the dtype can't hold them."""
    if count > MOST_DRAWN:
        raise ValueError(f"it draws {count:,} elements, and the limit is {MOST_DRAWN:,}")
    if count <= _FEW:
        return _few_elements(draw, dtype, carrier, count)
    make = _many_elements if count <= _MOST_REMEMBERED else _elements
    return make(draw, dtype, carrier, count)


def _elements(draw: Draw, dtype: str, carrier: np.dtype[Any], count: int) -> bytes:
    part = np.finfo(carrier).dtype if carrier.kind == "c" else carrier
    parts = count * carrier.itemsize // part.itemsize
    if len(draw.among) == 1:  # Shuffling would change nothing, and costs more than all the rest.
        return np.array(draw.among, dtype=part).tobytes() * parts
    order = shuffled(parts, draw.seed)
    if draw.among:
        in_turn = np.tile(np.array(draw.among, dtype=part), order.size // len(draw.among) + 1)
        return in_turn.take(order).tobytes()
    low, high = draw.span
    numbers = order + 0.5  # The rest is done in place, which is several times quicker for a large one.
    numbers *= high - low
    numbers /= order.size
    numbers += low
    step = step_of(dtype)
    if step:
        numbers /= step
        np.floor(numbers, out=numbers)
        numbers *= step
    return numbers.astype(part).tobytes()


# Apart, or the many small ones would push out the large ones, which cost the most to make.
_few_elements = lru_cache(maxsize=32768)(_elements)
_many_elements = lru_cache(maxsize=1024)(_elements)
