"""The ways of differentiating a call. Where its result is used further, the gradient comes back in another layout."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto

from bc_suite.golden.drawing import HALF_DTYPES
from generators.operators import invariants
from generators.operators.samples import Sample, has_out, mutates_first
from generators.paths import layouts, options, styles
from generators.paths.operands import Style, filled, operands_of
from generators.paths.survey import Survey
from generators.paths.trials import Call, Wish, with_and_without_gradients


class Backward(Enum):
    NONE = auto()
    ALL = auto()
    # A kernel may skip what the other gradients need too.
    NOT_FIRST = auto()
    EXPANDED = auto()
    TRANSPOSED = auto()
    CHANNELS_LAST = auto()


_RETURNED = {
    Backward.EXPANDED: "result.sum()",
    Backward.TRANSPOSED: "result.transpose(0, -1)",
    Backward.CHANNELS_LAST: "result.permute(0, 2, 3, 1)",
}
# Its own gradient is the second derivative. The product makes that depend on what comes back from the result too.
_FIRST_DERIVATIVE = (
    "torch.jit._unwrap_optional("
    "torch.autograd.grad([(result * (result + 1)).sum()], [{0}], create_graph=True)[0]).contiguous()"
)
_MOST_OPERANDS = 3
_GIVES_INDICES = re.compile(r"arg(max|min|sort|where)|nonzero")


def is_sure(sample: Sample, dtype: str, style: Style | None) -> bool:
    """Whether the call has a gradient that any sound torch would give."""
    if styles.is_whole(dtype) or style not in (None, *styles.DIFFERENTIABLE):
        return False
    if has_out(sample.schema):
        return False
    if invariants.is_by_lapack(sample.schema):  # Its rounding all goes one way, which a digest's sums don't allow for.
        return dtype == "float64"
    if "attention" in sample.schema.name and dtype in HALF_DTYPES:
        return False  # torch may pick any of its kernels, and one rounds twenty times as much as another.
    if sample.arguments.get("eps") in (0.0, 1e-12):
        return False  # Equal elements then leave only their rounding, divided by nearly nothing.
    if "grid_sampler" in sample.schema.name and style in styles.NON_FINITE:
        return False  # It is written at the place that the grid names, unchecked.
    has_ties = dtype in HALF_DTYPES or style not in (None, styles.wide, styles.negative)
    return not (has_ties and "quantile" in sample.schema.name)


def _may_be_used(sample: Sample) -> bool:
    schema = sample.schema
    if mutates_first(schema) or invariants.is_view(schema) or invariants.is_by_lapack(schema):
        return False
    return schema.return_types == ("Tensor",)


def calls(sample: Sample, backward: Backward) -> Wish:
    """The last is not differentiated."""
    if backward is Backward.ALL and mutates_first(sample.schema):
        yield Call(sample, gradients=range(_MOST_OPERANDS), on_copy=True)
    if backward is Backward.NOT_FIRST:
        yield Call(sample, gradients=range(1, _MOST_OPERANDS))
    if backward in _RETURNED and _may_be_used(sample):
        yield from _differentiated(replace(sample, returned=_RETURNED[backward]))
    yield from with_and_without_gradients([sample], with_gradients=backward is not Backward.NONE)


def _differentiated(sample: Sample) -> Wish:
    return (call for call in with_and_without_gradients([sample], with_gradients=True) if call.is_differentiated)


def if_sure(sample: Sample, style: Style | None = None) -> Wish:
    """Differentiated if that is sure for float32 in this style."""
    return calls(sample, Backward.ALL if is_sure(sample, "float32", style) else Backward.NONE)


def _twice(sample: Sample, among: Iterable[Style]) -> Wish:
    """In float64, since a second derivative cancels much."""
    data = [operand.name for operand in operands_of(sample) if operand.is_data and operand.name in sample.tensors]
    for name in data[:1]:
        returned = _FIRST_DERIVATIVE.format(sample.text_of(name))
        for style in among:
            yield from _differentiated(replace(filled(sample, style, "float64"), returned=returned))


def _for_one_result(sample: Sample) -> Iterator[Wish]:
    """The kernel is then given no gradient for the others."""
    types = sample.schema.return_types
    if invariants.returns_positions(sample.schema) or invariants.factored(sample) != sample:
        return
    if types == ("Tensor[]",):
        yield _differentiated(replace(sample, returned="result[-1]"))
    for position in range(len(types) if len(types) > 1 else 0):
        yield _differentiated(replace(sample, returned=f"result[{position}]"))


def _without_a_derivative(sample: Sample) -> Wish:
    """An operator that has none must still take an input that requires one."""
    yield from _differentiated(sample)
    first = "result" if sample.schema.return_types == ("Tensor",) else "result[0]"
    yield Call(replace(sample, returned=f"{first}.detach()"), gradients=range(1), is_detached=True)


def _as_index(sample: Sample) -> Wish:
    if "self" in sample.tensors and _GIVES_INDICES.fullmatch(sample.schema.name):
        yield from _differentiated(replace(sample, returned="x.reshape([-1])[result]"))


def of_every_overload(survey: Survey) -> Iterator[Wish]:
    if not is_sure(survey.sample, "float32", None) or mutates_first(survey.sample.schema):
        return
    yield from _for_one_result(survey.plain)
    yield _without_a_derivative(survey.plain)
    yield _as_index(survey.plain)
    if styles.RARE_NAN in styles.unusual(survey.sample) and not survey.is_elementwise:
        for style in styles.WHOLLY_NON_FINITE:
            yield if_sure(filled(survey.plain, style), style)
    if styles.wide in styles.unusual(survey.sample):  # Its real samples keep to a domain, on one side of any cut.
        yield _differentiated(filled(survey.plain, styles.wide, "complex64"))


def in_a_sure_dtype(mode: Sample, among: Iterable[Style], shapes: Sequence[list[int]] = ()) -> Wish:
    dtype = "float64" if invariants.is_by_lapack(mode.schema) else None  # Its gradients are sure in no other.
    way_back = Backward.ALL if is_sure(mode, dtype or "float32", None) else Backward.NONE
    for style in among:
        yield from calls(filled(mode, style, dtype, shapes), way_back)


def of_rare_modes(survey: Survey, modes: list[Sample]) -> Iterator[Wish]:
    """Chance would leave these without a gradient: the options, and a factorisation's, which must be in float64."""
    given = options.of(survey.sample)
    for mode in modes:
        if mode in given or invariants.is_by_lapack(mode.schema):
            yield in_a_sure_dtype(mode, (*styles.OF_MIXES, styles.kept))


def _with_one_pixel(image: Sample) -> Wish:
    """It counts as channels-last, and the gradient that comes back for it does not."""
    shapes = [operand.shape for operand in operands_of(image)]
    pixels = [[*shape[:2], 1, 1] if len(shape) == 4 else shape for shape in shapes]
    for sample in layouts.all_at_once(filled(image, styles.usual, shapes=pixels), layouts.both_ways):
        yield from _differentiated(sample)


def wishes(survey: Survey, modes: list[Sample]) -> Iterator[Wish]:
    if not is_sure(survey.sample, "float32", None) or not _may_be_used(survey.sample):
        return
    for style in styles.RARE_INFINITIES:
        if style in styles.unusual(survey.sample) and is_sure(survey.sample, "float32", style):
            yield _differentiated(filled(survey.plain, style))
    yield _differentiated(replace(survey.plain, returned=_RETURNED[Backward.EXPANDED]))
    yield _differentiated(replace(survey.plain, returned=_RETURNED[Backward.TRANSPOSED]))
    if survey.image and not survey.is_elementwise and len(operands_of(survey.image)[0].shape) == 4:
        yield _differentiated(replace(survey.image, returned=_RETURNED[Backward.CHANNELS_LAST]))
        yield _with_one_pixel(survey.image)
    for sample in [survey.plain, *modes[1:4]]:
        yield _twice(sample, styles.OF_MIXES)
    if styles.RARE_ZERO in styles.unusual(survey.sample):
        yield _twice(survey.image or survey.plain, [styles.RARE_ZERO])
