"""Values that an argument would otherwise never take: torch's samples lack them, or other arguments must agree."""

from bc_suite.golden import values
from generators.cases import ints, ramp, tensor
from generators.operators.samples import Computed, Sample, has_out
from generators.paths import hints
from generators.paths.hints import FIRST, Changes

# By the numbers that TorchScript has for them.
_CONTIGUOUS, _PRESERVE, _CHANNELS_LAST, _CHANNELS_LAST_3D = range(4)
_IN_BLOCKS = 5
_FEATURES, _BATCH = 3, 2

_MEMORY_FORMATS: list[Changes] = [
    {FIRST: ramp(2, 3, 2, 2), "memory_format": _CONTIGUOUS},
    {FIRST: ramp(2, 3, 2, 2), "memory_format": _PRESERVE},
    {FIRST: ramp(2, 3, 2, 2), "memory_format": _CHANNELS_LAST},
    {FIRST: ramp(2, 3, 2, 1, 2), "memory_format": _CHANNELS_LAST_3D},
]


def _recurrent(
    gates: int, *, layers: int, directions: int, has_biases: bool, hidden: int = 4, projection: int = 0
) -> Changes:
    """For a padded batch and for a packed one. Only an LSTM, with its four gates, has two states."""
    rows, width = gates * hidden, projection or hidden
    weights: list[values.Value] = []
    for layer in range(layers):
        of_direction = [ramp(rows, directions * width if layer else _FEATURES), ramp(rows, width)]
        if has_biases:
            of_direction += [ramp(rows), ramp(rows)]
        if projection:
            of_direction.append(ramp(projection, hidden))
        weights += of_direction * directions
    state, cell = (ramp(layers * directions, _BATCH, size) for size in (width, hidden))
    return {
        "input": ramp(3, _BATCH, _FEATURES),
        "data": ramp(5, _FEATURES),
        "batch_sizes": tensor([2, 2, 1], "int64"),
        "hx": values.List([state, cell]) if gates == 4 else state,
        "params": values.List(weights),
        "has_biases": has_biases,
        "num_layers": layers,
        "bidirectional": directions == 2,
        "batch_first": False,
    }


def _stacks(gates: int) -> list[Changes]:
    return [
        _recurrent(gates, layers=2, directions=2, has_biases=True),
        _recurrent(gates, layers=1, directions=2, has_biases=False),
        _recurrent(gates, layers=1, directions=1, has_biases=True, hidden=19),
    ]


def _windowed(sides: list[int], window: list[int]) -> Changes:
    """With as many filters as channels, so that it may be transposed."""
    others = len(window) - 1
    return {
        "self": ramp(2, 2, *sides),
        "weight": ramp(2, 2, *window),
        "kernel_size": ints(*window),
        "bias": ramp(2),
        "stride": ints(2, *[1] * others),
        "padding": ints(1, *[0] * others),
        "output_padding": ints(1, *[0] * others),
        "dilation": ints(*[1] * len(window)),
    }


def _same_in_groups(*window: int) -> Changes:
    ones = ints(*[1] * len(window))
    operands: Changes = {"input": ramp(2, 4, *[3] * len(window)), "weight": ramp(6, 2, *window), "bias": ramp(6)}
    return {**operands, "stride": ones, "padding": "same", "dilation": ones, "groups": 2}


def _depthwise(*window: int) -> Changes:
    """Its channels fill a vector, and its window is wider than a vector."""
    ones = ints(*[1] * len(window))
    operands: Changes = {"input": ramp(1, 16, *[side + 2 for side in window]), "weight": ramp(16, 1, *window)}
    return {**operands, "bias": ramp(16), "stride": ones, "padding": ones, "dilation": ones, "groups": 16}


def _folding(shape: list[int], *lists: tuple[int, int]) -> Changes:
    names = ("output_size", "kernel_size", "dilation", "padding", "stride")
    return {"self": ramp(*shape), **{name: ints(*pair) for name, pair in zip(names, lists, strict=True)}}


def _with_last_as_blank(input_lengths: values.Value, target_lengths: values.Value) -> Changes:
    lengths = {"input_lengths": input_lengths, "target_lengths": target_lengths}
    return {"log_probs": ramp(5, 2, 4), "targets": tensor([[0, 1], [2, 2]], "int64"), "blank": 3, **lengths}


def _positive_definite(order: int) -> Changes:
    """No drawn matrix is."""
    matrix = Computed(f"{{0}} @ {{0}}.mH + torch.eye({order}, dtype={{0}}.dtype) * {order}", (ramp(order, 3),))
    return {"self": matrix}


def _strided(size: list[int], stride: list[int], offset: int) -> Changes:
    return {"self": ramp(4, 6), "size": ints(*size), "stride": ints(*stride), "storage_offset": offset}


def _along_columns(dtype: str) -> Changes:
    scales, zero_points = tensor([0.171, 0.313, 0.057]), tensor([3, 0, 7], dtype)
    channels = {"scale": scales, "scales": scales, "zero_point": zero_points, "zero_points": zero_points}
    return {"self": ramp(2, 3, 2), "axis": 1, **channels}


def _observing_rows() -> Changes:
    bounds = {"running_min": tensor([-1.0, -0.5]), "running_max": tensor([1.25, 2.0])}
    return {**bounds, "scale": tensor([1.0, 1.0]), "zero_point": tensor([0, 0], "int32"), "per_row_fake_quant": True}


def _resized(*sides: int) -> Changes:
    """To no more elements than it has: new ones would be uninitialised."""
    return {"self": ramp(3, 4), "size": ints(*sides)}


_BOUNDS = values.List([-1.3, 1.6, -0.7, 1.9])
_OPTIONS: dict[str, list[Changes]] = {
    "lstm": [*_stacks(4), _recurrent(4, layers=2, directions=2, has_biases=True, projection=2)],
    "gru": _stacks(3),
    "rnn_(relu|tanh)": _stacks(1),
    "(gru|lstm)_cell": [{"b_ih": None, "b_hh": None}],
    "(slow|thnn)_conv(_dilated|_transpose)?2d": [_windowed([4, 5], [3, 1])],
    "slow_conv(_dilated|_transpose)?3d(_forward)?": [_windowed([4, 2, 3], [3, 1, 2])],
    "aten::conv2d.padding": [_same_in_groups(3, 2)],
    "aten::conv3d.padding": [_same_in_groups(3, 2, 1)],
    "conv(_transpose)?1d": [_depthwise(17)],
    "conv(_transpose)?2d": [_depthwise(2, 17)],
    "conv(_transpose)?3d": [_depthwise(1, 2, 17)],
    "col2im": [
        _folding([2, 8, 8], (4, 5), (2, 2), (2, 1), (1, 0), (1, 2)),
        _folding([6, 4], (3, 3), (3, 2), (1, 1), (1, 1), (2, 2)),
    ],
    "aten::ctc_loss.IntList": [_with_last_as_blank(ints(5, 4), ints(2, 2))],
    "aten::ctc_loss.Tensor": [_with_last_as_blank(tensor([5, 4], "int64"), tensor([2, 2], "int64"))],
    "aten::__interpolate.*": [
        {"mode": "nearest", "align_corners": None},
        {"mode": "area", "align_corners": None},
        {"mode": "bicubic", "align_corners": False},
    ],
    "fake_quantize_per_channel.*": [_along_columns("int32")],
    "fused_moving_avg_obs_fake_quant": [_observing_rows()],
    "aten::quantize_per_channel": [_along_columns("int64")],
    "quantize_per_(tensor|channel)": [{"dtype": values.Object(f"torch.{name}")} for name in ("qint8", "qint32")],
    "aten::histogram.bin_ct": [{"range": values.List(_BOUNDS.items[:2])}],
    "aten::histogramdd": [{"self": ramp(9, 2), "bins": ints(3, 2), "range": _BOUNDS, "weight": None}],
    "aten::histogramdd.int_bins": [{"self": ramp(9, 2), "range": _BOUNDS, "weight": ramp(9)}],
    "resize": [_resized(), _resized(0, 3), _resized(12), {**_resized(1, 3, 2, 2), "memory_format": _CHANNELS_LAST}],
    "aten::to_sparse": [{"self": ramp(4, 2), "layout": _IN_BLOCKS, "blocksize": ints(2, 1)}],
    "aten::to_sparse.sparse_dim": [{"self": ramp(2, 3, 2), "sparse_dim": 2}],
    r"aten::div_?.Scalar_mode": [{"rounding_mode": "trunc"}, {"rounding_mode": "floor"}],
    "(linalg_)?cholesky(_ex)?": [_positive_definite(19), _positive_definite(70)],
    "as_strided(_copy)?": [_strided([3, 4], [1, 2], 5), _strided([2, 3], [0, 7], 1), _strided([0, 2], [3, 1], 4)],
    "bincount": [{"self": Computed("{0}.abs().repeat(4001)", (ramp(17, dtype="int64"),)), "weights": None}],
    "gather": [{"sparse_grad": True}],
    "embedding(_bag)?": [{"sparse": True, "scale_grad_by_freq": False, "mode": 0}],
    "to": [{"copy": True}],
    "linalg_qr": [{"A": ramp(4, 3), "mode": "complete"}],
    "linalg_solve(_ex)?": [{"A": ramp(3, 3), "B": ramp(2, 3), "left": False}],
    "pad_sequence": [{"padding_side": "left"}],
    "aten::searchsorted.Scalar": [{"side": "right", "right": True}],
    "_pack_padded_sequence": [{"input": ramp(2, 3, 2), "lengths": tensor([3, 1], "int64"), "batch_first": True}],
}


def of(sample: Sample) -> list[Sample]:
    """Only trying shows whether its overload takes each. An `out=` form has the kernels of the form without."""
    if has_out(sample.schema):
        return []
    samples = hints.from_table(_OPTIONS, sample)
    if "memory_format" in sample.schema.by_name:
        samples += [hints.applied(changes, sample) for changes in _MEMORY_FORMATS]
    return samples
