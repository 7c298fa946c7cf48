"""What to compare where torch leaves a result unspecified: signs, order and ties."""

import re
from dataclasses import replace
from math import prod

import numpy as np

from bc_suite.golden.record import Tolerance
from bc_suite.golden.values import Tensor
from bc_suite.schemas.schema import Schema
from generators.operators import draws
from generators.operators.samples import Sample

_SPECTRUM = "torch.view_as_real({0}).sort(-2)[0]"
_RANK = "result[1].size(-1)"
_QR = "torch.matmul(result[0], result[1]), result[1].abs().contiguous()"
_UNPACKED = "result[0].reshape([-1]), result[1]"
_EIGH = "result[0], result[1].abs().contiguous()"
# A factorisation is multiplied out again, so the signs of its vectors cancel.
_FACTORS = {
    "svd": f"result[1], torch.matmul(result[0].narrow(-1, 0, {_RANK}) * result[1].unsqueeze(-2), "
    f"result[2].narrow(-1, 0, {_RANK}).transpose(-1, -2))",
    "linalg_svd": f"result[1], torch.matmul(result[0].narrow(-1, 0, {_RANK}) * result[1].unsqueeze(-2), "
    f"result[2].narrow(-2, 0, {_RANK}))",
    "linalg_eigh": _EIGH,
    "linalg_eig": f"{_SPECTRUM.format('result[0]')}, "
    "torch.matmul(result[1] * result[0].unsqueeze(-2), result[1].inverse())",
    "linalg_eigvals": _SPECTRUM.format("result"),
    "qr": _QR,
    "linalg_qr": _QR,
    # The other results are scratch space for the backward pass.
    **dict.fromkeys(("log_sigmoid_forward", "slow_conv3d_forward"), "result[0]"),
    # The order in memory is the quantized engine's own.
    **{f"{kind}{n}d_unpack": _UNPACKED for kind in ("conv", "conv_transpose") for n in "123"},
    "conv_unpack": _UNPACKED,
    # Its scales are left uninitialised.
    "embedding_bag_unpack": "result.int_repr()",
    # torch saves a method that returns one of their types, and then can't load it.
    **dict.fromkeys(("qscheme", "sym_is_contiguous"), "str(result)"),
}
_RETURNS_POSITIONS = {"argmax", "argmin", "argsort"}
_BY_LAPACK = re.compile(
    r"linalg_(?!vector_norm|cross|vecdot)|^(svd|(ge|orm|org)?qr|lu_|cholesky|p?inverse)|_solve|det$|nuclear"
)
# What these do with a NaN or a tie is left to the library behind them.
_ONLY_ORDINARY_VALUES = re.compile(
    r"linalg|fft|stft|matrix|conv|mm_?$|mv_?$|matmul|linear|einsum|tensordot|lstm|gru|rnn|attention|grid_sampler|upsample"
    r"|pool|hist|quantize|^to$|type_as|unique|searchsorted|bucketize|polynomial|weight_norm|interpolate"
)
_PASS_ON_NON_FINITE = re.compile(
    r"pool|mm_?$|mv_?$|matmul|^linear|^conv.d|upsample_nearest|grid_sampler|searchsorted|bucketize|histc|vector_norm"
    r"|matrix_exp"
)

# Each step quantizes the state that the last one left, and engines may choose neighbouring levels for it.
_ONE_LEVEL = Tolerance(rtol=0.01, atol=0.04)


def tolerance(operator: Schema) -> Tolerance | None:
    if draws.is_random(operator):
        return draws.TOLERANCE
    return _ONE_LEVEL if operator.operator in ("aten::quantized_gru", "aten::quantized_lstm") else None


def is_by_lapack(schema: Schema) -> bool:
    return _BY_LAPACK.search(schema.name) is not None


def is_view(schema: Schema) -> bool:
    return "(a" in schema.returns and "!" not in schema.returns


def takes_any_value(schema: Schema) -> bool:
    """Whether it computes on its elements, and says what it gives for unusual ones."""
    return not (is_view(schema) or is_by_lapack(schema) or _ONLY_ORDINARY_VALUES.search(schema.name))


def passes_on_non_finite(schema: Schema) -> bool:
    """Whether a NaN or an infinity among positive numbers must come out, whatever library does the work."""
    return takes_any_value(schema) or _PASS_ON_NON_FINITE.search(schema.name) is not None


def factored(sample: Sample) -> Sample:
    return replace(sample, returned=_FACTORS.get(sample.schema.name, sample.returned))


def is_transform(schema: Schema) -> bool:
    """MKL leaves a transform's dimensions in the order that suits it, and builds without MKL do not."""
    return schema.name.startswith("fft_") and "shift" not in schema.name


def has_library_strides(sample: Sample, outputs: list[Tensor]) -> bool:
    return is_transform(sample.schema) and sample.returned == "result" and any(output.strides for output in outputs)


def returns_positions(schema: Schema) -> bool:
    return schema.name in _RETURNS_POSITIONS or (len(schema.return_types) == 2 and "indices" in schema.returns)


def settles_ties(sample: Sample) -> bool:
    """Whether today's torch promises the first of equal elements."""
    return sample.schema.name in ("argmax", "argmin", "max", "min") or sample.arguments.get("stable") is True


def by_value(sample: Sample) -> Sample:
    """For an input with ties: the elements at the returned positions, whichever of the equal ones torch chose."""
    positions = "result" if sample.schema.name in _RETURNS_POSITIONS else "result[1]"
    dim = sample.text_of("dim") if "dim" in sample.schema.by_name else "None"
    if dim == "None":
        return replace(sample, returned=f"x.reshape([-1])[{positions}]")
    if "keepdim" in sample.schema.by_name and not sample.arguments.get("keepdim"):
        positions += f".unsqueeze({dim})"
    return replace(sample, returned=f"x.gather({dim}, {positions})")


def _has_ties(sample: Sample) -> bool:
    first = sample.tensors.get("self")
    return first is not None and len(np.unique(first.array())) < prod(first.shape)


def specified(sample: Sample) -> Sample:
    """The call, returning only what torch specifies."""
    if "sorted" in sample.schema.by_name:
        sample = sample.changed({"sorted": True})
    if returns_positions(sample.schema) and _has_ties(sample):
        return replace(by_value(sample), with_gradients=False)
    return factored(sample)
