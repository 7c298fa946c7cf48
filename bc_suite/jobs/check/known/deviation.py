"""Where a run leaves its golden, in the form in which that is frozen; and the golden with that put in."""

from collections.abc import Collection, Iterator
from math import prod

from msgspec.structs import replace

from bc_suite.compare import digests, runs
from bc_suite.compare.outputs import Comparison
from bc_suite.golden.known import KnownCall, KnownRun
from bc_suite.golden.record import Example, Expected, Golden, RecordedCall
from bc_suite.golden.values import INLINE_ELEMENTS, Tensor, Value, from_array, tensors_in
from bc_suite.jobs.check.as_seen import same_error
from bc_suite.jobs.check.ways import LoaderRun
from bc_suite.readers.observation import Observation, Outcome, Played

_MOST_KEPT_WHOLE = 32


def deviation(run: LoaderRun, comparison: Comparison, ignored: Collection[str]) -> KnownRun:
    """A difference whose id is `ignored` is none."""
    if run.seen is None:
        return KnownRun(dies=True)
    if run.seen.load_error is not None:
        return KnownRun(rejected=same_error(run.golden.rejected if run.golden else [], run.seen.load_error))
    calls = []
    for number, example, plays in played_examples(run.golden, run.seen):
        in_each_mode = [example.in_mode(mode) for mode in example.modes]
        for step in range(len(example.calls)):
            recorded = [in_mode.calls[step] for in_mode in in_each_mode]
            outcomes = [[outcomes[step] for outcomes in played.rounds] for played in plays]
            if any(_differs(*pair, comparison, ignored) for pair in zip(recorded, outcomes, strict=True)):
                calls.append(_known_call(number, step, recorded, outcomes))
    return KnownRun(calls=calls)


def played_examples(golden: Golden | None, seen: Observation) -> Iterator[tuple[int, Example, list[Played]]]:
    """Each example that has results and was run, with its number and its play in each mode."""
    if golden is None or golden.needs_accelerator or not seen.examples:
        return
    plays = iter(seen.examples)
    for number, example in enumerate(golden.examples):
        yield number, example, [next(plays) for _ in example.modes]


def overlaid(golden: Golden, known: KnownRun, unspecified: Collection[str]) -> Golden:
    """Every other call keeps its recorded result. The methods that are `unspecified` have none."""
    known_calls = {(call.example, call.step, call.method): call for call in known.calls}
    examples = []
    for number, example in enumerate(golden.examples):
        calls = []
        for step, call in enumerate(example.calls):
            known_call = known_calls.get((number, step, call.method))
            if call.method in unspecified:
                calls.append(replace(call, results=[None], no_grad_results=[]))
            elif known_call:
                calls.append(replace(call, results=known_call.results, no_grad_results=known_call.no_grad_results))
            else:
                calls.append(call)
        examples.append(replace(example, calls=calls))
    return replace(golden, examples=examples)


def _differs(call: RecordedCall, outcomes: list[Outcome], comparison: Comparison, ignored: Collection[str]) -> bool:
    for turn, outcome in enumerate(outcomes):
        expected = call.results[turn % len(call.results)]
        differences = runs.outcome(call, expected, outcome, comparison) if expected else ()
        if any(difference.id not in ignored for difference in differences):
            return True
    return False


def _known_call(example: int, step: int, recorded: list[RecordedCall], outcomes: list[list[Outcome]]) -> KnownCall:
    """`recorded` has the call in each mode, and `outcomes` what it gave in each round of each."""
    results, *others = [_results(*pair) for pair in zip(recorded, outcomes, strict=True)]
    known = KnownCall(method=recorded[0].method, example=example, step=step, results=results)
    if others and others[0] != [result and result.without_grad() for result in results]:
        known.no_grad_results = others[0]
    gradient_error = outcomes[0][0].gradient_error
    if gradient_error is not None and recorded[0].first.gradients:
        known.backward_raises = same_error([], gradient_error)
    return known


def _results(call: RecordedCall, outcomes: list[Outcome]) -> list[Expected | None]:
    """One for each round, or one for all."""
    results: list[Expected | None] = []
    for turn, outcome in enumerate(outcomes):
        recorded = call.results[turn % len(call.results)]
        results.append(recorded and _expected(outcome, recorded))
    return results[:1] if all(result == results[0] for result in results) else results


def _expected(outcome: Outcome, recorded: Expected) -> Expected:
    """What is kept of an outcome."""
    if outcome.error is not None:
        return Expected(raises=same_error(recorded.raises, outcome.error))
    gradients: dict[str, Value] = {}
    if outcome.gradient_error is None:
        # By the golden's names, so that a gradient which is gone is held to that.
        gradients = {name: outcome.gradients.get(name) for name in recorded.gradients}
    expected = Expected(output=outcome.output, mutated=outcome.mutated, gradients=gradients)
    tensors = tensors_in(recorded.output, *recorded.mutated.values(), *recorded.gradients.values())
    return expected.with_tensors(_abridged if any(tensor.digest for tensor in tensors) else _short)


def _abridged(tensor: Tensor) -> Tensor:
    """For a call whose golden makes do with digests."""
    is_large = tensor.has_elements and prod(tensor.shape) > _MOST_KEPT_WHOLE
    return digests.digested(tensor) if is_large else _short(tensor)


def _short(tensor: Tensor) -> Tensor:
    is_small = tensor.has_elements and prod(tensor.shape) <= INLINE_ELEMENTS
    return replace(tensor, values=from_array(tensor.array()).values, data=None) if is_small else tensor
