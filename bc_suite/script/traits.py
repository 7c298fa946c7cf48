"""What a tensor can be: its dtypes, whether it has dimensions, and its memory order."""

from collections.abc import Iterable
from enum import Flag, auto


class Traits(Flag):
    """Each trait is something that a tensor may be, so one with FLOAT as its only dtype is shown to be a float."""

    NONE = 0
    FLOAT = auto()
    COMPLEX = auto()
    QUANTIZED = auto()
    BOOL = auto()
    BYTE = auto()
    INTEGER = auto()
    # The code does not settle the dtype, as for an input.
    ANY_DTYPE = auto()
    # The code makes it without dimensions.
    SCALAR = auto()
    # It comes from more than sizes and single numbers.
    DATA = auto()
    # The code makes it with other strides than contiguous ones, or leaves its strides to the caller.
    PERMUTED = auto()
    ANY_ORDER = auto()
    # It is permuted so that an image's channels lie last in memory.
    CHANNELS_LAST = auto()

    WHOLE = BOOL | BYTE | INTEGER | ANY_DTYPE
    DTYPE = WHOLE | FLOAT | COMPLEX | QUANTIZED
    ORDER = PERMUTED | ANY_ORDER | CHANNELS_LAST
    IMAGE = PERMUTED | CHANNELS_LAST
    ANYTHING = ANY_DTYPE | DATA | ANY_ORDER


# By the numbers that archived code spells dtypes with.
_DTYPES: dict[object, Traits] = {
    0: Traits.BYTE,
    11: Traits.BOOL,
    **dict.fromkeys((1, 2, 3, 4), Traits.INTEGER),
    **dict.fromkeys((5, 6, 7, 15), Traits.FLOAT),
    **dict.fromkeys((8, 9, 10), Traits.COMPLEX),
    **dict.fromkeys((12, 13, 14, 16, 17), Traits.QUANTIZED),
}


def of_dtype(number: object) -> Traits:
    return _DTYPES.get(number, Traits.ANY_DTYPE)


def union(traits: Iterable[Traits]) -> Traits:
    united = Traits.NONE
    for more in traits:
        united |= more
    return united
