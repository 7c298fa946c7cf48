"""Calls that torch refuses, a few for each of an overload's checks."""

import re
from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from bc_suite.golden import values
from bc_suite.readers import messages
from bc_suite.readers.observation import Outcome
from bc_suite.readers.workers import Worker
from generators.cases import ints
from generators.operators import invariants
from generators.operators.samples import Sample
from generators.paths import arguments, growth, positions, styles, trials
from generators.paths.operands import filled, operands_of, redrawn
from generators.paths.trials import Call

_MOST_MODES = 4
_MOST_CALLS = 30
_MOST_ELEMENTS = 2000
_NO_DIMENSION = 9
_SIZES = re.compile(r"(output_|kernel_)?sizes?|shape|pad(ding)?|repeats|storage_offset")
# Below the -1 that stands for "as it is"; and so large that a product of two, or a count of bytes, wraps round.
_NO_SIZES = (-2, 2**62, 2**63 - 1)
# A later torch may well lift these, and another machine's library may not have them.
_NO_CHECK = re.compile(
    r"not (yet |currently )?(implemented|supported)|unsupported|(not|n't|only) support|NYI|alloc|MKL|DNN|primitive",
    re.IGNORECASE,
)


class Misuse(NamedTuple):
    """A check may be lost for one `kind` of misuse alone, as when a side of 1 is taken to broadcast."""

    kind: str
    sample: Sample


def _other_shapes(shape: list[int]) -> Iterator[tuple[str, list[int]]]:
    for axis, size in enumerate(shape):
        for kind, other in (("length", size + 1), ("length", size - 1), ("one", 1), ("empty", 0)):
            if other not in (size, -1):
                yield kind, [*shape[:axis], other, *shape[axis + 1 :]]
    for other_rank in (shape[1:], [2, *shape], []):
        yield "rank", other_rank
    yield "columns", [*shape, 2]


def _with_other_operands(mode: Sample) -> Iterator[Misuse]:
    """One has another shape or dtype. A later one's shape is also tried beside a first with no dimensions."""
    operands = operands_of(mode)
    dtypes = [operand.tensor.dtype for operand in operands]
    shapes = [operand.shape for operand in operands]
    for position, operand in enumerate(operands):
        for kind, shape in _other_shapes(operand.shape) if operand.is_resizable else ():
            changed = [*shapes[:position], shape, *shapes[position + 1 :]]
            yield Misuse(kind, redrawn(mode, styles.unit, dtypes, changed))
            if position and kind == "empty":
                yield Misuse("scalar", redrawn(mode, styles.unit, dtypes, [[], *changed[1:]]))
        # `upgrade` lifts this refusal for a writer as late as 2.1. The case of conv-bias-dtype holds torch to it.
        is_repaired = mode.schema.name in ("conv1d", "conv3d") and operand.name == "bias"
        if position and not is_repaired:
            retyped = [*dtypes[:position], "float64", *dtypes[position + 1 :]]
            yield Misuse("dtype", redrawn(mode, styles.unit, retyped, shapes))


def _with_other_arguments(mode: Sample) -> Iterator[Misuse]:
    for name, others in arguments.choices(mode).items():
        if arguments.is_dimension(name):
            is_list = any(isinstance(value, values.List) for value in others)
            others += (ints(_NO_DIMENSION), ints(0, 0)) if is_list else (_NO_DIMENSION,)
        for value in others:
            if not arguments.is_far_out(value):
                yield Misuse("zero" if value in (0, ints(0)) else "argument", mode.changed({name: value}))


def _with_impossible_sizes(mode: Sample) -> Iterator[Misuse]:
    for argument in mode.schema.arguments:
        if not (_SIZES.fullmatch(argument.name) and argument.type.startswith("int")):
            continue
        given = mode.arguments.get(argument.name)
        for size in _NO_SIZES:
            if isinstance(given, values.List):
                yield Misuse(f"size {size}", mode.changed({argument.name: values.List([size, *given.items[1:]])}))
                yield Misuse(f"sizes {size}", mode.changed({argument.name: values.List([size] * len(given.items))}))
            elif "[" not in argument.type:
                yield Misuse(f"size {size}", mode.changed({argument.name: size}))


def _with_other_elements(mode: Sample) -> Iterator[Misuse]:
    """Such as a divisor of zero, a singular matrix, or a probability above one."""
    yield Misuse("zero", filled(mode, styles.zeros))
    yield Misuse("zero", filled(mode, styles.zeros, "int64"))
    if not invariants.is_by_lapack(mode.schema):  # Each library has its own way with these.
        for style in (styles.negative, styles.wide, styles.RARE_NAN, *styles.RARE_INFINITIES):
            yield Misuse("element", filled(mode, style))


def _candidates(modes: list[Sample]) -> Iterator[Misuse]:
    """An operator that is known not to check its sizes is spared."""
    small = [mode for mode in modes if all(prod(operand.shape) <= _MOST_ELEMENTS for operand in operands_of(mode))]
    for mode in small[:_MOST_MODES]:
        # A refused call's method returns its bare result, and no archive that returns a QScheme loads.
        if mode.schema.namespace != "aten" or mode.schema.name == "qscheme":
            continue
        if not operands_of(mode):
            yield from _with_other_arguments(mode)
            yield from _with_impossible_sizes(mode)
        elif growth.leader_of(mode):
            for sample in positions.out_of_range(mode):
                yield Misuse("position", sample)
            yield from _with_other_arguments(mode)
            yield from _with_other_elements(mode)
            yield from _with_other_operands(mode)
            yield from _with_impossible_sizes(mode)


def _check_of(outcome: Outcome) -> str | None:
    """The words that tell one check from another; or None, if no check raised."""
    error = outcome.error or ""
    if messages.WHEN_RUN not in error or messages.faults_in(error):
        return None
    reason = messages.reason(error)
    return None if _NO_CHECK.search(reason) else re.sub(r"[^a-zA-Z]+", " ", reason)


def refused(worker: Worker, elsewhere: Worker, modes: list[Sample]) -> list[Call]:
    calls: dict[tuple[str, str], Call] = {}
    for kind, sample in _candidates(modes):
        call = Call(sample, is_refused=True)
        (outcome,) = trials.run(worker, [call.invocation])
        check = _check_of(outcome)
        if check is None or (check, kind) in calls:
            continue
        (again,) = trials.run(elsewhere, [call.invocation])
        if _check_of(again) == check:
            calls[check, kind] = call
        if len(calls) == _MOST_CALLS:
            break
    return list(calls.values())
