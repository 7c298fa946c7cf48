"""Calls with one thing amiss. Only trying shows whether an operator refuses it, or has a meaning for it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bc_suite.golden import values
from bc_suite.golden.values import Value
from bc_suite.schemas.schema import Argument
from generators.cases import ints
from generators.operators import invariants
from generators.operators.samples import Computed, Sample, has_out, is_builtin
from generators.paths import arguments, positions, styles, views
from generators.paths.operands import Operand, filled, operands_of, redrawn
from generators.paths.shaping import may_be_broadcast
from generators.paths.views import View

_NO_DIMENSION = 9
# So large that an int32, a square, a count of bytes or a negation wraps round.
_HUGE = (2**32, 2**62, 2**63 - 1, -(2**63))
# Such a number is clamped or wrapped in these, where in a window's size or stride it overflows.
_MAY_BE_HUGE = re.compile(r"start|end|step|diagonal|offset|shifts|k|split_size|chunks|ignore_index")
_NO_NUMBERS = (-1.5, values.Float("nan"), values.Float("inf"), values.Float("-inf"))
# torch looks these up in tables, unchecked.
_ENUMS = re.compile(r"(out_)?dtype|layout|memory_format|reduction|.*mode")
_OTHER_DTYPES = ("float64", "int64", "bool", "complex64")
# An operator may have no meaning for these: complex numbers have no order, bools no difference, integers no mean.
_OTHER_KINDS = ("complex64", "bool", "int64")
_SHORTENED = ("no items", "one item", "fewer items")
# Each LAPACK has its own way with a NaN. For these torch looks first, or words the error itself.
_REFUSES_NAN = re.compile(r"svd|eig(vals)?$|pinv")


class Misuse(NamedTuple):
    """A check may be lost for one `kind` of misuse alone, or at one `place`: an argument, or a side of one.

    Unless it `may_be_meant`, an operator that accepts it may have read or written out of bounds.
    """

    kind: str
    place: str
    sample: Sample
    may_be_meant: bool = False

    @property
    def is_of_elements(self) -> bool:
        return self.kind in (*positions.OUT_OF_RANGE, "zero", "element")

    @property
    def is_of_length(self) -> bool:
        return self.kind in (*_SHORTENED, "more items", "none of many", "no items at all")

    @property
    def is_short_of_its_schema(self) -> bool:
        """Whether a list that the schema gives a length is shorter, which a kernel may not expect."""
        return self.kind in _SHORTENED and bool(self.sample.schema.by_name[self.place].length)


def _reshaped(mode: Sample, shapes: list[list[int]]) -> Sample:
    return positions.at_start(filled(mode, styles.unit, shapes=shapes))


def _other_shapes(shape: list[int]) -> Iterator[tuple[str, str, list[int]]]:
    """Each after its kind and its place."""
    for axis, size in enumerate(shape):
        for kind, other in (("longer", size + 1), ("shorter", size - 1), ("one", 1), ("empty", 0)):
            if other not in (size, -1):
                yield kind, f"axis {axis}", [*shape[:axis], other, *shape[axis + 1 :]]
    if shape:
        yield "fewer dimensions", "first", shape[1:]
        yield "fewer dimensions", "last", shape[:-1]
        yield "no dimensions", "", []
        yield "empty", "vector", [0]
        yield "empty", "matrix", [1, 0]
    for size in (2, 1, 0, _NO_DIMENSION):
        yield f"a dimension of {size}", "first", [size, *shape]
        yield f"a dimension of {size}", "last", [*shape, size]


def _with_one_reshaped(mode: Sample) -> Iterator[Misuse]:
    """A later operand's shape is also tried beside a first with no dimensions."""
    operands = operands_of(mode)
    shapes = [operand.shape for operand in operands]
    is_alone = len(operands) == 1
    for position, operand in enumerate(operands):
        if operand.is_out:
            continue
        for kind, side, shape in _other_shapes(operand.shape):
            changed = [*shapes[:position], shape, *shapes[position + 1 :]]
            place = f"operand {position} {side}"
            is_broadcast = kind in ("fewer dimensions", "no dimensions") and may_be_broadcast(operand)
            yield Misuse(kind, place, _reshaped(mode, changed), may_be_meant=is_alone or is_broadcast)
            if position and kind in ("empty", "longer"):
                yield Misuse(f"{kind} beside a scalar", place, _reshaped(mode, [[], *changed[1:]]))


def _with_all_reshaped(mode: Sample) -> Iterator[Misuse]:
    shapes = [operand.shape for operand in operands_of(mode)]
    if len(shapes) < 2 or has_out(mode.schema):
        return
    yield Misuse("empty", "all", _reshaped(mode, [[0] for _ in shapes]), may_be_meant=True)
    yield Misuse("empty", "all sides", _reshaped(mode, [[0] * len(shape) for shape in shapes]), may_be_meant=True)
    yield Misuse("no dimensions", "all", _reshaped(mode, [[] for _ in shapes]))
    yield Misuse("fewer dimensions", "all", _reshaped(mode, [shape[1:] for shape in shapes]))
    for size in (2, 1):
        yield Misuse(f"a dimension of {size}", "all", _reshaped(mode, [[*shape, size] for shape in shapes]))


def _is_converted_by_upgrade(mode: Sample, operand: Operand) -> bool:
    """`upgrade` lifts this refusal for a writer as late as 2.1. The case of conv-bias-dtype holds torch to it."""
    return mode.schema.name in ("conv1d", "conv3d", "convolution", "_convolution") and operand.name == "bias"


def _with_one_retyped(mode: Sample) -> Iterator[Misuse]:
    """An `out`, if it has one."""
    operands = operands_of(mode)
    dtypes = [operand.tensor.dtype for operand in operands]
    shapes = [operand.shape for operand in operands]
    for position, operand in enumerate(operands if len(operands) > 1 else ()):
        if operand.is_out != has_out(mode.schema) or _is_converted_by_upgrade(mode, operand):
            continue
        for dtype in _OTHER_DTYPES:
            changed = [*dtypes[:position], dtype, *dtypes[position + 1 :]]
            if changed != dtypes:
                retyped = redrawn(mode, styles.unit, changed, shapes)
                yield Misuse("dtype", f"operand {position} {dtype}", retyped, may_be_meant=dtype == "float64")


def _with_all_retyped(mode: Sample) -> Iterator[Misuse]:
    for dtype in _OTHER_KINDS:
        yield Misuse("kind of number", dtype, filled(mode, styles.unit, dtype))


def _with_one_left_out(mode: Sample) -> Iterator[Misuse]:
    for name, given in mode.arguments.items():
        declared = mode.schema.by_name[name].type
        if declared.endswith("?") and given is not None:
            yield Misuse("none", name, mode.changed({name: None}), may_be_meant=True)
        elif declared == "Tensor[]" and not is_builtin(mode.schema):
            yield Misuse("no items", name, mode.changed({name: values.List([])}))


def _other_lists(items: Sequence[Value]) -> Iterator[tuple[str, list[Value]]]:
    yield "no items", []
    yield "one item", list(items[:1])
    yield "fewer items", list(items[:-1])
    yield "more items", [*items, *items[-1:]]
    for number in (0, -1, -2, *_HUGE):
        yield f"first {number}", [number, *items[1:]]
        yield f"last {number}", [*items[:-1], number]
        yield f"all {number}", [number] * len(items)
    yield "none of many", [0, *[_HUGE[1]] * 3]
    yield "many of fewer than none", [*[_HUGE[1]] * (len(items) - 1), -4]


def _outwards() -> Iterator[tuple[str, int]]:
    """The first of a kind that is refused is kept, and so shows a bound that is off by one."""
    for distance in range(1, _NO_DIMENSION + 1):
        yield "too high", distance
        yield "too low", -distance


def _other_values(mode: Sample, argument: Argument) -> Iterator[tuple[str, Value]]:
    kind = argument.type.removesuffix("?")
    given = mode.arguments.get(argument.name)
    if kind == "str":
        yield "unknown", "unknown"
    elif kind in ("float", "Scalar"):
        yield from ((values.show(number), number) for number in _NO_NUMBERS)
    elif kind == "int" and not _ENUMS.fullmatch(argument.name):
        yield from _outwards()
        yield from ((str(number), number) for number in (0, -2, _NO_DIMENSION, *_HUGE))
    elif kind.startswith("int["):
        items = given.items if isinstance(given, values.List) else [1] * (argument.length or 1)
        for change, others in _other_lists(items):
            yield change, values.List(others)
        if arguments.is_dimension(argument.name):
            yield from ((change, ints(number)) for change, number in _outwards())
            yield "twice", ints(0, 0)


def _may_be_meant(argument: Argument, value: Value) -> bool:
    if not argument.type.startswith("int") or argument.name in ("n", "r", "steps", "bins"):  # Turns of a loop.
        return False
    numbers = value.items if isinstance(value, values.List) else [value]
    is_huge = any(number in _HUGE for number in numbers)
    return not is_huge or _MAY_BE_HUGE.fullmatch(argument.name) is not None


def _with_other_arguments(mode: Sample) -> Iterator[Misuse]:
    for argument in mode.schema.arguments:
        for kind, value in _other_values(mode, argument):
            yield Misuse(kind, argument.name, mode.changed({argument.name: value}), _may_be_meant(argument, value))
    lists = [argument.name for argument in mode.schema.arguments if argument.type.startswith("int[")]
    if len(lists) > 1:
        yield Misuse("no items at all", "", mode.changed(dict.fromkeys(lists, ints())), may_be_meant=True)
    for name, others in arguments.choices(mode).items():
        for value in others:
            if not arguments.is_far_out(value):
                yield Misuse("argument", name, mode.changed({name: value}))


def _with_other_elements(mode: Sample) -> Iterator[Misuse]:
    """Such as a divisor of zero, a singular matrix, a probability above one, or an index out of range."""
    for kind, place, sample in positions.out_of_range(mode):
        yield Misuse(kind, place, sample)
    yield Misuse("zero", "floats", filled(mode, styles.zeros))
    yield Misuse("zero", "integers", filled(mode, styles.zeros, "int64"))
    if invariants.is_by_lapack(mode.schema):
        if _REFUSES_NAN.search(mode.schema.name):
            yield Misuse("element", "nan", filled(mode, styles.mostly("nan")))
        return
    yield Misuse("element", "greatest", filled(mode, styles.greatest, "int64"))
    for index, style in enumerate((styles.negative, styles.wide, styles.RARE_NAN, *styles.RARE_INFINITIES)):
        yield Misuse("element", str(index), filled(mode, style))


def _with_shared_memory(mode: Sample) -> Iterator[Misuse]:
    """What is written to has one place for several elements, or is read too."""
    operands = [operand for operand in operands_of(mode) if operand.name in mode.tensors]
    for written in (operand for operand in operands if not views.is_only_read(mode, operand)):
        if written.shape and written.shape[0] > 1:
            yield Misuse("overlap", written.name, views.viewed(mode, View.ONE_ROW_REPEATED, [written]))
        for read in operands:
            if views.is_only_read(mode, read) and read.shape == written.shape and read.is_data:
                first, second = sorted((written.name, read.name), key=list(mode.schema.by_name).index)
                yield Misuse("shared", read.name, mode.changed({second: Computed(mode.text_of(first))}))


def _of_inputs(mode: Sample) -> Iterator[Misuse]:
    yield from _with_other_arguments(mode)
    yield from _with_one_left_out(mode)
    if operands_of(mode):
        yield from _with_all_retyped(mode)
        yield from _with_other_elements(mode)
        yield from _with_one_reshaped(mode)
        yield from _with_all_reshaped(mode)


def of(mode: Sample) -> Iterator[Misuse]:
    yield from _with_shared_memory(mode)
    yield from _with_one_retyped(mode)
    for misused in _of_inputs(mode):
        # If it were accepted, a full `out` would be resized, which torch has deprecated.
        yield misused._replace(may_be_meant=False) if has_out(mode.schema) else misused
