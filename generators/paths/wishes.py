"""The calls of an overload that each vary one thing: a dtype, a size, a layout or a kind of values."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

from bc_suite.golden import values
from bc_suite.golden.drawing import HALF_DTYPES, Level
from generators.cases import tensor
from generators.operators import invariants
from generators.operators.samples import Computed, Given, Sample, has_out, mutates_first
from generators.paths import growth, layouts, styles, views
from generators.paths.operands import Style, cast, filled, operands_of, redrawn, with_dtypes
from generators.paths.survey import Survey, Way
from generators.paths.trials import Call, Wish, with_and_without_gradients
from generators.paths.views import View

# Each with the number by which TorchScript names it.
DTYPES = {
    "float32": 6, "float64": 7, "float16": 5, "bfloat16": 15, "complex64": 9, "complex128": 10, "bool": 11, "uint8": 0,
    "int8": 1, "int16": 2, "int32": 3, "int64": 4, "uint16": 27, "uint32": 28, "uint64": 29,
}  # fmt: skip
_MAIN_DTYPES = ("float32", "float64", "float16", "bfloat16", "complex64", "bool", "uint8", "int8", "int32", "int64")
_FEW_DTYPES = ("float64", "bfloat16", "int32")
_DTYPES_OF_OUTS = ("float64", "float16")
# COO, CSR and CSC, by the numbers that TorchScript has for them.
_SPARSE_LAYOUTS = (1, 2, 4)
_DIFFERENTIATED = ("float64", "complex64")
_LARGE_AT_EDGES = (("int32", styles.extreme), ("float32", styles.RARE_NAN), ("float32", styles.shifted))
_MIXED = (("int64", "float32"), ("bfloat16", "float32"), ("uint8", "int8"), ("float32", "float64"))
_WIDER = (("float32", "float64"), ("int8", "int64"))

# Elements: two turns of the widest vector loop and a tail; enough for a half type's sum to stall; two parallel grains.
_VECTORS, VECTORS_IN_HALF, _LONG_SUM, PARALLEL = 259, 67, 4099, 66_001
# Results in a half type are stored whole, so all but an operator's main calls make do with one turn.
_VECTOR_IN_HALF = 35


def _at(way: Way, elements: int, dtype: str | None, among: list[Style] | None = None) -> Iterator[Sample]:
    length = way.length_for(elements)
    for style in styles.for_call(way.growth.sample) if among is None else among:
        yield way.growth.at(length, style, dtype)


def vectors(survey: Survey, dtype: str, among: list[Style], in_half: int = _VECTOR_IN_HALF) -> Iterator[Sample]:
    """Long enough for a vector loop if the operator allows, or else in the sample's shapes."""
    for way in survey.ways[:1]:
        yield from _at(way, in_half if dtype in HALF_DTYPES else _VECTORS, dtype, among)
    for style in among:
        yield filled(survey.sample, style, dtype)


def _in_dtype(survey: Survey, dtype: str, in_half: int = _VECTOR_IN_HALF) -> Wish:
    samples = vectors(survey, dtype, styles.for_call(survey.sample), in_half)
    yield from with_and_without_gradients(samples, with_gradients=dtype in _DIFFERENTIATED)
    yield Call(filled(survey.sample, styles.kept, dtype))


def _with_last_as(samples: Iterable[Sample], dtype: str) -> Wish:
    for sample in samples:
        dtypes = [operand.tensor.dtype for operand in operands_of(sample)]
        yield Call(with_dtypes(sample, [*dtypes[:-1], dtype]))


def _mixed(survey: Survey) -> Iterator[Wish]:
    """Operands of two dtypes, which a kernel casts as it goes."""
    sample = survey.sample
    has_two = sum(operand.is_data and not operand.is_out for operand in operands_of(sample)) > 1
    if has_out(sample.schema):
        yield _with_last_as(layouts.all_at_once(survey.plain, layouts.transposed), "float64")
    elif sample.schema.full_name == "aten::to.dtype":
        for dtype in _MAIN_DTYPES:
            for converted in by_dtype_argument(next(vectors(survey, dtype, [styles.convertible])), _MAIN_DTYPES):
                yield map(Call, [converted])
    elif has_two and survey.is_elementwise:
        for first, last in _MIXED:
            yield _with_last_as(vectors(survey, first, [styles.wide]), last)


def _with_rare_values(survey: Survey) -> Iterator[Wish]:
    schema = survey.sample.schema
    if survey.is_elementwise or schema.name == "mode" or not invariants.passes_on_non_finite(schema):
        return
    levels: tuple[Level, ...] = ("nan", "inf", "-inf")
    for level in levels:
        for dtype in ("float32",) if invariants.takes_any_value(schema) else ("float32", *HALF_DTYPES):
            yield map(Call, [filled(survey.image or survey.plain, styles.with_rare(level), dtype)])


def _with_scalar(survey: Survey) -> Iterator[Wish]:
    """A binary kernel has a loop of its own for an operand with no dimensions, or with no stride but 0."""
    if "other" not in survey.sample.tensors or not survey.is_elementwise:
        return
    for dtype in ("float32", "bfloat16", "int64"):
        scalar = cast(tensor(2.5), dtype)
        yield (Call(sample.changed({"other": scalar})) for sample in vectors(survey, dtype, [styles.usual]))
        no_rows = survey.ways[0].growth.at(0, styles.usual, dtype)
        nothing = cast(tensor([[], []]), dtype)
        yield map(Call, layouts.all_at_once(no_rows.changed({"self": nothing}), layouts.with_odd_ones))


def _with_wider_scalar(survey: Survey) -> Iterator[Wish]:
    """An operand with no dimensions does not widen the others, in whichever place it stands."""
    operands = operands_of(survey.plain)
    data = [position for position, operand in enumerate(operands) if operand.is_data and not operand.is_out]
    if not survey.is_elementwise or len(data) < 2:
        return
    for position in data:
        shapes = [[] if at == position else operand.shape for at, operand in enumerate(operands)]
        for narrow, wide in _WIDER:
            dtypes = [narrow if operand.is_data else operand.tensor.dtype for operand in operands]
            dtypes[position] = wide
            sample = redrawn(survey.plain, styles.usual, dtypes, shapes)
            yield with_and_without_gradients([sample], with_gradients=wide in _DIFFERENTIATED)


def _large(survey: Survey, *, fully: bool) -> Iterator[Wish]:
    ways = survey.ways if fully else survey.ways[:1]
    for way in ways:
        yield with_and_without_gradients(
            _at(way, PARALLEL, None), with_gradients=fully and way is ways[-1] and not survey.is_elementwise
        )
    if not fully or survey.is_elementwise:
        return
    for way in ways[:1]:
        yield map(Call, _at(way, PARALLEL, "int64"))
        if not invariants.is_by_lapack(survey.sample.schema):  # The factors of a matrix of rank one are left open.
            yield map(Call, _at(way, PARALLEL, None, [styles.tenths]))
        for dtype in HALF_DTYPES:
            yield map(Call, _at(way, _LONG_SUM, dtype, [styles.unit]))
        for dtype, style in _LARGE_AT_EDGES:
            if style in styles.unusual(survey.sample):
                yield map(Call, _at(way, PARALLEL, dtype, [style]))


def _short(survey: Survey) -> Iterator[Wish]:
    """A dimension that is empty, or has one element."""
    for way in survey.ways:
        yield map(Call, [way.growth.at(0, styles.usual)])
        if not survey.is_elementwise:
            yield map(Call, [way.growth.at(1, styles.usual)])


def _laid_out(survey: Survey) -> Iterator[Wish]:
    samples = list(layouts.all_at_once(survey.plain, layouts.transposed))
    samples += layouts.one_at_a_time(survey.plain, layouts.with_gaps)
    if survey.image:
        samples += layouts.all_at_once(survey.image, layouts.channels_last)
        samples += layouts.one_at_a_time(survey.image, layouts.channels_last)
    if survey.is_elementwise:
        block = growth.folded(survey.ways[0].growth, 2, 1, None).at(_VECTOR_IN_HALF, styles.usual)
        samples += layouts.all_at_once(block, layouts.with_a_plausible_one)
    for way in () if survey.is_elementwise else survey.ways[:1]:
        samples += layouts.all_at_once(
            way.growth.at(min(_VECTOR_IN_HALF, way.longest), styles.usual), layouts.with_gaps
        )
    if survey.one_channel:
        samples += layouts.one_at_a_time(survey.one_channel, layouts.both_ways)
    for sample in samples:
        yield with_and_without_gradients([sample], with_gradients=True)


def _on_views(survey: Survey) -> Iterator[Wish]:
    """A product of matrices hands a library flags for these, where an elementwise kernel is given a copy."""
    if survey.is_elementwise:
        return
    for view, dtype in ((View.CONJUGATED, "complex64"), (View.ONE_COLUMN_REPEATED, None)):
        sample = filled(survey.plain, styles.usual, dtype)
        for laid_out in (sample, *layouts.all_at_once(sample, layouts.transposed)):
            for viewed in views.one_at_a_time(laid_out, view):
                yield with_and_without_gradients([viewed], with_gradients=True)


def _with_one_tensor_twice(survey: Survey) -> Iterator[Wish]:
    """Only an elementwise kernel may write to what it reads."""
    if mutates_first(survey.sample.schema) and not survey.is_elementwise:
        return
    tensors = survey.plain.tensors
    data = [operand for operand in operands_of(survey.plain) if operand.is_data and operand.name in tensors]
    for earlier, later in pairwise(data):
        if earlier.shape == later.shape and later.is_resizable:
            twice = survey.plain.changed({later.name: Computed(survey.plain.text_of(earlier.name))})
            yield map(Call, [twice])


def _converting(survey: Survey) -> Iterator[Wish]:
    """With each value of a `dtype` or a `layout` argument."""
    samples = [survey.plain]
    if not survey.is_elementwise and invariants.takes_any_value(survey.sample.schema):
        samples.append(next(vectors(survey, "float32", [styles.convertible])))
    for sample in samples:
        for converting in by_dtype_argument(sample):
            yield map(Call, [converting])
    for converting in by_layout_argument(survey.plain):
        yield map(Call, [converting])


def _over_its_input(survey: Survey) -> Iterator[Wish]:
    """An `out` may be the first operand itself, and be written while that is still read."""
    if {"self", "out"} <= survey.sample.tensors.keys() and survey.is_elementwise:
        over = {"out": Computed(survey.sample.text_of("self"))}
        yield (Call(sample.changed(over)) for sample in vectors(survey, "float32", [styles.usual]))


def _into_resized(survey: Survey) -> Iterator[Wish]:
    """An empty `out` is resized, whatever its rank. One of another dtype is also written through a temporary."""
    if "out" not in survey.plain.tensors:
        return
    out = survey.plain.tensors["out"]
    deeper = values.Tensor(out.dtype, [0, 1, *out.shape, 1], values=[])
    for sample in islice(layouts.one_at_a_time(survey.plain, layouts.with_gaps), 1):
        yield map(Call, [sample.changed({"out": deeper})])
    for dtype in _DTYPES_OF_OUTS:
        yield map(Call, [survey.plain.changed({"out": values.Tensor(dtype, [0], values=[])})])


def retyped_in_code(sample: Sample, old: str, new: str, *inputs: values.Value) -> Sample:
    changes: dict[str, Given] = {}
    for name, given in sample.arguments.items():
        if isinstance(given, Computed) and old in given.template:
            changes[name] = Computed(given.template.replace(old, new), given.inputs + inputs)
    return sample.changed(changes)


def with_dtype_argument(sample: Sample, dtype: str) -> Sample:
    return sample.changed({"dtype": Computed("{0}", (DTYPES[dtype],))})


def by_dtype_argument(sample: Sample, dtypes: Iterable[str] = tuple(DTYPES)) -> Iterator[Sample]:
    if "dtype" in sample.schema.by_name and not has_out(sample.schema):
        for dtype in dtypes:
            yield with_dtype_argument(sample, dtype)


def by_layout_argument(sample: Sample) -> Iterator[Sample]:
    if "layout" in sample.schema.by_name and not has_out(sample.schema):
        for layout in _SPARSE_LAYOUTS:
            yield sample.changed({"layout": Computed("{0}", (layout,))})


def of_first_call(survey: Survey, *, is_first_overload: bool) -> Iterator[Wish]:
    """An `out=` form has the kernels of the form without, so it gets few dtypes, and every layout."""
    is_out = has_out(survey.sample.schema)
    dtypes: Iterable[str] = DTYPES if is_first_overload else _MAIN_DTYPES
    if is_out:
        dtypes = _FEW_DTYPES
    for dtype in dtypes:
        yield _in_dtype(survey, dtype, VECTORS_IN_HALF if is_first_overload else _VECTOR_IN_HALF)
    yield from _mixed(survey)
    yield from _large(survey, fully=not is_out)
    yield from _laid_out(survey)
    yield map(Call, vectors(survey, "float32", styles.around_scalars(survey.sample)))
    if is_out:
        yield from _over_its_input(survey)
        yield from _into_resized(survey)
        return
    yield from _short(survey)
    yield from _on_views(survey)
    yield from _with_one_tensor_twice(survey)
    yield from _with_rare_values(survey)
    yield from _with_scalar(survey)
    yield from _with_wider_scalar(survey)
    if is_first_overload:
        yield from _converting(survey)
    signed = retyped_in_code(survey.plain, "torch.quint8", "torch.qint8")
    if signed != survey.plain:
        yield map(Call, [signed])


def against_impostors(surveys: list[Survey]) -> Iterator[Wish]:
    """More calls, to be tried while an identity or a constant would pass the others."""
    for survey in surveys:
        for dtype in ("float32", "complex64", "bool"):
            for style in (*styles.for_call(survey.sample), styles.zeros):
                yield map(Call, vectors(survey, dtype, [style]))
