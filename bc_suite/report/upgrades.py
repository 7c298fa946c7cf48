"""The text of `upgrade`."""

from collections.abc import Iterator

from bc_suite.archive import bytecode
from bc_suite.jobs.upgrade import UpgradeReport
from bc_suite.report.sections import section
from bc_suite.report.terminal import Line
from bc_suite.report.text import coloured_diff, finding_lines


def upgrade_lines(report: UpgradeReport, *, dry_run: bool) -> Iterator[Line]:
    yield [(report.archive, "bold")]
    repairs: list[Line] = []
    for repair in report.repairs:
        repairs += finding_lines(repair, label="repair", brief=not dry_run, listed_by="--dry-run")
    yield from section("Repairs", repairs or [f"  {_why_no_repair(report, dry_run)}"])
    dropped: list[Line] = [f"  {name}" for name in report.dropped]
    yield from section("Dropped, since they describe the old file", dropped, "--format json")
    if dry_run:
        yield from section("Code", coloured_diff(report.diff, "  "))
    findings: list[Line] = []
    for finding in report.findings:
        findings += finding_lines(finding)
    yield from section("Findings", findings)
    yield ""
    if not dry_run:
        yield from _outcome(report)
        return
    yield "A dry run: nothing was written or loaded."
    if bytecode.RECORD in report.dropped:
        yield "A real run compiles the mobile bytecode again, if the target torch can."


def _why_no_repair(report: UpgradeReport, dry_run: bool) -> str:
    if report.exit_code == 1:
        return "None can be made."
    if report.verified:
        return "None is needed."
    return "None is needed for a known change." if dry_run else "None is known."


def _outcome(report: UpgradeReport) -> Iterator[Line]:
    if report.output is None and report.verified:
        yield [("Nothing was written: it matches the golden, but other inputs can give other results.", "red")]
        return
    if report.output is None:
        yield [(f"Nothing was written: the result does not pass under torch {report.torch}.", "red")]
        return
    wrote = f"Wrote {report.output}."
    if report.verified:
        yield [(f"{wrote} It matches the golden under torch {report.torch}, and the golden is beside it.", "green")]
    elif not report.needs_map_location:
        yield [(f"{wrote} It loads under torch {report.torch}, but its outputs are unverified.", "yellow")]
    else:
        yield [(f"{wrote} Its outputs are unverified.", "yellow")]
    if report.needs_map_location:
        yield [('On this machine torch.jit.load refuses it unless given map_location="cpu".', "yellow")]
