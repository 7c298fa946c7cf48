"""The text of `check`."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from bc_suite import releases
from bc_suite.findings import Finding, Verdict, count, errors
from bc_suite.jobs.check import CheckReport, Result, only_loads
from bc_suite.report.terminal import Line
from bc_suite.report.text import COLOURS, finding_lines, prose, table

_MOST_REASONS = 5
# More files than this get a table, and details only if they fail.
_MOST_IN_FULL = 3
_TROUBLED = ("fail", "unchecked")


def shown_verdict(verdict: Verdict, findings: list[Finding]) -> str:
    """`loads` is no verdict of its own in JSON or the exit code, but a reader must not take it for a pass."""
    return "loads" if only_loads(verdict, findings) else verdict


def _verdict(result: Result) -> str:
    return shown_verdict(result.verdict, result.findings)


def _basis(result: Result) -> str:
    parts = [f"{', '.join(result.compared)} compared"] if result.compared else []
    if result.compared and result.conditions:
        parts.append(f"with {', '.join(result.conditions)}")
    return "; ".join(parts)


def result_lines(result: Result, *, verbose: bool) -> Iterator[Line]:
    verdict, basis = _verdict(result), _basis(result)
    yield [(verdict.upper(), COLOURS[verdict]), (f"  {result.archive}", "bold"), (basis and f"  ({basis})", "")]
    shown = [finding for finding in result.findings if verbose or finding.severity != "note" or not result.written_by]
    for finding, following in zip(shown, [*shown[1:], None], strict=False):
        lines = list(finding_lines(finding, brief=not verbose and finding.place is not None))
        is_said_again = finding.next_step and following and following.next_step == finding.next_step
        yield from lines[:-1] if is_said_again else lines
    if result.not_compared and result.not_compared != ["outputs"]:
        yield from prose(f"Not compared: {', '.join(result.not_compared)}", "  ")


def _file_table(results: list[Result]) -> Iterator[Line]:
    rows = [["verdict", "archive", "findings", "basis"]]
    for result in results:
        ids = [each.id for each in errors(result.findings) or result.findings if each.severity != "note"]
        ids += [each.known_break for each in result.findings if each.known_break]
        uncalled = [part for part in result.not_compared if part.startswith("method ")]
        basis = _basis(result) + (f"; {count(len(uncalled), 'method')} not run" if uncalled else "")
        rows.append([_verdict(result).upper(), result.archive, ", ".join(dict.fromkeys(ids)), basis])
    yield from table(rows, "")
    left_out = Counter(part for result in results for part in result.not_compared if not part.startswith("method "))
    listed = ", ".join(f"{part} ({count(times, 'file')})" for part, times in left_out.items())
    yield from prose((listed and f"Not compared: {listed}. ") + "-v gives the details of each file.", "")
    yield ""


def _twin_table(results: list[Result]) -> Iterator[Line]:
    """Each call that real releases wrote with and without a field, beside its crafted twins."""
    groups: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        if result.twin and result.twin.startswith("crafted/") and "twin" in result.compared:
            groups[result.twin].append(result)

    def cell(members: list[Result]) -> str:
        return " ".join(
            each.archive + ("" if each.verdict in ("pass", "known-break") else " (differs)") for each in members
        )

    rows = []
    for members in groups.values():
        real = [each for each in members if not each.archive.startswith("crafted/")]
        crafted = [each for each in members if each not in real]
        if spelled := next((each.spells for each in real if each.spells), None):
            agreeing = sum(each.verdict in ("pass", "known-break") for each in crafted)
            with_field, without = [each for each in real if each.spells], [each for each in real if not each.spells]
            rows.append([cell(without), cell(with_field), spelled, f"{agreeing} of {len(crafted)} agree"])
    if rows:
        yield [("Real archives with and without the field, compared in graph and outputs", "bold")]
        yield from table([["without", "with", "spelled", "crafted twins"], *rows])
        yield ""


def _known_breaks(report: CheckReport, counted: list[Result], *, verbose: bool) -> Iterator[Line]:
    if not report.known_breaks:
        return
    times = Counter(label for result in counted for label in {each.known_break for each in result.findings})
    labels = {label: f"{label} ({times[label]:,})" if times[label] else label for label in report.known_breaks}
    if verbose or len(labels) <= _MOST_REASONS:
        yield [("Known breaks", "bold")]
        for label, reason in report.known_breaks.items():
            yield from prose(f"{labels[label]}: {reason}", "  ")
    else:
        yield [("Known breaks, with their archives; -v gives the reasons", "bold")]
        yield from prose(", ".join(text.replace(" ", "\u00a0") for text in labels.values()), "  ")
    yield ""


def _counted_lines(counted: list[Result]) -> Iterator[Line]:
    if newer := [result for result in counted if result.verdict == "too-new"]:
        writers = releases.spans({writer for result in newer for writer in result.written_by})
        archives = count(len(newer), "archive")
        yield from prose(f"Too new: {archives} that only later releases write ({writers}); -v lists them.", "")
    notes: dict[str, list[str]] = defaultdict(list)
    for finding in (finding for result in counted for finding in result.findings):
        if finding.severity == "note" and not finding.known_break:
            notes[finding.id].append(finding.message)
    for id, messages in notes.items():
        yield from prose(f"Note [{id}] on {count(len(messages), 'archive')}: {messages[0]}", "")


def _covered(report: CheckReport) -> Iterator[Line]:
    if not report.operators:
        return
    times = Counter(part for result in report.results for part in result.compared)
    operators = count(sum(report.operators.values()), "operator")
    round_trip = f"saving in {times['round-trip']:,}" if times["round-trip"] else "saving in none (add --round-trip)"
    yield from prose(
        f"Covered: {operators} ({report.operators.get('aten', 0):,} of them aten) in archives that matched; "
        f"gradients in {count(times['gradients'], 'archive')}, bytecode in {times['bytecode']:,}, {round_trip}",
        "",
    )


def summary(report: CheckReport) -> str:
    tally = Counter(map(_verdict, report.results))
    order = ("fail", "unchecked", "pass", "loads", "known-break", "too-new")
    verdicts = ", ".join(f"{tally[verdict]:,} {verdict}" for verdict in order if tally[verdict])
    return f"torch {report.torch}, {count(len(report.results), 'archive')}: {verdicts}"


def _is_routine(result: Result) -> bool:
    in_order = result.verdict not in _TROUBLED and all(finding.severity != "warning" for finding in result.findings)
    return in_order and bool(result.written_by)


def lines(report: CheckReport, *, verbose: bool) -> Iterator[Line]:
    """A user's archives are listed; fixtures that are in order are counted."""
    counted = [result for result in report.results if not verbose and _is_routine(result)]
    files = [result for result in report.results if not result.written_by]
    in_table = len(files) > _MOST_IN_FULL
    if in_table:
        yield from _file_table(files)
    yield from _twin_table(report.results)
    yield from _known_breaks(report, counted, verbose=verbose)
    yield from _counted_lines(counted)
    for result in report.results:
        is_covered = _is_routine(result) if result.written_by else in_table and result.verdict not in _TROUBLED
        if verbose or not is_covered:
            yield from result_lines(result, verbose=verbose)
    for finding in report.findings:
        yield from prose(f"Note [{finding.id}]: {finding.message}", "")
    yield from _covered(report)
    yield [(summary(report), ("green", "red", "magenta")[report.exit_code])]
