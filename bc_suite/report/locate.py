"""The text of `locate`."""

from collections.abc import Iterator

from bc_suite.findings import count
from bc_suite.jobs.locate import LocateReport
from bc_suite.report.terminal import Line
from bc_suite.report.text import COLOURS, finding_lines

_MOST_SHOWN = 10


def _summary(report: LocateReport) -> str:
    changed = report.changed
    if report.verdict == "unchecked":
        outcome = "Could not tell what changed"
    elif changed:
        outcome = f"{count(len(changed), 'call')} changed"
    else:
        outcome = "No call changed"
    compared = f"{count(report.calls, 'call')} compared, {report.rounded:,} differing only by rounding"
    return f"{outcome} from torch {report.old_torch} to {report.torch}: {compared}."


def locate_lines(report: LocateReport, scripts: list[str], *, verbose: bool) -> Iterator[Line]:
    """`scripts` are the repros that were written."""
    yield [(report.archive, "bold")]
    changed = report.changed
    shown = changed if verbose else changed[:_MOST_SHOWN]
    for call in shown:
        yield from finding_lines(call)
    if len(shown) < len(changed):
        yield f"  ... and {len(changed) - len(shown):,} more (-v lists them)"
    for finding in report.findings:
        if finding not in changed:
            yield from finding_lines(finding, brief=not verbose)
    yield ""
    yield [(_summary(report), COLOURS[report.verdict])]
    for script in scripts:
        yield f"Wrote {script}"
    if not scripts and any(call.repro for call in changed):
        yield "For a script that shows a change with only torch, add --repros FOLDER."
