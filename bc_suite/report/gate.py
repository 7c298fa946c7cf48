"""The text of the gate's report."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from bc_suite.findings import Finding, count
from bc_suite.jobs.gate import GateReport
from bc_suite.report.terminal import Line
from bc_suite.report.text import COLOURS, finding_lines, prose

_SHOWN_IN_FULL = {"error": 10, "warning": 1, "note": 1}
_MOST_NAMED = 12


def summary(report: GateReport) -> str:
    tally = Counter(finding.severity for finding in report.findings)
    counts = [count(tally[severity], severity) for severity in ("error", "warning", "note") if tally[severity]]
    return (
        f"{report.candidate} against baseline {report.baseline}: "
        f"{report.changed:,} of {count(report.compared, 'schema')} changed; {', '.join(counts) or 'no findings'}"
    )


def _others(findings: list[Finding]) -> Iterator[Line]:
    """Findings of one kind, by operator alone. Every error is named."""
    first = findings[0]
    names = [str(finding.operator).removeprefix("aten::") for finding in findings]
    if first.severity != "error" and len(names) > _MOST_NAMED:
        names = [*names[:_MOST_NAMED], "..."]
    yield [
        (first.severity, COLOURS[first.severity]),
        (f" [{first.id}]", "bold"),
        (f" on {len(findings):,} more (-v shows each):", ""),
    ]
    yield from prose(", ".join(names), "  ")


def lines(report: GateReport, *, verbose: bool) -> Iterator[Line]:
    for (severity, _), group in groupby(report.findings, key=lambda finding: (finding.severity, finding.id)):
        findings = list(group)
        shown = len(findings) if verbose else _SHOWN_IN_FULL[severity]
        for finding in findings[:shown]:
            yield from finding_lines(finding, "", brief=not verbose)
        if findings[shown:]:
            yield from _others(findings[shown:])
    if report.waivers:
        yield ""
        yield [("# If these breaks are meant, add this to a known-breaks file, after its line `format = 2`.", "bold")]
        yield from report.waivers.split("\n")
    if report.not_compared:
        yield from prose(f"Not compared, since only one side lists them: {', '.join(report.not_compared)}", "")
    yield [(summary(report), "red" if report.exit_code else "green")]
