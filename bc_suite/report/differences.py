"""The text of `diff`."""

from collections import defaultdict
from collections.abc import Iterator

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
    lines_by_id: dict[str, list[Line]] = defaultdict(list)
    for finding in findings:
        lines_by_id[finding.id].append(f"  {finding.place}: {finding.message}")
        lines_by_id[finding.id] += coloured_diff(finding.detail or "", indent="    ")

    yield f"A: {names[0]}"
    yield f"B: {names[1]}"
    for id, lines in lines_by_id.items():
        if verbose or id == "code-differs":
            yield from section(_HEADINGS[id], lines)
        else:
            yield from section(_HEADINGS[id], lines, rest_shown_by="-v")
    yield ""
    if findings:
        yield count(len(findings), "difference")
    else:
        yield "No differences"
