"""The text of `check`."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from bc_suite import releases
from bc_suite.compare.difference import Rule
from bc_suite.findings import Finding, Verdict, count, errors
from bc_suite.jobs.check import Acceptance, CheckReport, Gap, Result
from bc_suite.report import figures
from bc_suite.report.terminal import Line
from bc_suite.report.text import COLOURS, finding_lines, prose, table
from bc_suite.report.twins import twin_table

_MOST_REASONS = 5
# More files than this get a table, and details only if they fail.
_MOST_IN_FULL = 3
_TROUBLED = ("fail", "unchecked")
_RULES: dict[Rule, str] = {
    "float64": "a run in float64",
    "tolerance": "the usual tolerance",
    "scaled-tolerance": "the tolerance for a small output",
    "stated-tolerance": "the stated tolerance",
}
_NOTHING_COMPARED = ("no-golden", "run-not-done")
_TALLY_ORDER: tuple[Verdict, ...] = ("fail", "unchecked", "pass", "loads", "known-break", "too-new")


def lines(report: CheckReport, *, verbose: bool) -> Iterator[Line]:
    """A user's archives are listed; fixtures that are in order are counted."""
    files = [result for result in report.results if not result.written_by]
    in_table = len(files) > _MOST_IN_FULL
    counted = []
    detailed = []
    for result in report.results:
        if verbose or _needs_details(result, in_table):
            detailed.append(result)
        elif result.written_by or result.verdict == "unchecked":
            counted.append(result)

    if in_table:
        yield from _file_table(files)
    yield from twin_table(report.results)
    yield from _known_breaks(report, verbose=verbose)
    yield from _too_new(counted)
    yield from _counted_findings(counted)
    for result in detailed:
        yield from result_lines(result, verbose=verbose)
    for finding in report.findings:
        yield from prose(f"{finding.severity.title()} [{finding.id}]: {finding.message}", "")
    if report.acceptance:
        yield from _acceptance(report.acceptance)
    yield from _covered(report)
    if report.repros:
        yield "For a script that shows a failure with only torch, check that archive alone and add --repro."
    yield [(summary(report), ("green", "red", "magenta")[report.exit_code])]


def summary(report: CheckReport) -> str:
    tally = Counter(result.verdict for result in report.results)
    verdicts = ", ".join(f"{tally[verdict]:,} {verdict}" for verdict in _TALLY_ORDER if tally[verdict])
    against = f" against the base build, torch {report.base_torch}" if report.base_torch else ""
    return f"torch {report.torch}{against}, {count(len(report.results), 'archive')}: {verdicts}"


def result_lines(result: Result, *, verbose: bool) -> Iterator[Line]:
    name = f"{result.replacement} in place of {result.archive}" if result.replacement else result.archive
    heading = [(result.verdict.upper(), COLOURS[result.verdict]), (f"  {name}", "bold")]
    if result.compared:
        heading.append((f"  ({_basis(result)})", ""))
    yield heading
    shown = result.findings
    if result.written_by and not verbose:
        shown = [finding for finding in shown if finding.severity != "note" or finding.id == "break-moved"]
    for finding, following in zip(shown, [*shown[1:], None], strict=False):
        text = list(finding_lines(finding, brief=not verbose and finding.place is not None))
        is_step_repeated = finding.next_step and following and following.next_step == finding.next_step
        yield from text[:-1] if is_step_repeated else text
    if result.figures and (verbose or figures.are_worth_showing(result.figures, result.decided_by)):
        yield from figures.lines(result.figures, "  ")
    if result.gaps and result.gaps != [Gap("outputs")]:
        yield from prose(f"Not compared: {', '.join(result.not_compared)}", "  ")


def _needs_details(result: Result, in_table: bool) -> bool:
    if result.written_by:
        has_warning = any(finding.severity == "warning" for finding in result.findings)
        return result.verdict in _TROUBLED or has_warning
    if not in_table:
        return True
    lacks_only_a_golden = [finding.id for finding in errors(result.findings)] == ["no-golden"]
    return result.verdict in _TROUBLED and not lacks_only_a_golden


def _basis(result: Result) -> str:
    if not result.compared:
        return ""
    basis = f"{', '.join(result.compared)} compared"
    if result.conditions:
        basis += f"; with {', '.join(result.conditions)}"
    if result.decided_by:
        basis += f"; decided by {describe_rules(result.decided_by)}"
    if result.stand_in:
        basis += "; beside the stand-in accelerator"
    return basis


def describe_rules(rules: list[Rule]) -> str:
    return " and ".join(_RULES[rule] for rule in rules)


def _file_row(result: Result) -> list[str]:
    worst = errors(result.findings) or result.findings
    ids = [finding.id for finding in worst if finding.severity != "note"]
    ids += [finding.known_break for finding in result.findings if finding.known_break]
    basis = _basis(result)
    if result.uncalled_methods:
        basis += f"; {count(len(result.uncalled_methods), 'method')} not run"
    return [result.verdict.upper(), result.archive, ", ".join(dict.fromkeys(ids)), basis]


def _file_table(results: list[Result]) -> Iterator[Line]:
    yield from table([["verdict", "archive", "findings", "basis"], *map(_file_row, results)], "")
    gaps = Counter(gap for result in results for gap in result.gaps if gap.part != "method")
    footnote = "-v gives the details of each file."
    if gaps:
        listed = ", ".join(f"{gap} ({count(files, 'file')})" for gap, files in gaps.items())
        footnote = f"Not compared: {listed}. {footnote}"
    yield from prose(footnote, "")
    yield ""


def _known_breaks(report: CheckReport, *, verbose: bool) -> Iterator[Line]:
    if not report.known_breaks:
        return
    archives: Counter[str | None] = Counter()
    for result in report.results:
        archives.update({finding.known_break for finding in result.findings})
    if not verbose and len(report.known_breaks) > _MOST_REASONS:
        yield f"Known breaks: {len(report.known_breaks):,} applied; -v lists them, with their reasons."
        return
    yield [("Known breaks", "bold")]
    for label, reason in report.known_breaks.items():
        title = f"{label} ({archives[label]:,})" if archives[label] > 1 else label
        yield from prose(f"{title}: {reason}", "  ")
    yield ""


def _too_new(counted: list[Result]) -> Iterator[Line]:
    newer = [result for result in counted if result.verdict == "too-new"]
    if newer:
        writers = releases.spans({writer for result in newer for writer in result.written_by})
        archives = count(len(newer), "archive")
        yield from prose(f"Too new: {archives} that only later releases write ({writers}); -v lists them.", "")


def _counted_findings(counted: list[Result]) -> Iterator[Line]:
    """One line for each kind, in the words of its first."""
    by_id: dict[str, list[Finding]] = defaultdict(list)
    for result in counted:
        for finding in result.findings:
            is_plain_note = finding.severity == "note" and not finding.known_break
            if is_plain_note or finding.id == "no-golden":
                by_id[finding.id].append(finding)
    for id, findings in by_id.items():
        first = findings[0]
        text = f"{first.severity.title()} [{id}] on {count(len(findings), 'archive')}: {first.message}"
        if id in _NOTHING_COMPARED:
            yield f"{text}. Next: {first.next_step}"  # Unwrapped, since it may hold a command to copy.
        else:
            yield from prose(text, "")


def _acceptance(acceptance: Acceptance) -> Iterator[Line]:
    yield ""
    if acceptance.entries:
        yield [(f"# If these breaks are meant, add this to {acceptance.file}, and give the reasons.", "bold")]
        yield from acceptance.entries.split("\n")
        yield [("# Then freeze what this torch gives, to which they are held from then on:", "bold")]
    else:
        yield [("# If these results are meant, freeze them:", "bold")]
    yield f"#   {acceptance.command}"
    yield ""


def _covered(report: CheckReport) -> Iterator[Line]:
    if not report.operators:
        return
    archives = Counter(part for result in report.results for part in result.compared)
    operators = count(sum(report.operators.values()), "operator")
    saved = f"{archives['round-trip']:,}" if archives["round-trip"] else "none (add --round-trip)"
    yield from prose(
        f"Covered: {operators} ({report.operators.get('aten', 0):,} of them aten) in archives that matched; "
        f"gradients in {count(archives['gradients'], 'archive')}, bytecode in {archives['bytecode']:,}, "
        f"saving in {saved}",
        "",
    )
