"""Other values for a call's flags and numbers: those for which kernels tend to have code of their own."""

import re
from collections.abc import Iterator, Sequence

from bc_suite.golden import values
from bc_suite.golden.values import Value
from bc_suite.schemas.schema import Argument
from generators.cases import ints, ramp
from generators.operators import invariants, variants
from generators.operators.samples import Sample
from generators.paths import growth
from generators.paths.operands import operands_of

_INFINITIES = (values.Float("inf"), values.Float("-inf"))
_NUMBERS = (0, 1, -1, 2, 3, -2, 0.5, -0.5, 1.75, 200, 0.0, 1.0, 2.0)
_OF_OTHER_TYPES = (True, values.Complex(0.5, -1.5))
# More than a half type, an int32 or a float's digits hold; less than an epsilon; and what is no number.
_AT_LIMITS = (70_000.0, 2**31 - 1, -(2**31), 2**53 + 1, 1e30, 1e-9, values.Float("nan"), *_INFINITIES)
_ORDERS = (0, 1, 2, 3, -1, -2, 0.5, 1.5, *_INFINITIES)
_DIMENSIONS = (0, 1, 2, -1, -2)
_COUNTS = (0, 1, 2, 3, 4, -1, -2, 9, 22, 100)
_PATTERNS = ([0], [1], [2], [3], [1, 2], [3, 1], [2, 0], [0, 1], [4, 3], [2, -1], [5, 17], [8])
_MANY = 5
_LONGEST_SIDE = 40
_DTYPES = (values.Object("torch.float64"), values.Object("torch.float32"))
_IS_DIMENSION = re.compile(r"(start_|end_)?dim(\d|s|ension)?|source|destination")
# Enums, and sizes that torch trusts to agree with an operand's.
_FIXED_INTEGERS = re.compile(
    r"(out_)?dtype|layout|memory_format|reduction|.*mode|num_layers|storage_offset|[CN]|HxW|group|numel|bit_width"
    r"|n_bins|.*axis|.*zero_point|quant_m..|(sparse|dense)_dim|total_length|path|normalized_shape|.*_lengths"
)
# With another value the call is random, or must agree with a size.
_FIXED_NUMBERS = re.compile(r"dropout.*|scales.*|scale_factor|.*rcond|[ar]?tol|output_scale")
_BY_BLAS = re.compile(r"m[mv]_?$")
_CHOICES: dict[str, Sequence[Value]] = {
    "eps": (0.0, 1e-12, 1e-3, 0.5),
    "p": _ORDERS,
    "ord": _ORDERS,
    "n": (0, 1, 2, 3, -1, 9, 22),  # A degree, too, and so the turns of a loop.
    "r": (0, 1, 2, 3),  # The power of a length.
    "q": (0.0, 0.25, 0.5, 0.7, 1.0),
    "dtype": _DTYPES,
}


def is_dimension(name: str) -> bool:
    return _IS_DIMENSION.fullmatch(name) is not None


def _repeated(pattern: list[int], length: int) -> Value:
    return ints(*(pattern * length)[:length])


def _at_sides(sample: Sample) -> list[int]:
    """Counts that take all of a dimension of the first operand, or one element more or fewer."""
    shape = next((operand.shape for operand in operands_of(sample)), [])
    sides = [side for side in {*shape[:1], *shape[-2:]} if side <= _LONGEST_SIDE]
    return sorted({count for side in sides for count in (side - 1, side, side + 1, -side)} - set(_COUNTS))


def _for_integers(sample: Sample, argument: Argument) -> Sequence[Value]:
    is_list = "[" in argument.type
    if _FIXED_INTEGERS.fullmatch(argument.name):
        return ()
    if is_dimension(argument.name):
        return [*map(ints, _DIMENSIONS), ints(0, -1), ints(-1, -2), ints()] if is_list else _DIMENSIONS
    if not is_list:
        return (*_COUNTS, *_at_sides(sample))
    given = sample.arguments.get(argument.name)
    length = len(given.items) if isinstance(given, values.List) else 0
    return [_repeated(pattern, max(length, argument.length or 1)) for pattern in _PATTERNS]


def _for_numbers(sample: Sample, argument: Argument) -> Sequence[Value]:
    if "[" in argument.type or _FIXED_NUMBERS.fullmatch(argument.name):
        return ()
    if argument.name == "scale" and "quantize" in sample.schema.operator:  # It must be positive, and make no ties.
        return ()
    if argument.type.startswith("float"):
        return [number for number in _NUMBERS if isinstance(number, float)]
    schema = sample.schema
    if schema.namespace == "aten" and invariants.takes_any_value(schema) and not _BY_BLAS.search(schema.name):
        return (*_NUMBERS, *_OF_OTHER_TYPES, *_AT_LIMITS)
    return _NUMBERS


def _by_type(sample: Sample, argument: Argument) -> Sequence[Value]:
    kind = re.sub(r"\[\d*\]|\?", "", argument.type)
    if kind not in ("Scalar", "float", "int"):
        return ()
    if argument.name in _CHOICES:
        return _CHOICES[argument.name]
    if kind == "int":
        return _for_integers(sample, argument)
    return _for_numbers(sample, argument)


def choices(sample: Sample) -> dict[str, list[Value]]:
    """By argument, other values that leave the call's operands as they are."""
    fixed = {operand.name for operand in operands_of(sample)}
    if growth.states_its_window(sample):
        fixed.add("kernel_size")
    by_name = {}
    for argument in sample.schema.arguments:
        if argument.name in fixed:
            continue
        others = [*(_by_type(sample, argument) or variants.choices_for(sample.schema, argument))]
        if others and argument.type.endswith("?"):
            others.append(None)
        if others:
            by_name[argument.name] = others
    return by_name


def safe_choices(sample: Sample) -> dict[str, list[Value]]:
    """An operator that doesn't check its sizes may read past an operand's end, and so gets only other factors."""
    by_name = choices(sample)
    if growth.leader_of(sample):
        return by_name
    return {name: others for name, others in by_name.items() if sample.schema.by_name[name].type == "float"}


def _with_other_operands(sample: Sample) -> Iterator[Sample]:
    """Without an optional one; and with a list of one tensor, of many, and with an empty one."""
    for name, given in sample.arguments.items():
        if sample.schema.by_name[name].type == "Tensor?" and given is not None:
            yield sample.changed({name: None})
        elif name == "tensors" and isinstance(given, values.List):
            yield sample.changed({name: values.List(given.items[:1])})
            yield sample.changed({name: values.List((given.items * _MANY)[:_MANY])})
            yield sample.changed({name: values.List([*given.items, ramp(0)])})


def is_far_out(value: Value) -> bool:
    return isinstance(value, values.Complex) or value in _AT_LIMITS


def varied(sample: Sample) -> Iterator[Sample]:
    """The call with one argument changed, to a value that other calls may be varied from."""
    yield from _with_other_operands(sample)
    for name, others in choices(sample).items():
        for value in others:
            if name in _CHOICES or not is_far_out(value):
                yield sample.changed({name: value})
