"""Other values for one input, led by the clues to a test. Those that the clues name come before the usual ones."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from bc_suite.guess.calls import NOTHING, Drawn
from bc_suite.guess.clues import Clues
from bc_suite.script.types import Type

T = TypeVar("T")

# An integer may be a size or a number of steps, so it stays small enough to be either.
_LARGEST_INTEGER = 1 << 20
_LONGEST_LIST = 256
_HIGHEST_RANK = 8
_USUAL_INTEGERS = (*range(17), -1, -7, 32, 100, 1000, -1000)
_USUAL_FLOATS = (0.0, 1.0, -1.0, 1e-4, 10.0, -10.0, 1e3, -1e3, 1e6)
# The mildest first: a larger value loses more to rounding.
_FLOAT_FILLS = (
    "0", "0.1..0.9", "-0.9..-0.1", "1", "-9..9", "1..9", "-9..-1", "-0.01..0.01", "-99..99", "10..90", "-90..-10",
    "-1e-06..1e-06", "-999..999", "100..900", "-900..-100", "-1e5..1e5", "1e4..9e4", "-9e4..-1e4",
)  # fmt: skip
_INTEGER_FILLS = ("0", "1", "0..2", "-9..10", "-9..0", "10..100", "100..1000")
_OTHER_DTYPES = {"float32": "", "float64": "", "int64": "-9..10", "int32": "-9..10", "uint8": "0..256", "bool": ""}
_ABOUT_SIZES = ("size", "numel", "len", "shape")
_ABOUT_DTYPE = ("dtype", "is_floating_point", "element_size")
_ABOUT_NAN = ("isnan", "isinf", "isfinite", "ne", "eq")


def in_turn(*streams: Iterable[T]) -> Iterator[T]:
    """One of each, again and again, so that no stream has to wait for another to end."""
    ended = object()
    for one_of_each in itertools.zip_longest(*streams, fillvalue=ended):
        yield from (item for item in one_of_each if item is not ended)  # type: ignore[misc]


def of_value(value: object, declared: Type, clues: Clues) -> Iterator[object]:
    if declared.name == "Optional":
        yield NOTHING
        if value == NOTHING:
            return
    match value, declared.required.name:
        case Drawn() as tensor, _:
            yield from (other for other in _of_tensor(tensor, clues) if other.is_sound)
        case _, "Tensor":
            pass  # Its elements are listed.
        case bool(), _:
            yield not value
        case ((float() | int()), "float") | (float(), _):
            yield from _floats(clues)
        case int(), _:
            yield from _integers(clues)
        case str(), "str":
            yield from [*clues.texts, "", "other", "a longer text, of more than thirty-two letters"]
        case list() as items, _:
            yield from _of_sequence(items, declared.required, clues)
        case dict() as pairs, _:
            yield from _of_dict(pairs, declared.required, clues)


def _around(numbers: list[int]) -> list[int]:
    return [number + step for number in numbers for step in (0, 1, -1)]


def _integers(clues: Clues) -> list[int]:
    named = [int(number) for number in clues.numbers]
    multiples = [number * factor for number in named for factor in (2, -2)]
    return [number for number in (*_around(named), *multiples, *_USUAL_INTEGERS) if abs(number) <= _LARGEST_INTEGER]


def _floats(clues: Clues) -> list[float]:
    named = [float(f"{number + steps * _step(number):.6g}") for number in clues.numbers for steps in (1, -1)]
    return [*named, *map(float, clues.numbers), *_USUAL_FLOATS]


def _step(number: float) -> float:
    return abs(number) / 10 or 0.5


def _of_sequence(items: list[object], declared: Type, clues: Clues) -> Iterator[object]:
    changed_items = [_with_item(items, position, declared, clues) for position in range(min(len(items), 4))]
    if declared.name != "List":
        return in_turn(*changed_items)
    lengths = [length for length in (*_around(clues.counts), 0, 1, 3, 9) if 0 <= length <= _LONGEST_LIST]
    resized = [list(itertools.islice(itertools.cycle(items), length)) for length in lengths]
    all_changed = ([other] * len(items) for item in items[:1] for other in of_value(item, declared.item(), clues))
    return in_turn(resized, all_changed, *changed_items[:1])


def _with_item(items: list[object], position: int, declared: Type, clues: Clues) -> Iterator[object]:
    for other in of_value(items[position], declared.item(position), clues):
        yield [*items[:position], other, *items[position + 1 :]]


def _of_dict(pairs: dict[str, object], declared: Type, clues: Clues) -> Iterator[object]:
    named_keys = clues.texts if declared.items[:1] == (Type("str"),) else list(map(str, clues.counts))
    some_items = list(pairs.values())[:1]
    with_more = [{key: item} | pairs for key in named_keys for item in some_items]
    with_fewer = [{key: item for key, item in pairs.items() if key != dropped} for dropped in pairs]
    changed_items = [_with_entry(pairs, key, declared, clues) for key in pairs]
    return in_turn(with_more, with_fewer, *changed_items)


def _with_entry(pairs: dict[str, object], key: str, declared: Type, clues: Clues) -> Iterator[object]:
    for other in of_value(pairs[key], declared.item(), clues):
        yield pairs | {key: other}


def _of_tensor(tensor: Drawn, clues: Clues) -> Iterator[Drawn]:
    streams: list[Iterable[Drawn]] = []
    if clues.asks(*_ABOUT_SIZES):
        streams += [_resized(tensor, dim, clues) for dim in range(len(tensor.shape))]
    if clues.asks("dim", "len"):
        streams.append(_in_other_ranks(tensor, clues))
    if clues.asks(*_ABOUT_DTYPE):
        streams.append([Drawn(dtype, tensor.shape, fill) for dtype, fill in _OTHER_DTYPES.items()])
    for fills in _fills(tensor, clues):
        streams.append([replace(tensor, fill=fill) for fill in fills])
    return in_turn(*streams)


def _in_other_ranks(tensor: Drawn, clues: Clues) -> Iterator[Drawn]:
    for rank in (*_around(clues.counts), len(tensor.shape) - 1, len(tensor.shape) + 1):
        if 0 <= rank <= _HIGHEST_RANK:
            ones = (1,) * rank
            yield replace(tensor, shape=(ones + tensor.shape)[len(tensor.shape) :])
            yield replace(tensor, shape=(tensor.shape + ones)[:rank])


def _resized(tensor: Drawn, dim: int, clues: Clues) -> Iterator[Drawn]:
    size = tensor.shape[dim]
    sizes = _around(clues.counts)
    if clues.asks("numel"):
        others = math.prod(tensor.shape) // max(size, 1)
        sizes = [count // max(others, 1) + 1 for count in clues.counts] + sizes
    multiples = [(size // count + 1) * count for count in clues.counts if count]
    usual = [size + 1, 1, size * 2, size + 2, size + 3, size // 2, size * 8, 0]
    for other in in_turn(sizes + multiples, usual):
        yield replace(tensor, shape=(*tensor.shape[:dim], other, *tensor.shape[dim + 1 :]))


def _fills(tensor: Drawn, clues: Clues) -> list[list[str]]:
    """Those that the clues name, and the usual ones."""
    if tensor.dtype == "bool":
        return [["0", "1", ""]]
    if "float" not in tensor.dtype:
        named = [fill for number in clues.numbers for fill in _integer_fills(int(number))]
        return [named, list(_INTEGER_FILLS)]
    named = [fill for number in clues.numbers for fill in _float_fills(number)]
    not_finite = ["nan", "inf"] if clues.asks(*_ABOUT_NAN) else []
    return [named + not_finite, list(_FLOAT_FILLS)]


def _integer_fills(number: int) -> list[str]:
    return [f"{number - 1}..{number + 2}", f"{number + 1}..{number + 9}", f"{number - 8}..{number}", str(number)]


def _float_fills(number: float) -> list[str]:
    step = _step(number)
    across = f"{-abs(number) - 10 * step:g}..{abs(number) + 10 * step:g}"
    return [
        across,
        f"{number + step:g}..{number + 2 * step:g}",
        f"{number - 2 * step:g}..{number - step:g}",
        str(number),
    ]


def sized_alike(value: object, before: Drawn, after: Drawn) -> object:
    """Another input, with each size that it shared with a tensor changed as that tensor's was."""
    if not isinstance(value, Drawn) or len(before.shape) != len(after.shape):
        return value
    shape = list(value.shape)
    for dim, (own, old, new) in enumerate(zip(value.shape, before.shape, after.shape, strict=False)):
        if own == old:
            shape[dim] = new
    return replace(value, shape=tuple(shape))
