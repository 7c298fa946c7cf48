"""What a value is known to be while a method is followed: an input on its way, a weight, or a size."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from bc_suite.archive.objects import Instance, Pairs, PickledCall, StoredTensor
from bc_suite.guess.slots import BATCH, FEATURES, Form, InputSlot, Shape

_MOST_TRAILS = 8
_MOST_MOVES = 32
_DEEPEST_WEIGHT = 8


class Move(NamedTuple):
    """An operator that rearranged a tensor's dimensions, with its constant arguments."""

    operator: str
    numbers: tuple[int, ...] = ()


# It can't be undone, so what follows says nothing of the input's rank.
RESHAPE = Move("reshape")


@dataclass(frozen=True)
class Trail:
    """The way from a slot to a value. `changed` says that an operator has touched it."""

    slot: InputSlot
    moves: tuple[Move, ...] = ()
    changed: bool = False

    def then(self, move: Move | None = None) -> "Trail":
        moves = (*self.moves, move) if move else self.moves
        # Each later use undoes the whole trail, so an endless one would make the work quadratic.
        return Trail(self.slot, moves if len(moves) <= _MOST_MOVES else (RESHAPE,), changed=True)

    def at_start(self, form: Form) -> Form | None:
        """The input that arrives here in that form, if there is one."""
        shape = form.shape
        try:
            for move in reversed(self.moves):
                shape = _undone(move, shape)
        except (IndexError, ValueError):
            return None
        if form.dtype == "quint8" and Move("quantize") in self.moves:
            return replace(form, shape=shape, dtype="float32")
        return replace(form, shape=shape)


@dataclass(frozen=True)
class Carried:
    """A value made from inputs that have met no layer yet."""

    trails: tuple[Trail, ...]

    @classmethod
    def of(cls, trails: list[Trail]) -> "Carried":
        return cls(tuple(dict.fromkeys(trails))[:_MOST_TRAILS])


@dataclass(frozen=True)
class Size:
    """A tensor's number of dimensions (`rank`), its list of sizes (`sizes`), or one of them (`size`)."""

    flow: Carried
    what: str


class Computed:
    """The result of a layer. What it meets next says nothing of the inputs."""


COMPUTED = Computed()


class Unknown:
    """Anything else. None is a constant of the code."""


UNKNOWN = Unknown()


def _undone(move: Move, shape: Shape) -> Shape:
    sizes = list(shape)
    match move:
        case Move("unsqueeze", (dim,)):
            del sizes[dim]
        case Move("squeeze", (dim,)):
            sizes.insert(dim % (len(sizes) + 1), 1)
        case Move("select", (dim,)):
            sizes.insert(dim % (len(sizes) + 1), BATCH if dim == 0 else FEATURES)
        case Move("transpose", (first, second)):
            sizes[first], sizes[second] = sizes[second], sizes[first]
        case Move("permute", order):
            for dim, size in zip(order, shape, strict=True):
                sizes[dim] = size
        case Move("cat", (dim, parts)):
            whole = sizes[dim]
            if isinstance(whole, int):
                sizes[dim] = whole // parts if parts and whole % parts == 0 else FEATURES
    return tuple(sizes)


def matrices(value: object, depth: int = 0) -> list[StoredTensor]:
    """The tensors of two or more dimensions in a weight, a list of weights, or a packed one."""
    match value:
        case StoredTensor():
            return [value] if len(value.shape) >= 2 else []
        case list() | tuple():
            parts = list(value)
        case Instance():
            parts = [value.state]
        case PickledCall():
            parts = list(value.arguments)
        case Pairs():
            parts = [item for _, item in value.items]
        case _:
            return []
    if depth > _DEEPEST_WEIGHT:
        return []
    return [matrix for part in parts[:64] for matrix in matrices(part, depth + 1)]


def merged(first: object, second: object) -> object:
    """What a name holds after two branches: whichever says more."""
    if isinstance(first, Carried) and isinstance(second, Carried):
        return Carried.of(sorted([*first.trails, *second.trails], key=lambda trail: len(trail.moves)))
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return first if first is second else list(map(merged, first, second))
    if isinstance(first, bool) and first is not second:
        return UNKNOWN
    if isinstance(second, Carried | Computed) and not isinstance(first, Carried):
        return second
    if first is None or (first is UNKNOWN and second is not None and not isinstance(second, bool)):
        return second
    return first
