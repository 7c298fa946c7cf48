"""Other values for a call's flags and numbers: those for which kernels tend to have code of their own."""

import re
from collections.abc import Iterator, Sequence

from bc_suite.golden import values
from bc_suite.golden.values import Value
from bc_suite.schemas.schema import Argument
from generators.cases import ints
from generators.operators import variants
from generators.operators.samples import Sample
from generators.paths import growth

_NUMBERS = (0, 1, -1, 2, 3, -2, 0.5, -0.5, 1.75, 200)
_ORDERS = (0, 1, 2, 3, -1, -2, 0.5, values.Float("inf"), values.Float("-inf"))
_DIMENSIONS = (0, 1, -1, -2)
_MANY = 5
_DTYPES = (values.Object("torch.float64"), values.Object("torch.float32"))
# Integers that count or place something. torch checks these, as it does not every enum and size.
_COUNTS = re.compile(
    r"diagonal|offset|[kn]|step|start|end|length|index|shifts?|chunks|split_size|repeats|decimals|bins|minlength"
    r"|(ignore|padding)_i(nde|d)x|kernel_size|stride|(output_)?padding|dilation|pad|output_size|divisor_override"
)
# With another value the call is random, or must agree with a size.
_FIXED_NUMBERS = re.compile(r"dropout.*|scales.*|scale_factor|eps|.*rcond|[ar]?tol|output_scale")


def _repeated(pattern: list[int], length: int) -> Value:
    return ints(*(pattern * length)[:length])


def _for_integers(argument: Argument, given: object) -> Sequence[Value]:
    if re.fullmatch(r"dim\d?", argument.name):
        if "[" not in argument.type:
            return _DIMENSIONS
        return [*map(ints, _DIMENSIONS), ints(0, -1), ints(-1, -2)]
    if not _COUNTS.fullmatch(argument.name):
        return ()
    if "[" not in argument.type:
        return (0, 1, 2, 3, -1, 9)
    length = len(given.items) if isinstance(given, values.List) else 0
    patterns = ([0], [1], [2], [3], [1, 2], [3, 1])
    return [_repeated(pattern, max(length, argument.length or 1)) for pattern in patterns]


def _other_lists(given: object) -> Sequence[Value]:
    """Of one tensor, and of many."""
    if not isinstance(given, values.List):
        return ()
    return [values.List(given.items[:1]), values.List((given.items * _MANY)[:_MANY])]


def _values_for(sample: Sample, argument: Argument) -> Sequence[Value]:
    if argument.type == "Tensor[]" and argument.name == "tensors":
        return _other_lists(sample.arguments.get(argument.name))
    kind = re.sub(r"\[\d*\]|\?", "", argument.type)
    if argument.name == "dtype":
        return _DTYPES
    if kind in ("Scalar", "float") and "[" not in argument.type and not _FIXED_NUMBERS.fullmatch(argument.name):
        return _ORDERS if argument.name in ("p", "ord") else _NUMBERS
    counts = _for_integers(argument, sample.arguments.get(argument.name)) if kind == "int" else ()
    return counts or variants.choices_for(sample.schema, argument)


def varied(sample: Sample) -> Iterator[Sample]:
    """The call with one argument changed."""
    for argument in sample.schema.arguments:
        if argument.name == "kernel_size" and growth.states_its_window(sample):
            continue
        for value in _values_for(sample, argument):
            yield sample.changed({argument.name: value})
