"""What each operator makes of the values that reach it."""

import re
from dataclasses import replace

from bc_suite.archive.objects import StoredTensor
from bc_suite.guess import hints, layers
from bc_suite.guess.routes import QUANTIZE, RESHAPE, Move
from bc_suite.guess.slots import BATCH, FRAMES, Form, MethodNeeds, Size
from bc_suite.guess.values import (
    COMPUTED,
    UNKNOWN,
    Carried,
    FollowedCall,
    Measure,
    RankOf,
    SizeOf,
    SizesOf,
    any_carried,
    flattened,
    moved,
    want,
    want_rank,
)

_COMPARISON = re.compile(r"eq|ne|lt|le|gt|ge|__contains__|get|index|startswith|endswith")
_SAME_VALUE = re.compile(r"unchecked_unwrap_optional|_unwrap_optional|contiguous|detach|clone")
_NO_TENSOR = re.compile(r"dtype|device|layout|is_\w+|__is(not)?__|__not__|format|numel|RaiseException|warn")


def apply(call: FollowedCall, needs: MethodNeeds) -> object:
    """The call's result. What it wants of the inputs is noted in `needs`."""
    first = call.argument(0)
    if _COMPARISON.fullmatch(call.name):
        hints.note_comparison(call, needs)
    if call.name in ("dim", "size", "len"):
        return _measured(call)
    if _NO_TENSOR.fullmatch(call.name):
        return UNKNOWN
    if _SAME_VALUE.fullmatch(call.name):
        return first
    if call.name in ("cat", "stack") and isinstance(first, list):
        return _joined(call, first)
    return _on_tensors(call, needs)


def _on_tensors(call: FollowedCall, needs: MethodNeeds) -> object:
    # A recurrent layer's state comes in a list.
    if any_carried(flattened(call.arguments)) and layers.note_layer(call):
        return COMPUTED
    hints.note_hints(call)
    if COMPUTED in call.arguments:
        return COMPUTED
    if any_carried(call.arguments):
        return moved(call.arguments, _move(call, needs))
    return _without_inputs(call)


def _measured(call: FollowedCall) -> object:
    """The result of `dim`, `size` or `len`."""
    measured = call.argument(0)
    if isinstance(measured, Measure):
        return RankOf(measured.tensor)
    if not isinstance(measured, Carried):
        return UNKNOWN
    if call.name == "dim":
        return RankOf(measured)
    if call.name == "size" and len(call.arguments) == 1:
        return SizesOf(measured)
    return SizeOf(measured)


def _joined(call: FollowedCall, parts: list[object]) -> object:
    if not any_carried(parts):
        return COMPUTED if COMPUTED in parts else UNKNOWN
    dim = call.argument(1)
    if not isinstance(dim, int):
        dim = 0
    if call.name == "stack":
        return moved(parts, Move("unsqueeze", (dim,)))
    if all(isinstance(part, Carried) for part in parts):
        return moved(parts, Move("cat", (dim, len(parts))))
    # Where other things are joined on, the inputs' share of the whole is not known.
    return moved(parts, Move("cat", (dim, 0)))


def _without_inputs(call: FollowedCall) -> object:
    first = call.argument(0)
    if call.name.endswith("prepack"):
        return call.arguments
    if isinstance(first, StoredTensor):
        return _changed_weight(call, first)
    if isinstance(first, Measure) and call.name in ("Int", "NumToTensor"):
        return first
    return UNKNOWN


def _changed_weight(call: FollowedCall, weight: StoredTensor) -> StoredTensor:
    """Most operators on a weight alone (a cast, a norm, a slice of rows) keep the size that an input must have."""
    if call.name in ("t", "transpose"):
        return replace(weight, shape=weight.shape[::-1])
    sizes = call.argument(1)
    if call.name in ("view", "reshape") and isinstance(sizes, list):
        largest = max(weight.shape, default=1)
        return replace(weight, shape=tuple(1 if size == 1 else largest for size in sizes))
    return weight


def _move(call: FollowedCall, needs: MethodNeeds) -> Move | None:
    """How the call rearranges the dimensions of its first argument, if it does."""
    tensor = call.argument(0)
    if not isinstance(tensor, Carried):
        return None
    if call.name.startswith("quantize_"):
        return QUANTIZE
    if call.name == "t":
        return Move("transpose", (0, 1))
    listed = call.argument(1)
    given = listed if isinstance(listed, list) else call.arguments[1:]
    if call.name in ("view", "reshape"):
        _note_reshape(tensor, given, needs)
        return RESHAPE
    dims = tuple(dim for dim in given if isinstance(dim, int))
    if call.name == "permute" and len(dims) == len(given):
        want_rank(tensor, len(dims))
        return Move("permute", dims)
    if call.name in ("unsqueeze", "squeeze", "select") and dims:
        return Move(call.name, dims[:1])
    if call.name == "transpose":
        return Move("transpose", dims)
    return None


def _note_reshape(tensor: Carried, sizes: list[object], needs: MethodNeeds) -> None:
    """If the code gives every size but perhaps the first, an input of the new shape will do."""
    fixed = [size for size in sizes if isinstance(size, int) and size > 1]
    needs.numbers += fixed
    if not fixed or not all(isinstance(size, int) for size in sizes[1:]):
        return
    shape: list[Size] = []
    for dim, size in enumerate(sizes):
        if isinstance(size, int) and size > 0:
            shape.append(size)
        else:
            shape.append(BATCH if dim == 0 else FRAMES)
    want(tensor, [Form(tuple(shape))])
