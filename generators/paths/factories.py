"""The calls of an overload that takes no tensor, or that draws its result."""

import random
from collections.abc import Iterator
from math import isqrt

from bc_suite.golden import values
from bc_suite.golden.drawing import HALF_DTYPES
from generators.cases import ints
from generators.operators import draws
from generators.operators.samples import Computed, Sample, has_out
from generators.paths import arguments, hints
from generators.paths.trials import Call, Wish
from generators.paths.wishes import (
    DTYPES,
    PARALLEL,
    VECTORS_IN_HALF,
    by_dtype_argument,
    by_layout_argument,
    retyped_in_code,
    with_dtype_argument,
)

_SIZES = ("size", "steps", "window_length", "n", "row", "end")
_SHAPES = ((), (4, 0), (4, 0, 2), (1, 1), (2, 5), (3, 5, 2), (2, 1, 3, 1, 2, 2))
_MIXED_DTYPES = (
    "float32",
    "float32",
    "float64",
    *HALF_DTYPES,
    "int64",
    "int64",
    "int32",
    "int32",
    "uint8",
    "complex64",
)
# Each leaves the moments well within their tolerance, whatever the stream.
_OTHER_PARAMETERS: dict[str, list[hints.Changes]] = {
    ".*dropout": [{"p": 0.0}, {"p": 1.0}, {"train": False}],
    r"aten::bernoulli_?\.(p|float).*": [{"p": 0.0}, {"p": 1.0}, {"p": 0.875}],
    "geometric": [{"p": 0.75}],
    "exponential": [{"lambd": 0.5}],
    "log_normal": [{"mean": -1.0, "std": 0.5}],
    r"aten::normal(_|_functional|\.float_float.*)": [{"mean": -6.0, "std": 2.0}],
    r"aten::random_?\.from.*": [{"from": -9, "to": -5}],
    "uniform": [{"from": -3.0, "to": -2.5}],
}
_MIXES_PER_ARGUMENT = 25
_MOST_MIXES = 160


def _viewed(sample: Sample, view: str) -> Sample:
    changes = {}
    for name, given in sample.arguments.items():
        if isinstance(given, Computed) and sample.schema.by_name[name].type == "Tensor":
            changes[name] = Computed(f"({given.template}){view}", given.inputs)
    return sample.changed(changes)


def _of_random(sample: Sample) -> Iterator[Sample]:
    yield sample
    yield from hints.from_table(_OTHER_PARAMETERS, sample)
    for each in draws.samples(sample.schema):  # One with next to no spread shows a single stray value.
        for dtype in ("float64", *HALF_DTYPES, "int64"):
            yield retyped_in_code(each, "])", "], dtype={0})", DTYPES[dtype])
        for view in (".t()", "[1:]", "[:, 1:]"):
            yield _viewed(each, view)


def _of_size(sample: Sample, elements: int) -> Sample:
    """The call, made to give about so many elements."""
    for name in _SIZES:
        if name in sample.arguments:
            is_square = sample.schema.name in ("eye", "tril_indices", "triu_indices")
            size = isqrt(elements) + bool(elements) if is_square else elements
            sizes = {name: values.List([size]) if name == "size" else size}
            return sample.changed(sizes | {side: size for side in ("m", "col") if side in sample.arguments})
    return sample


def _mixes(sample: Sample) -> Iterator[Sample]:
    """Each draws most of its arguments, and a dtype."""
    generator = random.Random(sample.schema.full_name)
    choices = {name: others for name, others in arguments.choices(sample).items() if name != "dtype"}
    for _ in range(min(_MIXES_PER_ARGUMENT * len(choices), _MOST_MIXES)):
        changes = {name: generator.choice(others) for name, others in choices.items() if generator.random() < 0.8}
        mixed = sample.changed(changes)
        dtype = generator.choice(_MIXED_DTYPES)
        # A power that an integer can't hold is left to the compiler.
        if "dtype" in sample.schema.by_name and not (sample.schema.name == "logspace" and "int" in dtype):
            mixed = with_dtype_argument(mixed, dtype)
        yield mixed


def wishes(sample: Sample) -> Iterator[Wish]:
    if draws.is_random(sample.schema):
        samples = list(_of_random(sample))
    else:
        samples = list(by_dtype_argument(_of_size(sample, VECTORS_IN_HALF)))
        samples += [_of_size(sample, PARALLEL), _of_size(sample, 0)]
        if "size" in sample.arguments:
            for shape in _SHAPES:
                sized = sample.changed({"size": ints(*shape)})
                samples += [sized, *by_layout_argument(sized)]
        samples += () if has_out(sample.schema) else _mixes(sample)
    for each in samples:
        yield map(Call, [each])
