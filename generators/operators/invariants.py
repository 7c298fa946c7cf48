"""What to compare where torch leaves a result unspecified: signs, order, ties and random streams."""

import re
from dataclasses import replace

from bc_suite.golden.record import Tolerance
from bc_suite.golden.values import Tensor
from bc_suite.schemas.schema import Schema
from generators.cases import tensor
from generators.operators.guesses import family
from generators.operators.samples import Computed, Given, Sample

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

_DRAWS = 40_000
# Over four standard errors for each distribution below, so that any sound stream of random numbers passes.
_STATISTICAL = Tolerance(rtol=0.03, atol=0.02)
# A dynamic layer quantizes its own input and result, and engines may choose neighbouring levels.
_ONE_LEVEL = Tolerance(rtol=0.01, atol=0.04)
_MOMENTS = "result.double().mean(), result.double().std()"
_RANDOM: dict[str, dict[str, Given]] = {
    **{name: {"p": 0.25} for name in ("bernoulli", "geometric")},
    **{name: {"p": 0.25, "train": True} for name in ("dropout", "alpha_dropout", "native_dropout")},
    **{name: {"p": 0.25, "train": True} for name in ("feature_dropout", "feature_alpha_dropout")},
    "binomial": {"count": 4.0},
    "cauchy": {"median": 1.5, "sigma": 0.5},
    "exponential": {"lambd": 2.0},
    "log_normal": {"mean": 0.25, "std": 0.25},
    "multinomial": {"self": tensor([0.5, 0.125, 0.375]), "num_samples": _DRAWS, "replacement": True},
    "normal": {"mean": 1.5, "std": 0.5, "size": Computed(f"[{_DRAWS}]")},
    "poisson": {},
    "random": {"from": 2, "to": 6},
    "uniform": {"from": -1.0, "to": 2.0},
}


def tolerance(operator: Schema) -> Tolerance | None:
    if is_random(operator):
        return _STATISTICAL
    is_dynamic = re.fullmatch(r"quantized::.*_dynamic|aten::quantized_(gru|lstm)", operator.operator)
    return _ONE_LEVEL if is_dynamic else None


def factored(sample: Sample) -> Sample:
    return replace(sample, returned=_FACTORS.get(sample.schema.name, sample.returned))


def has_library_strides(sample: Sample, outputs: list[Tensor]) -> bool:
    """MKL leaves a transform's dimensions in the order that suits it, and builds without MKL do not."""
    is_transform = sample.schema.name.startswith("fft_") and "shift" not in sample.schema.name
    return is_transform and sample.returned == "result" and any(each.strides for each in outputs)


def returns_positions(schema: Schema) -> bool:
    return schema.name in _RETURNS_POSITIONS or (len(schema.return_types) == 2 and "indices" in schema.returns)


def by_value(sample: Sample) -> Sample:
    """For an input with ties: the elements at the returned positions, whichever of the equal ones torch chose."""
    positions = "result" if sample.schema.name in _RETURNS_POSITIONS else "result[1]"
    dim = sample.text_of("dim") if "dim" in sample.schema.by_name else "None"
    if dim == "None":
        return replace(sample, returned=f"x.reshape([-1])[{positions}]")
    if "keepdim" in sample.schema.by_name and not sample.arguments.get("keepdim"):
        positions += f".unsqueeze({dim})"
    return replace(sample, returned=f"x.gather({dim}, {positions})")


def is_random(schema: Schema) -> bool:
    return family(schema).removeprefix("aten::") in _RANDOM


def by_moments(schema: Schema) -> Sample | None:
    """A call that draws many numbers, and returns their mean and deviation. None if it has no such call."""
    name = family(schema).removeprefix("aten::")
    arguments: dict[str, Given] = {}
    for argument in schema.arguments:
        given = _RANDOM[name].get(argument.name)
        if argument.type == "Tensor" and not isinstance(given, Computed | Tensor):
            # Two dimensions, since feature dropout drops whole channels.
            given = Computed(f"torch.ones([200, {_DRAWS // 200}]) * {given or 0.75}")
        if given is not None:
            arguments[argument.name] = given
    if name == "random" and "to" not in arguments:
        return None  # Its range is the whole dtype's.
    if name == "cauchy":  # It has no moments.
        return Sample(schema, arguments, "result.median(), (result - 1.5).abs().median()")
    return Sample(schema, arguments, _MOMENTS.replace("result", "result[0]" if name == "native_dropout" else "result"))
