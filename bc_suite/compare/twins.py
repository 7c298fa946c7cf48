"""Comparing archives that spell one call with and without a field."""

import re
from collections.abc import Iterator

from msgspec import structs

from bc_suite.compare import graphs
from bc_suite.compare.difference import Difference
from bc_suite.compare.outputs import Comparison
from bc_suite.findings import Finding, make
from bc_suite.golden.corpus import Twin
from bc_suite.golden.graph import DEFAULT_MARK
from bc_suite.golden.values import map_tensors
from bc_suite.readers.observation import Observation, Outcome

IDS = frozenset({"twin-graph", "twin-output", "field-ignored"})
# Spellings that mean the same as leaving the field out. It applies to twins only, never to a snapshot.
SAME_AS_ABSENT = {"pin_memory": ("None", "False")}
_NEUTRAL = re.compile("|".join(rf", {field}=({'|'.join(values)})(?=[,)])" for field, values in SAME_AS_ABSENT.items()))


def _plain(graph: str) -> str:
    return _NEUTRAL.sub("", re.sub(rf"{re.escape(DEFAULT_MARK)}(?=[,)])", "", graph))


def spelling(field: str | None, graph: str | None) -> str | None:
    """`pin_memory=False` if the graph gives the field a value other than its default."""
    match = re.search(rf"\b{re.escape(field or '')}=(\w+)(?=[,)])", graph) if field and graph else None
    return match[0] if match else None


def _differences(anchor: Outcome, own: Outcome, comparison: Comparison) -> list[Difference]:
    if anchor.error is None and own.error is None:
        return list(comparison.values("output", anchor.output, own.output))
    return (
        [] if anchor.error and own.error else [Difference("run-error", "output", "one raises and the other does not")]
    )


def compare(twin: Twin, name: str, anchor: Observation, own: Observation, comparison: Comparison) -> Iterator[Finding]:
    """`own` against `anchor`, the observation of the fixture called `name`."""
    if anchor.graph and own.graph:
        left, right = _plain(anchor.graph), _plain(own.graph)
        if twin.kind == "same" and left != right:
            detail = graphs.diff(left, right, (name, "this archive"))
            yield make("twin-graph", f"the graph differs from that of its twin {name}", detail=detail)
        elif twin.kind != "same" and left == right:
            yield make("field-ignored", f"{twin.field} is lost on loading: the graph equals that of {name}")
    if not (anchor.examples and own.examples):
        return
    expected, seen = anchor.first, own.first
    if twin.kind == "pinned":
        expected = structs.replace(
            expected, output=map_tensors(expected.output, lambda t: structs.replace(t, pinned=True))
        )
    differences = _differences(expected, seen, comparison)
    if twin.kind != "contrast":
        yield from (each.finding(id="twin-output", lead=f"against its twin {name}, ") for each in differences)
    elif not differences:
        yield make("field-ignored", f"{twin.field} has no effect: the outputs equal those of {name}")
