"""The tensors and plain values inside a nested value, in the order in which torch's exporters flatten them."""

from collections.abc import Iterator
from typing import NamedTuple

from bc_suite.golden.values import Dict, List, Tuple, Value, show


class Leaf(NamedTuple):
    """A value that holds no others. `keys` lead to it from the whole."""

    keys: tuple[Value, ...]
    value: Value

    def spelled(self, whole: str) -> str:
        return whole + "".join(f"[{show(key)}]" for key in self.keys)


def leaves(value: Value, keys: tuple[Value, ...] = ()) -> Iterator[Leaf]:
    """None is no leaf."""
    match value:
        case List(items) | Tuple(items):
            for index, item in enumerate(items):
                yield from leaves(item, (*keys, index))
        case Dict(pairs):
            for key, item in pairs:
                yield from leaves(item, (*keys, key))
        case _ if value is not None:
            yield Leaf(keys, value)


def refilled(value: Value, fillings: Iterator[Value]) -> Value:
    """The same nesting, with the next of `fillings` for each leaf."""
    match value:
        case List(items) | Tuple(items):
            return type(value)([refilled(item, fillings) for item in items])
        case Dict(pairs):
            return Dict([(key, refilled(item, fillings)) for key, item in pairs])
        case None:
            return None
    return next(fillings)


def paired(names: list[str], aliases: list[set[str]]) -> dict[int, int]:
    """For the position of each name that means one leaf, and is alone in that, the position of the leaf."""
    meanings = {}
    for position, name in enumerate(names):
        meant = [place for place, its_names in enumerate(aliases) if name.lower() in its_names]
        if len(meant) == 1:
            meanings[position] = meant[0]
    places = list(meanings.values())
    return {position: place for position, place in meanings.items() if places.count(place) == 1}
