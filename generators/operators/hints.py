"""Arguments that neither a sample nor a type can suggest, by a pattern of the operator's name."""

import re
from math import prod

import numpy as np

from bc_suite.golden import values
from bc_suite.schemas.schema import Schema
from generators.cases import ints, ramp, tensor
from generators.operators.samples import Computed, Given

Hint = dict[str, Given]
_INDEX = "int64"


def quantized(*shape: int, dtype: str = "quint8") -> Computed:
    """With a scale that is a power of two, so that no engine has anything to round."""
    zero_point = 0 if dtype == "qint8" else 8
    return Computed(f"torch.quantize_per_tensor({{0}}, 0.25, {zero_point}, torch.{dtype})", (ramp(*shape),))


def _uneven(*shape: int) -> values.Tensor:
    """For a dynamic quantizer, whose levels would fall exactly halfway between a ramp's values."""
    return tensor(np.sin(1 + 1.7 * np.arange(prod(shape))).round(3).reshape(shape) * 2)


def _near_levels(*shape: int) -> values.Tensor:
    """Its range gives a dynamic quantizer the scale 1/64, and leaves no engine a doubt about any value's level."""
    elements = (_uneven(prod(shape)).array() * 15).round() / 16 + 0.003
    elements[0], elements[-1] = 127 / 64, -2
    return tensor(elements.reshape(shape))


def _packed(operator: str, shape: tuple[int, ...], options: str = "") -> Computed:
    weight = quantized(*shape, dtype="qint8")
    return Computed(
        f"torch.ops.quantized.{operator}({weight.template}, {{1}}{options})", (*weight.inputs, ramp(shape[0]))
    )


def _convolution(dimensions: int, kind: str) -> Hint:
    ones, zeros, shape = [1] * dimensions, [0] * dimensions, (1, 2, *[2] * (dimensions - 1), 3)
    paddings = f"{zeros}, {zeros}" if kind == "conv_transpose" else zeros
    kernel = (2, 2, *[1] * (dimensions - 1), 2)
    packed = _packed(f"{kind}{dimensions}d_prepack", kernel, f", {ones}, {paddings}, {ones}, 1")
    return {
        "qx": quantized(*shape),
        **dict.fromkeys(("weight", "packed_weight", "packed_weights"), packed),
        **dict.fromkeys(("stride", "dilation"), ints(*ones)),
        "padding": ints(*zeros),
        "groups": 1,
    }


def _window(dimensions: int) -> Hint:
    """For pooling and for float convolutions."""
    return {
        "self": ramp(1, 1, *[2] * (dimensions - 1), 3),
        "weight": ramp(1, 1, *[2] * dimensions),
        "bias": ramp(1),
        "kernel_size": ints(*[2] * dimensions),
        **dict.fromkeys(("stride", "dilation"), ints(*[1] * dimensions)),
        "padding": ints(*[0] * dimensions),
    }


def _cell(gates: int) -> Hint:
    return {
        "input": _near_levels(2, 2),
        "hx": values.List([_near_levels(2, 2), ramp(2, 2)]) if gates == 4 else _near_levels(2, 2),
        **dict.fromkeys(("w_ih", "w_hh"), _packed("linear_prepack", (2 * gates, 2))),
        **dict.fromkeys(("b_ih", "b_hh", "bias_ih", "bias_hh"), ramp(2 * gates)),
    }


def _recurrent(gates: int) -> Hint:
    weights = [ramp(2 * gates, 2), ramp(2 * gates, 2), ramp(2 * gates), ramp(2 * gates)]
    return {
        **dict.fromkeys(("has_biases", "batch_first"), True),
        "input": _uneven(1, 3, 2),
        "data": _uneven(3, 2),
        "batch_sizes": tensor([1, 1, 1], _INDEX),
        "hx": values.List([ramp(1, 1, 2), ramp(1, 1, 2)]) if gates == 4 else ramp(1, 1, 2),
        "params": values.List(list(weights)),
        "num_layers": 1,
        "dropout": 0.0,
    }


def _quantized_recurrent(gates: int) -> Hint:
    packed = _packed("linear_prepack", (2 * gates, 2))
    weights = f"{packed.template}, {packed.template}"
    cell = f"torch.ops.quantized.make_quantized_cell_params_dynamic({weights}, {{1}}, {{1}}, True)"
    return _recurrent(gates) | {"params": Computed(f"[{cell}]", packed.inputs)}


def _half_precision_cell() -> Hint:
    packed = "torch.ops.quantized.linear_prepack_fp16({0}, {1})"
    cell = f"torch.ops.quantized.make_quantized_cell_params_fp16({packed}, {packed})"
    return {"params": Computed(f"[{cell}]", (ramp(6, 2), ramp(6)))}


def _rowwise(kind: str) -> Hint:
    return {"weight": Computed(f"torch.ops.quantized.embedding_bag_{kind}_prepack({{0}})", (ramp(3, 4),))}


def _table(dtype: str) -> Hint:
    weight = f"torch.quantize_per_channel({{0}}, {{1}}, {{2}}, 0, torch.{dtype})"
    inputs = (ramp(3, 4), tensor([0.5, 0.5, 0.5]), tensor([4.0, 4.0, 4.0]))
    return dict.fromkeys(
        ("weight", "W_prepack"), Computed(f"torch.ops.quantized.embedding_bag_prepack({weight})", inputs)
    )


_PER_CHANNEL: Hint = {"scales": tensor([0.5, 0.25], "float64"), "zero_points": tensor([4, 8], _INDEX), "axis": 0}
_STATISTICS: Hint = {
    **dict.fromkeys(("weight", "bias", "mean", "running_mean"), tensor([0.75, -0.5])),
    **dict.fromkeys(("var", "running_var"), tensor([1.0, 4.0])),
    "eps": 0.001,
}
_SPARSE = tensor([[0, 1.5, 0], [-2, 0, 0.25], [0, 0, 3]], layout="sparse_coo")
_NESTED = Computed("torch._nested_tensor_from_tensor_list([{0}, {1}])", (ramp(2), ramp(3)))
# The scale is odd, so that no result lands halfway between two levels.
_REQUANTIZED: Hint = {
    **dict.fromkeys(("scale", "output_scale", "Y_scale_i"), 0.171),
    **dict.fromkeys(("zero_point", "output_zero_point", "Y_zero_point_i"), 64),
}

# Every pattern that matches applies, and a later one overrides an earlier one.
_HINTS: list[tuple[str, Hint]] = [
    ("affine_grid_generator", {"theta": ramp(1, 2, 3), "size": ints(1, 1, 2, 3)}),
    ("batch_norm_update_stats", {**_STATISTICS, "input": ramp(3, 2), "momentum": 0.25}),
    ("can_cast|promote_types", {"from_": 6, "to": 4, "type1": 3, "type2": 6}),
    ("choose_qparams_optimized", {"input": ramp(8), "numel": 8, "n_bins": 20, "ratio": 0.25, "bit_width": 4}),
    ("col2im", {**_window(2), "self": ramp(1, 4, 2), "output_size": ints(2, 3)}),
    ("conv_tbc", {"self": ramp(3, 1, 2), "weight": ramp(2, 2, 2), "bias": ramp(2)}),
    ("(slow|thnn)_conv.*2d", _window(2)),
    ("_convolution", {**_window(2), "input": ramp(1, 1, 2, 3), "output_padding": ints(0, 0), "groups": 1}),
    ("slow_conv.*3d.*", _window(3)),
    ("ctc_loss", {"log_probs": ramp(4, 1, 3), "targets": tensor([[1, 2]], _INDEX)}),
    (r"ctc_loss\.IntList", {"input_lengths": ints(4), "target_lengths": ints(2)}),
    (r"ctc_loss\.Tensor", {"input_lengths": tensor([4], _INDEX), "target_lengths": tensor([2], _INDEX)}),
    ("device", {"a": "cpu", "type": "cpu", "index": 0}),
    ("get_autocast_dtype", {"device_type": "cpu"}),
    (r"(Int|Float)\.str", {"a": "42"}),
    ("repeat", {"self": ramp(2, 2), "repeats": ints(2, 1, 2)}),
    ("resize_?", {"self": ramp(2, 3), "size": ints(2, 2)}),
    ("float_power_", {"self": tensor([0.5, 2.0, 3.25], "float64")}),
    ("broadcast_shapes", {"a": ints(2, 1, 3), "b": ints(4, 1)}),
    ("__interpolate", {"input": ramp(1, 1, 2, 3), "mode": "bilinear", "align_corners": True}),
    ("__interpolate", {"size": 4, "scale_factor": None}),
    (r"__interpolate\.size_list.*", {"size": ints(3, 4)}),
    (r"__interpolate\.scale_list", {"size": None, "scale_factor": values.List([2.0, 2.0])}),
    ("_pack_padded_sequence", {"input": ramp(3, 2, 2), "lengths": tensor([3, 1], _INDEX)}),
    ("_pad_packed_sequence", {"data": ramp(4, 2), "batch_sizes": tensor([2, 1, 1], _INDEX), "total_length": 3}),
    ("_weight_norm", {"v": ramp(2, 3), "g": ramp(2, 1)}),
    ("ord", {"string": "a"}),
    ("chr", {"i": 97}),
    ("factorial", {"a": 5}),
    ("is_contiguous|is_strides_like_format", {"memory_format": 0}),
    ("fake_quantize.*|fused_moving.*", {"quant_min": 0, "quant_max": 15, "axis": 0, "self": ramp(2, 3)}),
    ("fake_quantize_per_tensor.*", {"scale": 0.171, "zero_point": 4}),
    (r"fake_quantize.*\.tensor_qparams", {"scale": tensor([0.171]), "zero_point": tensor([4], "int32")}),
    ("fake_quantize_per_channel.*", {"scale": tensor([0.171, 0.37]), "zero_point": tensor([4, 8], "int32")}),
    (
        "fused_moving_avg_obs_fake_quant",
        {
            **dict.fromkeys(("observer_on", "fake_quant_on"), tensor([1], _INDEX)),
            **{"running_min": tensor([-1.0]), "running_max": tensor([1.25]), "ch_axis": 0},
            **{"scale": tensor([1.0]), "zero_point": tensor([0], "int32")},
        },
    ),
    ("glu_jvp", {"glu": ramp(2, 2), "x": ramp(2, 4), "dx": ramp(2, 4), "dim": 1}),
    ("native_channel_shuffle", {"self": ramp(1, 4, 2), "groups": 2}),
    ("rnn_(tanh|relu)", _recurrent(1)),
    ("gru", _recurrent(3)),
    ("lstm", _recurrent(4)),
    ("quantized_gru", _quantized_recurrent(3)),
    (r"quantized_gru\.data", _half_precision_cell()),
    ("quantized_lstm", {**_quantized_recurrent(4), "use_dynamic": True}),
    ("unflatten_dense_tensors", {"flat": ramp(5), "tensors": values.List([ramp(2), ramp(3)])}),
    ("unsafe_split_with_sizes", {"split_sizes": ints(1, 2)}),
    ("to_sparse_bs[rc]", {"blocksize": ints(1, 1)}),
    ("hspmm|smm|sspaddmm", {"self": _SPARSE, "mat1": _SPARSE}),
    ("sparse_mask", {"self": ramp(3, 3), "mask": _SPARSE}),
    ("sparse_resize.*", {"self": _SPARSE, "size": ints(4, 4), "sparse_dim": 2, "dense_dim": 0}),
    ("sparse_sampled_addmm", {"self": tensor([[0, 1.5, 0], [-2, 0, 0.25], [0, 0, 3]], layout="sparse_csr")}),
    ("to_dense|coalesce|sparse_dim|dense_dim|indices", {"self": _SPARSE}),
    (r"view\.dtype", {"dtype": 3}),
    ("(nested_)?to_padded_tensor", {"self": _NESTED}),
    ("quantize_per.*", {**_PER_CHANNEL, "self": _uneven(2, 3), "scale": 0.171, "zero_point": 8, "dtype": 13}),
    (r"quantize_per_tensor\.tensor_qparams", {"scale": tensor(0.171), "zero_point": tensor(8, _INDEX)}),
    ("dequantize|int_repr|q_scale|q_zero_point|qscheme", dict.fromkeys(("self", "qtensor"), quantized(2, 3))),
    (
        "q_per_channel.*",
        {
            "self": Computed(
                "torch.quantize_per_channel({0}, {1}, {2}, 1, torch.quint8)",
                (ramp(3, 2), tensor([0.5, 0.25], "float64"), tensor([4, 8], _INDEX)),
            )
        },
    ),
    ("quantized::.*|quantized_batch_norm", _REQUANTIZED),
    ("quantized::.*", dict.fromkeys(("qa", "qb", "qx", "self", "input", "X", "out"), quantized(2, 2))),
    ("quantized::cat.*", {"qx": Computed(f"[{quantized(2, 2).template}] * 2", (ramp(2, 2),))}),
    ("quantized::(threshold|clamp)", {"threshold": 0.5, "value": 1.0, "min": -0.5, "max": 1.0}),
    ("quantized::elu", {"scale": 1}),
    ("quantized::cat.*_out", {"out": quantized(4, 2), "dim": 0}),
    ("quantized::prelu", {"weight": quantized(2)}),
    ("quantized.*_norm.*", {**_STATISTICS, "num_groups": 2, "normalized_shape": ints(2)}),
    ("quantized.*_norm.*", dict.fromkeys(("qx", "input"), quantized(1, 2, 3, 2))),
    ("quantized::batch_norm1d.*", {"qx": quantized(1, 2, 3)}),
    ("quantized::batch_norm3d.*", {"qx": quantized(1, 2, 1, 3, 2)}),
    *(
        (f"quantized(_|::)max_pool{n}d", _window(n) | dict.fromkeys(("self", "qx"), quantized(1, 1, *[2] * (n - 1), 3)))
        for n in (1, 2, 3)
    ),
    *((f"quantized::{kind}{n}d.*", _convolution(n, kind)) for kind in ("conv", "conv_transpose") for n in (1, 2, 3)),
    (
        "quantized::conv_unpack",
        {"packed_weights": _packed("conv_prepack", (2, 2, 1, 2), ", [1, 1], [0, 0], [1, 1], 1")},
    ),
    ("quantized::conv.*1d_dynamic", {"qx": _near_levels(1, 2, 3)}),
    ("quantized::conv.*2d_dynamic", {"qx": _near_levels(1, 2, 2, 3)}),
    ("quantized::conv.*3d_dynamic", {"qx": _near_levels(1, 2, 2, 2, 3)}),
    ("quantized::linear.*", {"W_prepack": _packed("linear_prepack", (3, 2)), "X_scale": 0.25, "X_zero_point": 8}),
    ("quantized::linear.*(dynamic|fp32).*", {"X": _near_levels(2, 2), "weight": ramp(3, 2), "bias": ramp(3)}),
    (
        "quantized::linear.*fp16",
        {"W_prepack": Computed("torch.ops.quantized.linear_prepack_fp16({0}, {1})", (ramp(3, 2), ramp(3)))},
    ),
    ("quantized::quantized_rnn.*", _cell(1)),
    ("quantized::quantized_gru.*", _cell(3)),
    ("quantized::quantized_lstm.*", _cell(4)),
    ("quantized::embedding.*", {"indices": tensor([2, 0, 1], _INDEX), "offsets": tensor([0, 2], _INDEX)}),
    ("quantized::embedding.*", _table("quint8")),
    ("quantized::embedding.*4bit", _table("quint4x2")),
    *(
        (f"quantized::embedding_bag_{kind}_(rowwise_offsets|unpack)", _rowwise(kind))
        for kind in ("byte", "4bit", "2bit")
    ),
    ("quantized::embedding_bag_.*_prepack.*", {"weight": ramp(3, 4), "rowwise_min_max": tensor([[-2, 2]] * 3)}),
    ("prim::(index|type)", {"self": values.Device("cpu")}),
]


def hint(schema: Schema) -> Hint:
    """A pattern matches an operator or one overload, with `aten::` left out."""
    names = [name.removeprefix("aten::") for name in (schema.operator, schema.full_name)]
    hinted: Hint = {}
    for pattern, arguments in _HINTS:
        if any(re.fullmatch(pattern, name) for name in names):
            hinted |= {name: given for name, given in arguments.items() if name in schema.by_name}
    return hinted
