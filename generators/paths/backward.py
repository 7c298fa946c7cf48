"""Calls whose result is used further, so that its gradient comes back to the kernel in another layout."""

from collections.abc import Iterator
from dataclasses import replace

from generators.operators import invariants
from generators.operators.samples import Sample
from generators.paths.operands import operands_of
from generators.paths.survey import Survey
from generators.paths.wishes import Wish, with_and_without_gradients

_EXPANDED = "result.sum()"
_TRANSPOSED = "result.transpose(0, -1)"
_CHANNELS_LAST = "result.permute(0, 2, 3, 1)"


def _differentiated(sample: Sample, returned: str) -> Wish:
    calls = with_and_without_gradients([replace(sample, returned=returned)], with_gradients=True)
    return (call for call in calls if call.is_differentiated)


def wishes(survey: Survey) -> Iterator[Wish]:
    schema = survey.sample.schema
    if schema.return_types != ("Tensor",) or invariants.is_view(schema) or invariants.is_by_lapack(schema):
        return
    yield _differentiated(survey.plain, _EXPANDED)
    yield _differentiated(survey.plain, _TRANSPOSED)
    if survey.image and not survey.is_elementwise and len(operands_of(survey.image)[0].shape) == 4:
        yield _differentiated(survey.image, _CHANNELS_LAST)
