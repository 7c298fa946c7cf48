"""The text of `diff`."""

from collections.abc import Iterator
from itertools import groupby

from bc_suite.findings import Finding, count
from bc_suite.report.sections import section
from bc_suite.report.terminal import Line
from bc_suite.report.text import coloured_diff

_HEADINGS = {
    "calls-differ": "Calls",
    "code-differs": "Code",
    "structure-differs": "Structure",
    "weights-differ": "Weights",
}


def diff_lines(names: tuple[str, str], findings: list[Finding], *, verbose: bool) -> Iterator[Line]:
    yield f"A: {names[0]}"
    yield f"B: {names[1]}"
    for id, group in groupby(findings, key=lambda finding: finding.id):
        lines: list[Line] = []
        for finding in group:
            lines += [f"  {finding.place}: {finding.message}", *coloured_diff(finding.detail or "", "    ")]
        yield from section(_HEADINGS[id], lines, None if verbose or id == "code-differs" else "-v")
    yield ""
    yield count(len(findings), "difference") if findings else "No differences"
