"""What each operator wants of an input that reaches it, and what it makes of it."""

import re
from collections.abc import Callable
from dataclasses import replace

from bc_suite.archive.objects import Pairs, StoredTensor
from bc_suite.guess.slots import BATCH, DEPTH, FEATURES, FRAMES, HEIGHT, SAMPLES, TOKENS, WIDTH, Form, Shape
from bc_suite.guess.trails import COMPUTED, RESHAPE, UNKNOWN, Carried, Move, Size, matrices

_COMPARISON = re.compile(r"eq|ne|lt|le|gt|ge|__contains__|get|index|startswith|endswith")
_DIVISION = re.compile(r"div|floor_divide|remainder|fmod|addcdiv|__[lr]shift__")
_SAME_VALUE = re.compile(r"unchecked_unwrap_optional|_unwrap_optional|contiguous|detach|clone")
_NO_TENSOR = re.compile(r"dtype|device|layout|is_\w+|__is(not)?__|__not__|format|numel|RaiseException|warn")
_CONVOLUTION = re.compile(r"_convolution|conv(_transpose)?[123]d\w*")
_LINEAR = re.compile(r"linear(_relu|_dynamic|_clamp)\w*|linear")
_RECURRENT = re.compile(r"(quantized_)?(lstm|gru|rnn_tanh|rnn_relu)(?P<cell>_cell(_dynamic)?)?")
_ON_IMAGES = re.compile(r"\w+2d|pixel_(un)?shuffle|grid_sampler|im2col")


def apply(operator: str, arguments: list[object], numbers: list[int]) -> object:
    """Notes on the slots what the call wants of them, and gives its result.

    `operator` has its namespace. Numbers that a size is compared with are added to `numbers`.
    """
    namespace, _, name = operator.partition("::")
    name = name if name.endswith("__") else name.removesuffix("_")
    first = arguments[0] if arguments else UNKNOWN
    if _COMPARISON.fullmatch(name):
        _compare(arguments, numbers)
    if name in ("dim", "size", "len"):
        what = "rank" if name == "dim" else "sizes" if name == "size" and len(arguments) == 1 else "size"
        if isinstance(first, Size):
            return Size(first.flow, "rank")
        return Size(first, what) if isinstance(first, Carried) else UNKNOWN
    if _NO_TENSOR.fullmatch(name):
        return UNKNOWN
    if _SAME_VALUE.fullmatch(name):
        return first
    if name in ("cat", "stack") and isinstance(first, list):
        return _joined(name, first, arguments[1:])
    flows = [argument for argument in arguments if isinstance(argument, Carried)]
    # A recurrent layer's state comes in a list.
    listed = any(isinstance(item, Carried) for each in arguments if isinstance(each, list) for item in each)
    if (flows or listed) and _is_layer(
        name, arguments, "quint8" if namespace == "quantized" and "dynamic" not in name else None
    ):
        return COMPUTED
    if flows:
        _note_roles(name, arguments)
    if any(argument is COMPUTED for argument in arguments):
        return COMPUTED
    if not flows:
        return _weight(name, arguments)
    move = _move(name, arguments, numbers)
    return Carried.of([trail.then(move) for flow in flows for trail in flow.trails])


def _want(value: object, forms: list[Form], *, weak: bool = False, batch_first: bool = False) -> None:
    """With `batch_first`, the forms that make the input start with its batch are the likeliest."""
    for trail in value.trails if isinstance(value, Carried) else ():
        if weak and RESHAPE in trail.moves:
            continue
        starts = [start for form in forms if (start := trail.at_start(form))]
        if batch_first:
            starts.sort(key=lambda start: start.shape[:1] != (BATCH,))
        wanted = trail.slot.weak_forms if weak else trail.slot.forms
        wanted += [start for start in dict.fromkeys(starts) if start not in wanted]


def want_rank(flow: Carried, rank: int) -> None:
    for trail in flow.trails:
        if RESHAPE not in trail.moves and (start := trail.at_start(Form((1,) * min(rank, 8)))):
            trail.slot.ranks.append(len(start.shape))


def _compare(arguments: list[object], numbers: list[int]) -> None:
    literals: list[object] = []
    for argument in arguments:
        if isinstance(argument, Pairs):
            literals += [key for key, _ in argument.items[:4]]
        else:
            literals += argument[:8] if isinstance(argument, list) else [argument]
    literals = [literal for literal in literals if isinstance(literal, str | int | float)]
    whole = [literal for literal in literals if isinstance(literal, int) and literal > 0]
    for argument in arguments:
        if isinstance(argument, Carried):
            for trail in argument.trails:
                trail.slot.literals += [] if trail.changed else literals
        elif isinstance(argument, Size) and argument.what == "rank":
            for rank in whole:
                want_rank(argument.flow, rank)
        elif isinstance(argument, Size):
            numbers += whole


def _joined(name: str, parts: list[object], rest: list[object]) -> object:
    flows = [part for part in parts if isinstance(part, Carried)]
    if not flows:
        return COMPUTED if any(part is COMPUTED for part in parts) else UNKNOWN
    dim = rest[0] if rest and isinstance(rest[0], int) else 0
    # Where other things are joined on, the inputs' share of the whole is not known.
    move = Move("cat", (dim, len(parts) if len(flows) == len(parts) else 0))
    if name == "stack":
        move = Move("unsqueeze", (dim,))
    return Carried.of([trail.then(move) for flow in flows for trail in flow.trails])


def _weight(name: str, arguments: list[object]) -> object:
    """Most operators on a weight alone (a cast, a norm, a slice of rows) keep the size that an input must have."""
    weight = arguments[0] if arguments else UNKNOWN
    if name.endswith("prepack"):
        return arguments
    if not isinstance(weight, StoredTensor):
        return weight if isinstance(weight, Size) and name in ("Int", "NumToTensor") else UNKNOWN
    if name in ("t", "transpose"):
        return replace(weight, shape=weight.shape[::-1])
    if name in ("view", "reshape") and len(arguments) > 1 and isinstance(arguments[1], list):
        return replace(weight, shape=tuple(size if size == 1 else max(weight.shape or [1]) for size in arguments[1]))
    return weight


def _move(name: str, arguments: list[object], numbers: list[int]) -> Move | None:
    flow, *rest = arguments
    if not isinstance(flow, Carried):
        return None
    if name.startswith("quantize_"):
        return Move("quantize")
    if name == "t":
        return Move("transpose", (0, 1))
    given = rest[0] if rest and isinstance(rest[0], list) else rest
    if name in ("view", "reshape"):
        fixed = [size for size in given if isinstance(size, int) and size > 1]
        numbers += fixed
        if fixed and all(isinstance(size, int) for size in given[1:]):
            sizes = [size if isinstance(size, int) and size > 0 else None for size in given]
            _want(flow, [Form(tuple(size or (FRAMES if dim else BATCH) for dim, size in enumerate(sizes)))])
        return RESHAPE
    dims = tuple(dim for dim in given if isinstance(dim, int))
    if name == "permute" and len(dims) == len(given):
        want_rank(flow, len(dims))
        return Move(name, dims)
    if name in ("unsqueeze", "squeeze", "select") and dims:
        return Move(name, dims[:1])
    return Move(name, dims) if name == "transpose" else None


def _note_roles(name: str, arguments: list[object]) -> None:
    def mark(value: object, role: str) -> None:
        for trail in value.trails if isinstance(value, Carried) else ():
            if not trail.changed or role == "lengths":
                trail.slot.role = trail.slot.role or role

    first, second = [*arguments, UNKNOWN][:2]
    if name == "masked_fill":
        mark(second, "padding")
    elif name == "where":
        mark(first, "padding")
    elif name == "_pack_padded_sequence":
        mark(second, "lengths")
    elif name in ("index_select", "gather"):
        mark(arguments[-1] if name == "index_select" else arguments[min(2, len(arguments) - 1)], "index")
    elif _ON_IMAGES.fullmatch(name):
        _want(first, [Form((BATCH, 3, HEIGHT, WIDTH))], weak=True)
    if _DIVISION.fullmatch(name):
        for trail in (trail for each in arguments if isinstance(each, Carried) for trail in each.trails):
            trail.slot.divided = True
    for weight, other in ((first, second), (second, first)):
        if isinstance(weight, StoredTensor) and max(weight.shape, default=1) > 1:
            _want(other, _broadcasting(weight), weak=True)


def _broadcasting(weight: StoredTensor) -> list[Form]:
    shape: Shape = weight.shape
    if len(shape) >= 3 and shape[-2:] == (1, 1):
        shape = (*shape[:-2], HEIGHT, WIDTH)
    batched = (BATCH, *shape[1:]) if shape[0] == 1 else (BATCH, *shape)
    return [Form(batched, _dtype(weight)), Form(shape, _dtype(weight))]


def _dtype(weight: StoredTensor) -> str:
    name = weight.storage.dtype.name
    return name if "float" in name or "complex" in name else "float32"


def _is_layer(name: str, arguments: list[object], dtype: str | None) -> bool:
    """Whether the operator settles its input's form. If so, that is noted."""

    def at(position: int) -> object:
        return arguments[position] if position < len(arguments) else UNKNOWN

    def by_weight(given: object, weight: object, shapes: Callable[[StoredTensor], list[Shape]]) -> bool:
        for matrix in matrices(weight)[:1]:
            _want(given, [Form(shape, dtype or _dtype(matrix)) for shape in shapes(matrix)], batch_first=True)
        return bool(matrices(weight))

    if _CONVOLUTION.fullmatch(name):
        by_weight(at(0), at(1), lambda weight: _convolved(name, weight, arguments))
    elif _LINEAR.fullmatch(name):
        by_weight(at(0), at(1), lambda weight: _rows(weight.shape[-1]))
    elif name in ("addmm", "matmul", "mm"):
        given, weight = (at(1), at(2)) if name == "addmm" else (at(0), at(1))
        return by_weight(given, weight, lambda weight: _rows(weight.shape[-2]))
    elif name.startswith("embedding"):
        _embedded(at(0), at(1), at(2) if "bag" in name else UNKNOWN)
    elif recurrent := _RECURRENT.fullmatch(name):
        _recurred(arguments, cell=bool(recurrent["cell"]))
    elif name in ("stft", "fft_rfft", "rfft"):
        _want(at(0), [Form((BATCH, SAMPLES)), Form((SAMPLES,))])
    else:
        _normalised(name, at(0), arguments)
        return False
    return True


def _normalised(name: str, given: object, arguments: list[object]) -> None:
    weights = [argument for argument in arguments if isinstance(argument, StoredTensor) and argument.shape]
    if weights and name == "layer_norm":
        forms = [Form(shape, _dtype(weights[0])) for shape in _rows(weights[0].shape[-1])]
        _want(given, forms, weak=True, batch_first=True)
    elif weights and name in ("batch_norm", "group_norm", "instance_norm"):
        start = (BATCH, weights[0].shape[0])
        shapes = [start, (*start, HEIGHT, WIDTH), (*start, FRAMES)]
        _want(given, [Form(shape, _dtype(weights[0])) for shape in shapes], weak=True)


def _rows(features: int) -> list[Shape]:
    leading: list[Shape] = [(BATCH,), (BATCH, TOKENS), (TOKENS, BATCH), (BATCH, 1, TOKENS), ()]
    return [(*start, features) for start in leading]


def _convolved(name: str, weight: StoredTensor, arguments: list[object]) -> list[Shape]:
    transposed = "transpose" in name or (name == "_convolution" and arguments[6:7] == [True])
    groups = arguments[8:9] if name == "_convolution" else arguments[6:7]
    channels = weight.shape[1] * (groups[0] if groups and isinstance(groups[0], int) else 1)
    if transposed:
        channels = weight.shape[0]
    start = (BATCH, channels)
    # A packed one-dimensional weight is stored with a height of one.
    if len(weight.shape) == 3 or "1d" in name:
        return [(*start, SAMPLES if channels <= 2 else FRAMES)]
    if len(weight.shape) == 5:
        return [(*start, DEPTH, FRAMES, FRAMES)]
    # Many channels mean a feature map or a latent code, which is small.
    return [(*start, HEIGHT, WIDTH) if channels <= 8 else (*start, DEPTH, DEPTH)]


def _embedded(table: object, indices: object, offsets: object) -> None:
    rows = min((matrix.shape[0] for matrix in matrices(table)), default=2)
    shapes: list[Shape] = [(BATCH, TOKENS), (BATCH,), (TOKENS, BATCH), (TOKENS,), (BATCH, FEATURES)]
    if isinstance(offsets, Carried):
        shapes.insert(0, (TOKENS,))
    _want(indices, [Form(shape, "int64", f"0..{rows}") for shape in shapes])
    _want(offsets, [Form((BATCH,), "int64", "0")])


def _recurred(arguments: list[object], *, cell: bool) -> None:
    weights = matrices([argument for argument in arguments[2:] if not isinstance(argument, Carried)])
    if len(weights) < 2:
        return
    features, hidden, dtype = weights[0].shape[1], weights[1].shape[1], _dtype(weights[0])
    steps: Shape = (BATCH, TOKENS) if arguments[-1] is True else (TOKENS, BATCH)
    if cell:
        _want(arguments[0], [Form((BATCH, features), dtype)])
    else:
        _want(arguments[0], [Form((*order, features), dtype) for order in (steps, steps[::-1])])
    state = Form((BATCH, hidden) if cell else (len(weights) // 2, BATCH, hidden), dtype)
    for argument in arguments[1:3]:
        for part in argument if isinstance(argument, list) else [argument]:
            _want(part, [state])
