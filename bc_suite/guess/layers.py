"""The operators that settle the form of their input, mostly by their weights."""

import re

from bc_suite.archive.objects import StoredTensor
from bc_suite.guess.slots import BATCH, DEPTH, FEATURES, FRAMES, HEIGHT, SAMPLES, TOKENS, WIDTH, Form, Shape
from bc_suite.guess.values import Carried, FollowedCall, flattened, want
from bc_suite.guess.weights import input_dtype, matrices

_CONVOLUTION = re.compile(r"_convolution|conv(_transpose)?[123]d\w*")
_LINEAR = re.compile(r"linear(_relu|_dynamic|_clamp)\w*|linear")
_RECURRENT = re.compile(r"(quantized_)?(lstm|gru|rnn_tanh|rnn_relu)(_cell(_dynamic)?)?")


def note_layer(call: FollowedCall) -> bool:
    """Notes on the inputs what a layer wants of them. False if the call is no layer."""
    if _CONVOLUTION.fullmatch(call.name):
        _note_convolution(call)
    elif _LINEAR.fullmatch(call.name):
        _note_linear(call)
    elif call.name in ("addmm", "matmul", "mm"):
        return _note_product(call)
    elif call.name.startswith("embedding"):
        _note_embedding(call)
    elif _RECURRENT.fullmatch(call.name):
        _note_recurrent(call)
    elif call.name in ("stft", "fft_rfft", "rfft"):
        want(call.argument(0), [Form((BATCH, SAMPLES)), Form((SAMPLES,))])
    else:
        return False
    return True


def rows(features: int) -> list[Shape]:
    """The usual shapes that end with this many features."""
    leading: list[Shape] = [(BATCH,), (BATCH, TOKENS), (TOKENS, BATCH), (BATCH, 1, TOKENS), ()]
    return [(*start, features) for start in leading]


def _want_shapes(call: FollowedCall, given: object, weight: StoredTensor, shapes: list[Shape]) -> None:
    takes_quantized = call.namespace == "quantized" and "dynamic" not in call.name
    dtype = "quint8" if takes_quantized else input_dtype(weight)
    want(given, [Form(shape, dtype) for shape in shapes], batch_first=True)


def _note_linear(call: FollowedCall) -> None:
    weights = matrices(call.argument(1))
    if weights:
        _want_shapes(call, call.argument(0), weights[0], rows(weights[0].shape[-1]))


def _note_product(call: FollowedCall) -> bool:
    """A product is a layer only if its right side is a weight."""
    left = 1 if call.name == "addmm" else 0
    weights = matrices(call.argument(left + 1))
    if not weights:
        return False
    _want_shapes(call, call.argument(left), weights[0], rows(weights[0].shape[-2]))
    return True


def _note_convolution(call: FollowedCall) -> None:
    weights = matrices(call.argument(1))
    if weights:
        _want_shapes(call, call.argument(0), weights[0], [_convolved_shape(call, weights[0])])


def _convolved_shape(call: FollowedCall, weight: StoredTensor) -> Shape:
    channels = _channels(call, weight)
    # A packed one-dimensional weight is stored with a height of one.
    if len(weight.shape) == 3 or "1d" in call.name:
        return BATCH, channels, SAMPLES if channels <= 2 else FRAMES
    if len(weight.shape) == 5:
        return BATCH, channels, DEPTH, FRAMES, FRAMES
    # Many channels mean a feature map or a latent code, which is small.
    if channels > 8:
        return BATCH, channels, DEPTH, DEPTH
    return BATCH, channels, HEIGHT, WIDTH


def _channels(call: FollowedCall, weight: StoredTensor) -> int:
    if call.name == "_convolution":
        is_transposed = call.argument(6) == 1  # Old releases spell a bool as a number.
        groups = call.argument(8)
    else:
        is_transposed = "transpose" in call.name
        groups = call.argument(6)
    if is_transposed:
        return weight.shape[0]
    if isinstance(groups, int):
        return weight.shape[1] * groups
    return weight.shape[1]


def _note_embedding(call: FollowedCall) -> None:
    table_rows = min((table.shape[0] for table in matrices(call.argument(0))), default=2)
    has_offsets = "bag" in call.name and isinstance(call.argument(2), Carried)
    shapes: list[Shape] = [(BATCH, TOKENS), (BATCH,), (TOKENS, BATCH), (TOKENS,), (BATCH, FEATURES)]
    if has_offsets:
        shapes.insert(0, (TOKENS,))
    want(call.argument(1), [Form(shape, "int64", f"0..{table_rows}") for shape in shapes])
    if has_offsets:
        want(call.argument(2), [Form((BATCH,), "int64", "0")])


def _note_recurrent(call: FollowedCall) -> None:
    weights = matrices([argument for argument in call.arguments[2:] if not isinstance(argument, Carried)])
    if len(weights) < 2:
        return
    features = weights[0].shape[1]
    hidden = weights[1].shape[1]
    dtype = input_dtype(weights[0])
    if "_cell" in call.name:
        inputs = [Form((BATCH, features), dtype)]
        state = Form((BATCH, hidden), dtype)
    else:
        inputs = [Form((TOKENS, BATCH, features), dtype), Form((BATCH, TOKENS, features), dtype)]
        is_batch_first = call.arguments[-1] is True
        if is_batch_first:
            inputs.reverse()
        state = Form((len(weights) // 2, BATCH, hidden), dtype)
    want(call.argument(0), inputs)
    for part in flattened(call.arguments[1:3]):
        want(part, [state])
