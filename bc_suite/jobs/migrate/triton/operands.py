"""Values of an input's declared dtype and shape: made up, or cut from other values."""

from itertools import cycle, islice
from math import prod

import numpy as np
from msgspec.structs import replace

from bc_suite.golden import values
from bc_suite.golden.drawing import Draw
from bc_suite.golden.values import Tensor, Value
from bc_suite.jobs.migrate.triton.binding import form_of
from bc_suite.jobs.migrate.triton.config import TEXT, VARIABLE, Port

_WORDS = ("a short sentence", "Hello, world!", "42", "naïve café")
_ONES, _ZEROS = Draw(among=(1,)), Draw(among=(0,))
_BITS = Draw(span=(0, 2))
_PADDED = Draw(among=(1, 1, 1, 0))


def shape_like(port: Port, batch: int | None, like: Value, otherwise: int) -> list[int]:
    """A variable size is that of `like`, if that has as many dimensions."""
    declared = port.shape(batch)
    form = form_of(like)
    sizes = form.shape if form and len(form.shape) == len(declared) else [otherwise] * len(declared)
    return [max(size, 1) if wanted == VARIABLE else wanted for wanted, size in zip(declared, sizes, strict=True)]


def draws(port: Port, hint: Value) -> list[Draw]:
    """From the most telling values to those that any model takes. `hint` is what the model's code suggests."""
    suggested = hint.array() if isinstance(hint, Tensor) and hint.carrier.kind in "biuf" else np.empty(0)
    is_mask = suggested.size > 1 and bool((suggested == 1).all())
    if is_mask:
        return [_ONES, _ONES, _ONES, _ZEROS]
    if "float" in port.dtype:
        return [Draw(span=(-2, 3)), Draw(span=(0, 1)), _ONES, _ZEROS]
    if port.dtype in ("bool", TEXT):
        return [_BITS, _BITS, _ONES, _ZEROS]
    most = np.iinfo(port.dtype).max
    if suggested.size and suggested.dtype.kind != "f":
        span = max(int(suggested.min()), 0), min(max(int(suggested.max()), 0), most) + 1
    else:
        span = 0, 256 if port.dtype == "uint8" else 10
    return [Draw(span=span), _BITS, _ONES, _ZEROS]


def with_padding(draw: Draw) -> Draw:
    """A mask that hides nothing would leave the masking untested."""
    return _PADDED if draw == _ONES else draw


def drawn(port: Port, shape: list[int], draw: Draw) -> Value:
    """A golden keeps only the rule of such a tensor, however large the batch. Raises ValueError if it is too large."""
    if port.dtype == TEXT:
        return values.List(list(islice(cycle(_WORDS), prod(shape))))
    return values.drawn(draw, port.dtype, shape)


def refitted(port: Port, shape: list[int], given: Value) -> Value:
    """Its elements, cut short or repeated. None if they are of another kind."""
    if port.dtype == TEXT and isinstance(given, values.List):
        return values.List(list(islice(cycle(given.items), prod(shape))))
    if port.dtype == TEXT or not isinstance(given, Tensor) or given.carrier.kind == "c":
        return None
    carrier = Tensor(port.dtype, shape).carrier
    with np.errstate(all="ignore"):
        elements = np.resize(given.array(), shape).astype(carrier)
    return replace(values.from_array(elements), dtype=port.dtype)


def extremes_first(given: dict[str, Value]) -> dict[str, Value]:
    """So that cutting a tensor short keeps the elements that a threshold is likeliest to be met by."""

    def reordered(tensor: Tensor) -> Tensor:
        ascending = np.sort(tensor.array())
        in_turn = np.stack([ascending[::-1], ascending], axis=1).reshape(-1)[: ascending.size]
        return values.from_array(in_turn.reshape(tensor.shape))

    return {name: values.map_tensors(value, reordered) for name, value in given.items()}
