"""Finding out, by trying, how a sample call may be resized."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bc_suite.golden import values
from bc_suite.golden.values import tensors_in
from bc_suite.readers.observation import Outcome
from bc_suite.readers.workers import Worker
from generators.operators.samples import Sample
from generators.paths import growth, layouts, styles, trials, vacuity
from generators.paths.growth import Growth
from generators.paths.operands import filled, operands_of, with_operands
from generators.paths.trials import Call

_SHORT, _LONGER = 19, 37
_MOST_RESULTS = 200_000
_MOST_TRIED = 1_000_000
# Their time grows with the square of a length, or faster, though their results don't.
_SLOW = re.compile(r"multilabel|attention|^cov|corrcoef|matrix_exp|eig|svd|pinv|lstsq|nuclear|matrix_rank|linalg_cond")
_MOST_WHEN_SLOW = 131
# That of a larger matrix lies at the edge of float32, where each LAPACK overflows in its own place.
_DETERMINANT = re.compile(r"det$")
# Those of a larger one that is not symmetric differ between builds by more than the tolerance.
_EIGENVALUES = re.compile(r"eig(vals)?$")


class Way(NamedTuple):
    """A growth that the operator accepts, up to a length at which the call is still cheap.

    The number of results grows with the length to the power of `degree`.
    """

    growth: Growth
    longest: int
    degree: int

    def length_for(self, elements: int) -> int:
        return min(self.growth.length_for(elements), self.longest)


@dataclass(frozen=True)
class Survey:
    """`plain` is the sample with drawn data, and `image` one with channels. Each `out` of theirs has its full size."""

    sample: Sample
    plain: Sample
    image: Sample | None
    ways: list[Way]
    is_elementwise: bool
    one_channel: Sample | None = None

    def is_telling(self, worker: Worker) -> bool:
        """A call may do nothing whatever its elements, as `hardshrink` does with a threshold of 0."""
        (outcome,) = trials.run_samples(worker, [self.plain])
        return _tells(self.plain, outcome)


def result_count(outcome: Outcome) -> int:
    return sum(math.prod(tensor.shape) for tensor in tensors_in(outcome.output))


def first_way(worker: Worker, growths: Iterable[Growth], lengths: tuple[int, int] = (_SHORT, _LONGER)) -> Way | None:
    """The first that works at both lengths."""
    least, most = lengths
    for candidate in growths:
        if candidate.elements_at(most) > _MOST_TRIED:
            continue
        (short,) = trials.run_samples(worker, [candidate.at(least, styles.usual)])
        if short.error:
            continue
        (longer,) = trials.run_samples(worker, [candidate.at(most, styles.usual)])
        # A result for each element, as `unbind` has, is too much to store.
        if longer.error or len(short.tensors) != len(longer.tensors):
            continue
        results = max(result_count(longer), 1)
        degree = round(math.log(results / max(result_count(short), 1), most / least))
        longest = most * (_MOST_RESULTS / results) ** (1 / degree) if degree > 0 else _MOST_RESULTS
        name = candidate.sample.schema.name
        if _SLOW.search(name):
            longest = min(longest, _MOST_WHEN_SLOW)
        if (_DETERMINANT.search(name) and degree == 0) or _EIGENVALUES.search(name):
            longest = _LONGER
        return Way(candidate, int(longest) | 1, degree)
    return None


def with_full_outs(sample: Sample, outcome: Outcome) -> Sample:
    """An `out` that torch need not resize keeps its strides, and shows an element that is not written."""
    results = iter(tensors_in(*outcome.mutated.values()))
    tensors = []
    for operand in operands_of(sample):
        result = next(results, None) if operand.is_out else None
        if result is None or result.dtype.startswith("q"):
            tensors.append(operand.tensor)
        else:
            tensors.append(values.drawn(styles.stale(result.dtype), result.dtype, result.shape))
    return with_operands(sample, tensors)


def with_gaps_in_outs(worker: Worker, samples: Iterable[Sample]) -> Iterator[Sample]:
    """Those that run and have several results, each with an `out` that holds them apart."""
    for sample in samples:
        (outcome,) = trials.run_samples(worker, [sample])
        if outcome.error is None and result_count(outcome) > 1:
            outs = [position for position, operand in enumerate(operands_of(sample)) if operand.is_out]
            yield layouts.laid_out(with_full_outs(sample, outcome), layouts.with_gaps, outs)


def _tells(sample: Sample, outcome: Outcome) -> bool:
    evidence = vacuity.Evidence(Call(sample).invocation.inputs, outcome.output)
    return outcome.error is None and vacuity.is_telling(sample.schema, evidence)


def _first_sample(worker: Worker, samples: Iterable[Sample]) -> Sample | None:
    """The first that tells something, or else the first that runs."""
    fallback = None
    for sample in samples:
        (outcome,) = trials.run_samples(worker, [sample])
        if outcome.error is not None:
            continue
        if _tells(sample, outcome):
            return with_full_outs(sample, outcome)
        fallback = fallback or with_full_outs(sample, outcome)
    return fallback


def _first_shaped(worker: Worker, growths: Iterable[Growth], length: int) -> Sample | None:
    return _first_sample(worker, (each.at(length, style) for each in growths for style in styles.for_call(each.sample)))


def _is_elementwise(worker: Worker, flat: Growth) -> bool:
    """Whether each element of its result comes from those in the same place, as far as shapes show."""
    if any(argument.name.startswith("dim") for argument in flat.sample.schema.arguments):
        return False
    (outcome,) = trials.run_samples(worker, [growth.folded(flat, 2, 3, None).at(5, styles.usual)])
    shapes = [tensor.shape for tensor in tensors_in(outcome.output)]
    return shapes[:1] == [[2, 3, 5]]


def survey(worker: Worker, sample: Sample) -> Survey:
    refilled = (filled(sample, style) for style in (*styles.for_call(sample), styles.kept))
    plain = _first_sample(worker, refilled) or sample
    leader = growth.leader_of(sample)
    if leader is None:
        return Survey(sample, plain, None, [], is_elementwise=False)
    flat = first_way(worker, growth.flat(sample, leader))
    if flat and _is_elementwise(worker, flat.growth):
        matrix = _first_shaped(worker, [growth.folded(flat.growth, 3, None)], 5)
        image = _first_shaped(worker, [growth.folded(flat.growth, 2, None, 2, 3)], _SHORT)
        return Survey(sample, matrix or plain, image, [flat], is_elementwise=True)
    if flat and not leader.shape:
        plain = _first_shaped(worker, [flat.growth], _SHORT) or plain
    last = first_way(worker, growth.along(sample, leader, len(leader.shape) - 1))
    first = first_way(worker, growth.along(sample, leader, 0))
    ways = {way.growth.shapes: way for way in (flat, last, first) if way}
    image = _first_shaped(worker, growth.images(sample, leader), _SHORT)
    one_channel = _first_shaped(worker, growth.images(sample, leader), 1) if len(leader.shape) == 4 else None
    return Survey(sample, plain, image, list(ways.values()), is_elementwise=False, one_channel=one_channel)
