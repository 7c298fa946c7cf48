"""The text of `record`."""

from collections.abc import Iterator

from bc_suite.jobs.record import Recording
from bc_suite.report.terminal import Line
from bc_suite.report.text import finding_lines


def lines(recording: Recording) -> Iterator[Line]:
    yield from recording.calls
    if recording.stateful and recording.requests:
        yield "The model keeps state between calls. The requests were made in the order of their names, on one load."
    elif recording.stateful:
        yield "The model keeps state between calls, so each repeat was recorded too."
    for finding in recording.findings:
        yield from finding_lines(finding, "")
    if recording.requests:
        yield "The golden does not copy the requests: keep their folder in the same place relative to it."
    where = "" if recording.device == "cpu" else f", on {recording.device}"
    yield [(f"Recorded {recording.golden} under torch {recording.torch}{where}", "green")]
