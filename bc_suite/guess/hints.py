"""What an operator that is no layer suggests about the inputs that reach it."""

import re

from bc_suite.archive.objects import Pairs, StoredTensor
from bc_suite.guess.layers import rows
from bc_suite.guess.slots import BATCH, FRAMES, HEIGHT, WIDTH, Form, MethodNeeds, Role, Shape
from bc_suite.guess.values import FollowedCall, Measure, RankOf, routes_of, want_rank, want_weakly
from bc_suite.guess.weights import input_dtype

_DIVISION = re.compile(r"div|floor_divide|remainder|fmod|addcdiv|__[lr]shift__")
_ON_IMAGES = re.compile(r"\w+2d|pixel_(un)?shuffle|grid_sampler|im2col")
# The argument whose role each operator gives away.
_ROLES = {
    "masked_fill": (1, Role.PADDING),
    "where": (0, Role.PADDING),
    "_pack_padded_sequence": (1, Role.LENGTHS),
    "index_select": (2, Role.INDEX),
    "gather": (2, Role.INDEX),
}


def note_comparison(call: FollowedCall, needs: MethodNeeds) -> None:
    """What an input, its rank or one of its sizes is compared with is likely to be expected of it."""
    literals = _literals(call.arguments)
    counts = [literal for literal in literals if isinstance(literal, int) and literal > 0]
    for route in routes_of(*call.arguments):
        if not route.changed:
            route.slot.literals += literals
    for argument in call.arguments:
        if isinstance(argument, RankOf):
            for rank in counts:
                want_rank(argument.tensor, rank)
        elif isinstance(argument, Measure):
            needs.numbers += counts


def _literals(arguments: list[object]) -> list[object]:
    """The strings and numbers among the arguments, and among the first items or keys of each."""
    values: list[object] = []
    for argument in arguments:
        if isinstance(argument, Pairs):
            values += [key for key, _ in argument.items[:4]]
        elif isinstance(argument, list):
            values += argument[:8]
        else:
            values.append(argument)
    return [value for value in values if isinstance(value, str | int | float)]


def note_hints(call: FollowedCall) -> None:
    _note_normalisation(call)
    _note_role(call)
    if _ON_IMAGES.fullmatch(call.name):
        want_weakly(call.argument(0), [Form((BATCH, 3, HEIGHT, WIDTH))])
    if _DIVISION.fullmatch(call.name):
        for route in routes_of(*call.arguments):
            route.slot.is_divided = True
    _note_broadcast(call.argument(1), weight=call.argument(0))
    _note_broadcast(call.argument(0), weight=call.argument(1))


def _note_normalisation(call: FollowedCall) -> None:
    weights = [argument for argument in call.arguments if isinstance(argument, StoredTensor) and argument.shape]
    if not weights:
        return
    weight = weights[0]
    dtype = input_dtype(weight)
    if call.name == "layer_norm":
        shapes = rows(weight.shape[-1])
        want_weakly(call.argument(0), [Form(shape, dtype) for shape in shapes], batch_first=True)
    elif call.name in ("batch_norm", "group_norm", "instance_norm"):
        channels = weight.shape[0]
        shapes = [(BATCH, channels), (BATCH, channels, HEIGHT, WIDTH), (BATCH, channels, FRAMES)]
        want_weakly(call.argument(0), [Form(shape, dtype) for shape in shapes])


def _note_role(call: FollowedCall) -> None:
    if call.name not in _ROLES:
        return
    position, role = _ROLES[call.name]
    for route in routes_of(call.argument(position)):
        # Lengths are usually sorted or moved to the CPU first, and are lengths still.
        keeps_role = not route.changed or role is Role.LENGTHS
        if keeps_role and route.slot.role is None:
            route.slot.role = role


def _note_broadcast(value: object, weight: object) -> None:
    if not isinstance(weight, StoredTensor) or max(weight.shape, default=1) <= 1:
        return
    shape: Shape = weight.shape
    if len(shape) >= 3 and shape[-2:] == (1, 1):
        shape = (*shape[:-2], HEIGHT, WIDTH)
    one_item = shape[1:] if shape[0] == 1 else shape
    dtype = input_dtype(weight)
    want_weakly(value, [Form((BATCH, *one_item), dtype), Form(shape, dtype)])
