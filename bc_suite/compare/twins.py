"""Comparing archives that spell one call with and without a field."""

import re
from collections.abc import Iterator

from msgspec import structs

from bc_suite.compare import graphs, runs
from bc_suite.compare.difference import Difference
from bc_suite.compare.outputs import Comparison
from bc_suite.findings import Finding, make
from bc_suite.golden.corpus import Twin
from bc_suite.golden.graph import DEFAULT_MARK
from bc_suite.golden.values import Dict, Tensor, map_tensors, tensors_in
from bc_suite.readers.observation import Observation, Outcome

IDS = frozenset({"twin-graph", "twin-output", "field-ignored"})
_DEFAULT_MARKS = re.compile(rf"{re.escape(DEFAULT_MARK)}(?=[,)])")
# An argument's value in a graph: up to the first comma or bracket that is not inside a string, a list or a call.
_VALUE = r"""(?:"(?:[^"\\]|\\.)*"|\[[^\]]*\]|\([^)]*\)|[^,()\[\]"])+"""


def spelling(field: str | None, graph: str | None) -> str | None:
    """`pin_memory=False` if the graph gives the field a value other than its default."""
    if not field or not graph:
        return None
    for match in re.finditer(rf"\b{re.escape(field)}={_VALUE}", graph):
        if not match[0].endswith(DEFAULT_MARK):
            return match[0]
    return None


def _without(field: str | None, graph: str) -> str:
    if field is None:
        return graph
    return re.sub(rf"(, )?\b{re.escape(field)}={_VALUE}", "", graph)


def _compare_graphs(twin: Twin, name: str, anchor: str, own: str) -> Iterator[Finding]:
    anchor, own = _DEFAULT_MARKS.sub("", anchor), _DEFAULT_MARKS.sub("", own)
    if twin.kind == "same":
        # The corpus says that this spelling changes nothing, and the fixture's snapshot holds the spelling itself.
        anchor, own = _without(twin.field, anchor), _without(twin.field, own)
        if anchor != own:
            detail = graphs.diff(anchor, own, (name, "this archive"))
            yield make("twin-graph", f"the graph differs from that of its twin {name}", detail=detail)
    elif anchor == own:
        yield make("field-ignored", f"{twin.field} is lost on loading: the graph equals that of {name}")
    elif twin.kind == "pinned" and f"{twin.field}=True" not in own:
        yield make("field-ignored", f"{twin.field} is lost on loading: the graph does not have it as True")


def _pinned(tensor: Tensor) -> Tensor:
    return structs.replace(tensor, pinned=True)


def _differences(expected: Outcome, seen: Outcome, comparison: Comparison) -> list[Difference]:
    if expected.error is None and seen.error is None:
        changed_inputs = [Dict(list(outcome.mutated.items())) for outcome in (expected, seen)]
        return [
            *comparison.values("output", expected.output, seen.output),
            *comparison.values("changed inputs", *changed_inputs),
        ]
    if expected.error and seen.error:
        return []
    if seen.error:
        return [runs.raised("run-error", "only this one raises", seen.error)]
    return [Difference("run-error", "output", "only the twin raises")]


def _has_elements(outcome: Outcome) -> bool:
    return any(tensor.has_elements for tensor in tensors_in(outcome.output))


def _compare_outputs(twin: Twin, name: str, anchor: Outcome, own: Outcome, comparison: Comparison) -> Iterator[Finding]:
    if twin.kind == "pinned":
        anchor = structs.replace(anchor, output=map_tensors(anchor.output, _pinned))
    differences = _differences(anchor, own, comparison)
    if twin.kind != "contrast":
        for difference in differences:
            yield difference.finding(id="twin-output", lead=f"against its twin {name}, ")
        return
    # Uninitialised elements are never read, so a field that initialises them shows by their being there.
    initialises = _has_elements(own) and not _has_elements(anchor)
    if not differences and not initialises:
        yield make("field-ignored", f"{twin.field} has no effect: the outputs equal those of {name}")


def compare(twin: Twin, name: str, anchor: Observation, own: Observation, comparison: Comparison) -> Iterator[Finding]:
    """`own` against `anchor`, the observation of the fixture called `name`."""
    if anchor.graph and own.graph:
        yield from _compare_graphs(twin, name, anchor.graph, own.graph)
    if anchor.examples and own.examples:
        yield from _compare_outputs(twin, name, anchor.first, own.first, comparison)
