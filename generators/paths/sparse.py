"""The same call on sparse operands, for which an operator has kernels that share nothing with its dense one."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from msgspec import structs

from bc_suite.readers.workers import Worker
from generators.operators.samples import Computed, Sample, has_out
from generators.paths import growth, styles, trials, views
from generators.paths.operands import filled, operands_of, with_operands
from generators.paths.survey import Survey
from generators.paths.trials import Call, Wish, with_and_without_gradients
from generators.paths.views import View

# Each with the kinds of it that a golden can't store.
_LAYOUTS: dict[str, tuple[View, ...]] = {
    "sparse_coo": (View.UNCOALESCED, View.HYBRID),
    "sparse_csr": (View.IN_BLOCKS,),
    "sparse_csc": (),
}
_DTYPES = ("float64", "bfloat16", "complex64", "int64", "bool")
# It trusts a result that says that it is coalesced, as making it dense does not.
_COMPRESSED = "result.to_sparse_csr()"
_MOST_OPERANDS = 3
_MOST_MODES = 8
_NO_KERNEL = "Could not run"
_BY_MKL = re.compile(r"mm_?$|mv_?$|matmul|linear|tensordot|solve|^(add|r?sub)_?$")


def _in_layout(sample: Sample, layout: str, positions: Collection[int]) -> Sample:
    tensors = [operand.tensor for operand in operands_of(sample)]
    for position in positions:
        if position < len(tensors):
            tensors[position] = structs.replace(tensors[position], layout=layout, strides=None)
    return with_operands(sample, tensors)


def _filled_in_layout(sample: Sample, layout: str, positions: Collection[int]) -> Iterator[Sample]:
    """Alternatives. Each matrix of a compressed batch must have as many zeros as the others."""
    for style in (styles.half_zeros, styles.usual, styles.kept):
        yield _in_layout(filled(sample, style), layout, positions)


def _placings(sample: Sample) -> list[tuple[int, ...]]:
    """Which operands are sparse: all of the data, or one."""
    data = []
    for position, operand in enumerate(operands_of(sample)):
        if operand.is_data and operand.shape and not isinstance(sample.arguments[operand.name], Computed):
            data.append(position)
    alone = [(position,) for position in data[:_MOST_OPERANDS]]
    return list(dict.fromkeys([tuple(data), *alone])) if data else []


def _needs_mkl(sample: Sample, layout: str, positions: Collection[int]) -> bool:
    """Builds without it can only add or multiply one compressed operand with dense ones."""
    name = sample.schema.name
    return layout != "sparse_coo" and _BY_MKL.search(name) is not None and (len(positions) > 1 or "solve" in name)


def _viewed(sample: Sample, view: View, positions: Collection[int]) -> Iterator[Sample]:
    operands = operands_of(sample)
    chosen = [operands[position] for position in positions]
    if view is View.IN_BLOCKS and _BY_MKL.search(sample.schema.name):
        return
    if all(operand.name in sample.tensors for operand in chosen):
        yield views.viewed(sample, view, chosen)


def _in_each_dtype(sample: Sample, layout: str, positions: Collection[int]) -> Iterator[Wish]:
    for dtype in _DTYPES:
        yield map(Call, [_in_layout(filled(sample, styles.half_zeros, dtype), layout, positions)])


def _in_other_shapes(survey: Survey, layout: str, positions: Collection[int]) -> Iterator[Wish]:
    for way in survey.ways:
        for length in (0, 1, 37):
            yield map(Call, [_in_layout(way.growth.at(length, styles.half_zeros), layout, positions)])
    if survey.image:
        yield map(Call, _filled_in_layout(survey.image, layout, positions))


def _of_first_call(survey: Survey, layout: str, positions: Collection[int]) -> Iterator[Wish]:
    plain = survey.plain
    yield with_and_without_gradients(_filled_in_layout(plain, layout, positions), with_gradients=True)
    yield map(Call, [_in_layout(filled(plain, styles.zeros), layout, positions)])
    if plain.schema.return_types == ("Tensor",):
        yield map(Call, _filled_in_layout(replace(plain, returned=_COMPRESSED), layout, positions))
    if layout == "sparse_csc" or has_out(survey.sample.schema):  # These mostly call another form's kernels.
        return
    yield from _in_each_dtype(survey.plain, layout, positions)
    yield from _in_other_shapes(survey, layout, positions)
    for view in _LAYOUTS[layout]:
        yield map(Call, _viewed(filled(survey.plain, styles.half_zeros), view, positions))


def wishes(worker: Worker, survey: Survey, modes: list[Sample]) -> Iterator[Wish]:
    if survey.sample.schema.namespace != "aten" or growth.leader_of(survey.sample) is None:
        return
    for layout in _LAYOUTS:
        for positions in _placings(survey.plain):
            if _needs_mkl(survey.sample, layout, positions):
                continue
            (outcome,) = trials.run_samples(worker, [_in_layout(survey.plain, layout, positions)])
            if outcome.error is None:
                yield from _of_first_call(survey, layout, positions)
            elif _NO_KERNEL in outcome.error:
                continue
            for mode in modes[1:_MOST_MODES]:
                yield map(Call, _filled_in_layout(mode, layout, positions))
