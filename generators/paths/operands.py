"""The tensors of a sample call, and giving them other dtypes, shapes and elements."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np
from msgspec import structs

from bc_suite.golden import values
from bc_suite.golden.drawing import HALF_DTYPES, Draw, Level
from bc_suite.golden.values import Tensor, map_tensors, tensors_in
from generators.operators.samples import Computed, Given, Sample

# Their order is part of the call's meaning, so they are never drawn or resized.
_ORDERED = {"boundaries", "sorted_sequence", "sorter", "bins", "offsets", "lengths", "batch_sizes", "pivots", "q"}
_POSITIONS = {"index", "indices", "target", "repeats", "LU_pivots", "zero_point", "zero_points"}
# Which write wins at a repeated position is left open.
_WRITES_AT_POSITIONS = re.compile(r"scatter_?$|index_put|index_copy|^put|unpool")


@dataclass(frozen=True)
class Operand:
    """One tensor of a call. Those that it computes on, unlike positions and masks, are its data, and have one dtype."""

    name: str
    tensor: Tensor
    is_data: bool
    is_out: bool

    @property
    def shape(self) -> list[int]:
        return self.tensor.shape

    @property
    def is_resizable(self) -> bool:
        return not self.is_out and self.name not in _ORDERED


# From an operand, its place among the call's data, and a dtype, to the rule for its elements. None keeps them.
Style = Callable[[Operand, int, str], Draw | None]


def _tensors(given: Given) -> list[Tensor]:
    return tensors_in(*given.inputs) if isinstance(given, Computed) else tensors_in(given)


def operands_of(sample: Sample) -> list[Operand]:
    named = [(name, tensor) for name, given in sample.arguments.items() for tensor in _tensors(given)]
    dtypes = [tensor.dtype for _, tensor in named]
    data_dtype = "float32" if "float32" in dtypes else next(iter(dtypes), None)
    operands = []
    for name, tensor in named:
        is_position = name in _POSITIONS and tensor.dtype != "float32"
        is_data = tensor.dtype == data_dtype and not is_position
        operands.append(Operand(name, tensor, is_data, sample.schema.by_name[name].is_out))
    return operands


def with_operands(sample: Sample, tensors: Sequence[Tensor]) -> Sample:
    remaining = iter(tensors)

    def take(_: Tensor) -> Tensor:
        return next(remaining)

    arguments: dict[str, Given] = {}
    for name, given in sample.arguments.items():
        if isinstance(given, Computed):
            arguments[name] = replace(given, inputs=tuple(map_tensors(part, take) for part in given.inputs))
        else:
            arguments[name] = map_tensors(given, take)
    return replace(sample, arguments=arguments)


def cast(tensor: Tensor, dtype: str) -> Tensor:
    """With elements that the dtype holds exactly. Integers are kept from zero, which they might be divided by."""
    if dtype == tensor.dtype:
        return tensor
    carrier = Tensor(dtype, []).carrier
    elements = tensor.array() if carrier.kind == "c" else tensor.array().real
    with np.errstate(all="ignore"):
        if carrier.kind in "iu":
            elements = np.nan_to_num(elements.astype("float64"), posinf=9, neginf=-9)
            magnitudes = np.floor(np.abs(elements)) + 1
            elements = magnitudes if carrier.kind == "u" else np.copysign(magnitudes, elements)
        elif dtype in HALF_DTYPES:
            mantissas, exponents = np.frexp(elements.astype("float64"))
            elements = np.ldexp(np.round(mantissas * 256) / 256, exponents)
        return structs.replace(values.from_array(elements.astype(carrier).reshape(tensor.shape)), dtype=dtype)


def _converted(operand: Operand, dtype: str) -> Tensor:
    """Positions keep their numbers."""
    if operand.is_data or (operand.tensor.dtype, dtype) != ("int64", "int32"):
        return cast(operand.tensor, dtype)
    return values.from_array(operand.tensor.array().astype(dtype).reshape(operand.shape))


def with_dtypes(sample: Sample, dtypes: Sequence[str]) -> Sample:
    """One for each operand. A drawn one is drawn again by the same rule."""
    tensors = []
    for operand, dtype in zip(operands_of(sample), dtypes, strict=True):
        old = operand.tensor
        new = values.drawn(old.drawn, dtype, old.shape) if old.drawn else _converted(operand, dtype)
        tensors.append(structs.replace(new, strides=old.strides, layout=old.layout))
    return with_operands(sample, tensors)


def writes_at_positions(sample: Sample) -> bool:
    """Unless it adds there, or writes the same everywhere."""
    is_settled = sample.arguments.get("accumulate") or sample.arguments.keys() & {"reduce", "value"}
    return not is_settled and _WRITES_AT_POSITIONS.search(sample.schema.name) is not None


def _must_be_drawn(sample: Sample, operand: Operand) -> bool:
    """Two threads share the work of even the smallest unpooling, whose samples repeat positions."""
    return operand.name == "indices" and "unpool" in sample.schema.name


def _like_its_own(sample: Sample, operand: Operand, dtype: str, shape: list[int], seed: int) -> Tensor:
    """Positions or a mask, in a new shape."""
    if operand.name in _POSITIONS and writes_at_positions(sample):
        draw = Draw(seed, span=(0, prod(shape)))
    elif operand.tensor.dtype == "bool":
        draw = Draw(seed, among=(0, 1))
    else:
        levels: list[Level] = np.unique(operand.tensor.array().real).tolist()
        draw = Draw(seed, among=tuple(levels[:8]))
    return values.drawn(draw, dtype, shape)


def redrawn(sample: Sample, style: Style, dtypes: Sequence[str], shapes: Sequence[list[int]]) -> Sample:
    """With its data drawn anew, and a dtype and a shape for each operand."""
    tensors = []
    place = 0
    for seed, (operand, dtype, shape) in enumerate(zip(operands_of(sample), dtypes, shapes, strict=True)):
        draw = None
        # A number that was given alone may have been chosen with care.
        if (shape or operand.shape) and operand.is_data and operand.is_resizable:
            draw = style(operand, place, dtype)
            place += 1
        if draw:
            tensor = values.drawn(structs.replace(draw, seed=seed), dtype, shape)
        elif shape == operand.shape and not _must_be_drawn(sample, operand):
            tensor = _converted(operand, dtype)
        else:
            tensor = _like_its_own(sample, operand, dtype, shape, seed)
        tensors.append(structs.replace(tensor, strides=None, layout=operand.tensor.layout))
    return with_operands(sample, tensors)


def filled(sample: Sample, style: Style, dtype: str | None = None, shapes: Sequence[list[int]] = ()) -> Sample:
    """With its data drawn anew, as `dtype` and in `shapes` if those are given."""
    operands = operands_of(sample)
    dtypes = [dtype if dtype and operand.is_data else operand.tensor.dtype for operand in operands]
    return redrawn(sample, style, dtypes, shapes or [operand.shape for operand in operands])
