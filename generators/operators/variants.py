"""From one call that works, those that differ from it in a way that kernels treat apart."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import inf, nan, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bc_suite.golden import values
from bc_suite.golden.values import Tensor, Value
from bc_suite.schemas.schema import Argument, Schema
from generators.cases import ramp, tensor
from generators.operators.samples import Sample

_LAST_SIDE = 3
_NON_FINITE = (nan, 1.5, -0.5, inf, 0.25, 2.0, 0.75, -inf, -1.25)
# Where activations have their kinks, and halves for rounding.
_BOUNDARIES = (0.0, 1.0, -1.0, 0.5, 2.5, 3.0, -3.0, 6.0, -0.5)
_TINY = 1e-10
# Two AVX-512 registers of float32, which is one turn of a vector loop, and three more.
_VECTOR_AND_TAIL = 35
_MODES: dict[str, Sequence[Value]] = {
    "reduction": (0, 1, 2),
    "interpolation_mode": (0, 1, 2),
    "padding_mode": (0, 1, 2),
}
# These must agree with the state and the weights. oneDNN's kernel doesn't check, and reads past their ends.
_UNCHECKED_MODES = {("aten::lstm", flag) for flag in ("batch_first", "bidirectional", "has_biases")}
# Flags that change no result, or leave it unspecified.
_NOT_MODES = {
    "non_blocking", "pin_memory", "sorted", "copy", "cudnn_enabled", "cudnn_enable", "sparse", "sparse_grad",
    "compute_uv",
}  # fmt: skip


def is_float(value: object) -> bool:
    return isinstance(value, Tensor) and value.dtype == "float32" and value.layout == "strided"


def _array(source: Tensor) -> NDArray[Any]:
    return source.array().reshape(source.shape)


def _floats(sample: Sample) -> dict[str, Tensor]:
    return {name: given for name, given in sample.tensors.items() if is_float(given)}


def _corner(source: Tensor, side: int, last: int = 1) -> Tensor:
    """Cut to `side` along each dimension but the `last` few."""
    sides = [*[side] * len(source.shape), *[_LAST_SIDE] * last][last:]
    return tensor(_array(source)[tuple(map(slice, sides))], source.dtype)


def livened(sample: Sample) -> Iterator[Sample]:
    """Alternatives. Equal elements in the first tensor, or a list of one tensor, would let many a fault pass."""
    changes: dict[str, Value] = {}
    for name, first in list(_floats(sample).items())[:1]:
        if prod(first.shape) > 1 and np.ptp(first.array()) == 0:
            changes[name] = ramp(*first.shape)
    match sample.arguments.get("tensors"):
        case values.List([Tensor() as only]):
            changes["tensors"] = values.List([only, ramp(*only.shape, dtype=only.dtype)])
    if changes:
        yield from shrunk(sample.changed(changes))
    yield from shrunk(sample)


def at_defaults(sample: Sample, names: Collection[str]) -> Sample:
    """Without those of the named arguments that have a default."""
    optional = {
        argument.name for argument in sample.schema.arguments if argument.name in names and argument.default is not None
    }
    return replace(sample, arguments={name: given for name, given in sample.arguments.items() if name not in optional})


def shrunk(sample: Sample) -> Iterator[Sample]:
    """Alternatives, the smallest first. A window needs room to move, and a matrix may have to stay square."""
    if sample.schema.name.startswith("upsample"):  # Its sizes must go on agreeing with its scales.
        yield sample
        return
    has_window = "conv" in sample.schema.name or "kernel_size" in sample.schema.by_name
    if not has_window and any(len(given.shape) > 2 for given in sample.tensors.values()):
        yield sample.with_tensors(partial(_corner, side=2))
    yield sample.with_tensors(partial(_corner, side=3))
    yield sample.with_tensors(partial(_corner, side=1, last=2))
    yield sample


def retyped(sample: Sample, dtype: str) -> Sample:
    """With each float32 tensor as `dtype`. Integers are kept from zero, which they might be divided by."""

    def cast(source: Tensor) -> Tensor:
        if not is_float(source):
            return source
        elements = _array(source)
        if "int" in dtype:
            elements = np.copysign(np.ceil(np.abs(np.nan_to_num(elements, posinf=9, neginf=9)) + 0.001), elements)
        return tensor(elements, dtype, strides=source.strides)

    return sample.with_tensors(cast)


def choices_for(schema: Schema, argument: Argument) -> Sequence[Value]:
    """The values of a flag or an enum; none for any other argument."""
    if argument.name in _NOT_MODES or (schema.operator, argument.name) in _UNCHECKED_MODES:
        return ()
    return (True, False) if argument.type.removesuffix("?") == "bool" else _MODES.get(argument.name, ())


def modes(sample: Sample, known: Sequence[Sample]) -> Iterator[Sample]:
    """The call with each value of each flag that none of the `known` calls gives it."""
    for argument in sample.schema.arguments:
        choices = choices_for(sample.schema, argument)
        used = {str(call.arguments.get(argument.name, argument.default)) for call in known}
        yield from (sample.changed({argument.name: choice}) for choice in choices if str(choice) not in used)


def optional_numbers(sample: Sample, known: Sequence[Sample]) -> Iterator[Sample]:
    """The call with each optional number, such as a scale, that all of the `known` calls leave at its default."""
    for argument in sample.schema.arguments:
        is_optional_number = argument.type.removesuffix("?") in ("float", "Scalar") and argument.default is not None
        if argument.name.startswith(("scales", "scale_factor")):  # These must agree with a size.
            continue
        if is_optional_number and all(call.arguments.get(argument.name) is None for call in known):
            yield sample.changed({argument.name: 0.75})


def lengthened(sample: Sample, signs: Sequence[int]) -> Sample:
    """With enough elements for a kernel's vector loop and its tail. They shrink, and so stay in most domains."""
    fading = np.linspace(1, 0.25, _VECTOR_AND_TAIL) * np.resize(signs, _VECTOR_AND_TAIL)

    def longer(source: Tensor) -> Tensor:
        elements = np.resize(source.array(), _VECTOR_AND_TAIL)
        return tensor((elements * fading).round(2) if is_float(source) else elements, source.dtype)

    return sample.with_tensors(lambda source: longer(source) if source.shape else source)


def zero_dimensional(sample: Sample) -> Sample:
    return sample.with_tensors(lambda source: tensor(source.array()[0], source.dtype))


def non_contiguous(sample: Sample) -> Iterator[Sample]:
    """The result is flattened: torch leaves its strides open, and the `memory-order` cases follow those."""
    for name, first in list(_floats(sample).items())[:1]:
        if prod(first.shape) > 1 and sample.schema.return_types[:1] == ("Tensor",) and sample.returned == "result":
            strides = [2 * prod(first.shape[:axis]) for axis in range(len(first.shape))]
            output = "result[0]" if len(sample.schema.return_types) > 1 else "result"
            spread = tensor(_array(first), strides=strides)
            yield replace(sample.changed({name: spread}), returned=f"{output}.reshape([-1])")


def _filled(like: Tensor, numbers: Sequence[float]) -> Tensor:
    return tensor(np.resize(np.array(numbers), like.shape))


def _reshaped_for(sample: Sample, numbers: Sequence[float]) -> Iterator[Sample]:
    """Alternatives with `numbers` in the first tensor: in a square that holds them all, or in its own shape."""
    floats = _floats(sample)
    for name, first in list(floats.items())[:1]:
        if prod(first.shape) < len(numbers):
            square = Tensor("float32", [3, 3])
            others = {other: _filled(square, list(given.array())) for other, given in floats.items()}
            yield sample.changed({**others, name: _filled(square, numbers)})
        yield sample.changed({name: _filled(first, numbers)})


def non_finite(sample: Sample) -> Iterator[Sample]:
    return _reshaped_for(sample, _NON_FINITE)


def on_boundaries(sample: Sample) -> Iterator[Sample]:
    """Elements equal to the call's own scalars, such as a bound, and in every other place to the second tensor's."""
    scalars = [
        float(given)
        for name, given in sample.arguments.items()
        if isinstance(given, int | float) and sample.schema.by_name[name].type.rstrip("?") in ("Scalar", "float")
    ]
    for reshaped in _reshaped_for(sample, list(dict.fromkeys([*scalars, *_BOUNDARIES]))[: len(_BOUNDARIES)]):
        first, *others = _floats(reshaped).items()
        for name, second in others[:1]:
            if second.shape == first[1].shape:
                elements = second.array().copy()
                elements[::2] = first[1].array()[::2]
                reshaped = reshaped.changed({name: _filled(second, list(elements))})
        yield reshaped


def tied(sample: Sample) -> Iterator[Sample]:
    return _reshaped_for(sample, (2.0, 2.0, -1.0, -1.0, 2.0, -1.0, 2.0, 0.5, -1.0))


def positive(sample: Sample) -> Sample:
    return sample.with_tensors(lambda source: tensor(np.abs(_array(source))) if is_float(source) else source)


def tiny(sample: Sample) -> Sample:
    def scaled(source: Tensor) -> Tensor:
        return tensor(_array(source).astype("float64").round(3) * _TINY) if is_float(source) else source

    return sample.with_tensors(scaled)
