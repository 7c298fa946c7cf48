"""What a value is known to be while a method is followed.

Besides the classes here it can be a constant, a stored tensor, a module, or a list of any of these.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from bc_suite.guess.routes import Move, Route
from bc_suite.guess.slots import BATCH, Form

_MOST_ROUTES = 8
_HIGHEST_RANK = 8


@dataclass(frozen=True)
class Carried:
    """A value made from inputs that have met no layer yet."""

    routes: tuple[Route, ...]

    @classmethod
    def of(cls, routes: Iterable[Route]) -> "Carried":
        distinct = tuple(dict.fromkeys(routes))
        return cls(distinct[:_MOST_ROUTES])


@dataclass(frozen=True)
class Measure:
    """Something about the shape of a carried tensor."""

    tensor: Carried


class RankOf(Measure):
    """Its number of dimensions."""


class SizesOf(Measure):
    """Its list of sizes."""


class SizeOf(Measure):
    """One of its sizes."""


class Opaque(Enum):
    # The result of a layer. What it meets next says nothing of the inputs.
    COMPUTED = auto()
    # Anything else. None can't stand for it, being a constant of the code.
    UNKNOWN = auto()


COMPUTED = Opaque.COMPUTED
UNKNOWN = Opaque.UNKNOWN


@dataclass(frozen=True)
class FollowedCall:
    """A call of an operator, with what its positional arguments are known to be."""

    namespace: str
    name: str
    arguments: list[object]

    def argument(self, position: int) -> object:
        return self.arguments[position] if position < len(self.arguments) else UNKNOWN


def routes_of(*values: object) -> list[Route]:
    """Those of the values that are carried."""
    routes: list[Route] = []
    for value in values:
        if isinstance(value, Carried):
            routes += value.routes
    return routes


def any_carried(values: list[object]) -> bool:
    return any(isinstance(value, Carried) for value in values)


def flattened(values: list[object]) -> list[object]:
    """With the items of each list in its place."""
    flat: list[object] = []
    for value in values:
        flat += value if isinstance(value, list) else [value]
    return flat


def moved(values: list[object], move: Move | None) -> Carried:
    """The result of an operator that carries the values on."""
    return Carried.of(route.then(move) for route in routes_of(*values))


def merged(first: object, second: object) -> object:
    """What a name holds after two branches: whichever says more."""
    if isinstance(first, Carried) and isinstance(second, Carried):
        shortest_first = sorted(routes_of(first, second), key=lambda route: len(route.moves))
        return Carried.of(shortest_first)
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return first if first is second else list(map(merged, first, second))
    if isinstance(first, bool) and first is not second:
        return UNKNOWN
    if isinstance(first, Carried):
        return first
    if isinstance(second, Carried) or second is COMPUTED or first is None:
        return second
    # A bool or a None from only one branch must not settle a later condition.
    if first is UNKNOWN and not isinstance(second, bool | None):
        return second
    return first


def want(value: object, forms: list[Form], *, batch_first: bool = False) -> None:
    """Notes on the inputs behind a value that a layer needs it in one of these forms.

    With `batch_first`, the forms that make an input start with its batch are the likeliest.
    """
    for route in routes_of(value):
        _add_starts(route.slot.forms, route, forms, batch_first)


def want_weakly(value: object, forms: list[Form], *, batch_first: bool = False) -> None:
    """As `want`, for an operator that would take other forms too."""
    for route in routes_of(value):
        if not route.is_reshaped:
            _add_starts(route.slot.weak_forms, route, forms, batch_first)


def want_rank(value: object, rank: int) -> None:
    for route in routes_of(value):
        start = route.at_start(Form((1,) * min(rank, _HIGHEST_RANK)))
        if start and not route.is_reshaped:
            route.slot.ranks.append(len(start.shape))


def _add_starts(wanted: list[Form], route: Route, forms: list[Form], batch_first: bool) -> None:
    starts = list(filter(None, map(route.at_start, forms)))
    if batch_first:
        starts.sort(key=lambda start: start.shape[:1] != (BATCH,))
    for start in starts:
        if start not in wanted:
            wanted.append(start)
