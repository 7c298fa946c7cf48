"""The way from an input to a value, and going back along it to learn what the input must be."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from bc_suite.guess.slots import BATCH, FEATURES, Form, InputSlot, Shape

_MOST_MOVES = 32


class Move(NamedTuple):
    """An operator that rearranged a tensor's dimensions, with its constant arguments."""

    operator: str
    numbers: tuple[int, ...] = ()


# It can't be undone, so what follows says nothing of the input's rank.
RESHAPE = Move("reshape")
QUANTIZE = Move("quantize")


@dataclass(frozen=True)
class Route:
    """The way from a slot to a value. `changed` says that an operator has touched it."""

    slot: InputSlot
    moves: tuple[Move, ...] = ()
    changed: bool = False

    @property
    def is_reshaped(self) -> bool:
        return RESHAPE in self.moves

    def then(self, move: Move | None) -> "Route":
        """After one more operator, which may have left the dimensions where they were."""
        moves = self.moves
        if move:
            moves = (*moves, move)
        # Each later use undoes the whole route, so an endless one would make the work quadratic.
        if len(moves) > _MOST_MOVES:
            moves = (RESHAPE,)
        return Route(self.slot, moves, changed=True)

    def at_start(self, form: Form) -> Form | None:
        """The input that arrives here in that form, if there is one."""
        shape = form.shape
        try:
            for move in reversed(self.moves):
                shape = _undone(move, shape)
        except (IndexError, ValueError):
            return None
        if form.dtype == "quint8" and QUANTIZE in self.moves:
            return replace(form, shape=shape, dtype="float32")
        return replace(form, shape=shape)


def _undone(move: Move, shape: Shape) -> Shape:
    """Raises IndexError or ValueError if the move can't have given that shape."""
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
