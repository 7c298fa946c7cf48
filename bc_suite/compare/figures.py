"""Whether a difference matters: how many calls have it, how large it is, and how often it changes the top class."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import ClassVar, Literal, NamedTuple

from bc_suite.compare.deviations import Deviation, deviations
from bc_suite.compare.difference import CallAt, Difference
from bc_suite.compare.runs import plays
from bc_suite.golden.record import Golden
from bc_suite.readers.observation import Observation

_MOST_OUTPUTS = 20


@dataclass(frozen=True)
class TopClass:
    """Of how many rows of class scores, one for each item of a batch, the highest is another."""

    changed: int
    of: int


@dataclass(frozen=True)
class OutputFigures:
    """One output over all calls. A call's error is the most by which one of the output's values is off.

    `worst` is the call with the `largest` error, `typical` is the median, and `magnitude` the greatest recorded value.
    In `not_finite` calls, NaN or an infinity came or went, which those leave out. `top_class` is None unless the output
    can be class scores. `errors` has each call's, or None where its values could not be compared. Those of `estimated`
    calls are from a sketch, and may be higher. `top_changes` says of each call whether a top class changes.
    """

    JSON_KEYS: ClassVar = (
        "method", "output", "largest", "worst", "typical", "magnitude", "not_finite", "estimated", "top_class",
    )  # fmt: skip

    method: str
    output: str
    largest: float
    worst: str
    typical: float
    magnitude: float
    not_finite: int
    estimated: int
    top_class: TopClass | None
    errors: list[float | None] = field(repr=False)
    top_changes: list[bool] = field(repr=False)


@dataclass(frozen=True)
class Figures:
    """Of `calls` calls, those that are `differing` fail the comparison. `outputs` are those that are not identical.

    `fails` says of each call whether it is among them.
    """

    JSON_KEYS: ClassVar = ("unit", "calls", "differing", "outputs")

    unit: Literal["call", "request"]
    calls: int
    differing: list[str]
    outputs: list[OutputFigures]
    fails: list[bool] = field(repr=False)


class _Output(NamedTuple):
    method: str
    path: str


def of(golden: Golden, seen: Observation, differences: list[Difference]) -> Figures | None:
    """`differences` are what comparing the two gave. None if every output is identical, and every call matches."""
    names = _names(golden)
    failed = {names[at] for difference in differences if difference.counts for at in difference.calls if at in names}
    worst: dict[_Output, dict[str, Deviation]] = defaultdict(dict)
    for at, output, deviation in _deviations(golden, seen):
        if at in names:
            so_far = worst[output].get(names[at], deviation)
            worst[output][names[at]] = max(so_far, deviation, key=Deviation.gravity)

    in_order = list(dict.fromkeys(names.values()))
    outputs = []
    for output, by_call in worst.items():
        if any(deviation.error or deviation.not_finite for deviation in by_call.values()):
            outputs.append(_summed_up(output, by_call, in_order))
    if not (failed or outputs):
        return None
    differing = [name for name in in_order if name in failed]
    fails = [name in failed for name in in_order]
    return Figures(
        "request" if golden.request_folder else "call", len(in_order), differing, outputs[:_MOST_OUTPUTS], fails
    )


def _names(golden: Golden) -> dict[CallAt, str]:
    """The calls that the figures are about: the requests if there are any, since made-up calls would skew them."""
    requests, others = {}, {}
    for number, example in enumerate(golden.examples):
        for step, call in enumerate(example.calls):
            if call.request:
                requests[CallAt(number, step)] = call.request.name
            elif len(example.calls) > 1:
                others[CallAt(number, step)] = f"example {number + 1}, call {step + 1}"
            else:
                others[CallAt(number, step)] = f"example {number + 1}"
    return requests or others


def _deviations(golden: Golden, seen: Observation) -> Iterator[tuple[CallAt, _Output, Deviation]]:
    for play in plays(golden, seen):
        if play.outcome.error is None and not play.expected.raises:
            for path, deviation in deviations("output", play.expected.output, play.outcome.output):
                yield play.at, _Output(play.call.method, path), deviation


def _summed_up(output: _Output, by_call: dict[str, Deviation], calls: list[str]) -> OutputFigures:
    errors = {name: deviation.error for name, deviation in by_call.items()}
    worst = max(errors, key=errors.__getitem__)
    top_class = _top_class(list(by_call.values()))
    with_other_top = {name for name, deviation in by_call.items() if top_class and deviation.tops_changed}
    return OutputFigures(
        method=output.method,
        output=output.path,
        largest=errors[worst],
        worst=worst,
        typical=median(errors.values()),
        magnitude=max(deviation.magnitude for deviation in by_call.values()),
        not_finite=sum(deviation.not_finite for deviation in by_call.values()),
        estimated=sum(deviation.is_estimate for deviation in by_call.values()),
        top_class=top_class,
        errors=[errors.get(name) for name in calls],
        top_changes=[name in with_other_top for name in calls],
    )


def _top_class(of_calls: list[Deviation]) -> TopClass | None:
    """A model has as many classes in every call."""
    classes = {deviation.classes for deviation in of_calls}
    if len(classes) > 1 or 0 in classes:
        return None
    return TopClass(sum(each.tops_changed for each in of_calls), sum(each.rows for each in of_calls))
