"""Reports for programs: JSON, JUnit XML and GitHub annotations."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from bc_suite.findings import Finding, Verdict, errors
from bc_suite.report.terminal import plain, safe
from bc_suite.report.text import finding_lines

if TYPE_CHECKING:
    from bc_suite.jobs.check import CheckReport
    from bc_suite.jobs.gate import GateReport

SCHEMA = 1
_MOST_SUMMARISED = 50
_JUNIT_TAGS = {"fail": "failure", "unchecked": "error", "known-break": "skipped", "too-new": "skipped"}
_GITHUB_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def _fields(value: Any) -> dict[str, Any]:
    if not is_dataclass(value):
        raise TypeError(f"cannot report a {type(value).__name__}")
    found = {field.name: getattr(value, field.name) for field in fields(value)}
    return {name: item for name, item in found.items() if item is not None} if isinstance(value, Finding) else found


def as_json(report: Any) -> str:
    """A line for each top-level key, and for each item of a list there."""
    encode = json.JSONEncoder(default=_fields).encode

    def part(value: object) -> str:
        return (
            "[\n  " + ",\n  ".join(map(encode, value)) + "\n ]" if isinstance(value, list) and value else encode(value)
        )

    document = {"schema": SCHEMA, **(report if isinstance(report, dict) else _fields(report))}
    return "{\n" + ",\n".join(f" {encode(key)}: {part(value)}" for key, value in document.items()) + "\n}"


@dataclass(frozen=True)
class Item:
    """One test case of a CI report."""

    name: str
    verdict: Verdict
    findings: list[Finding]
    file: str | None = None
    not_compared: tuple[str, ...] = ()


def check_items(report: "CheckReport") -> list[Item]:
    return [
        Item(
            result.archive,
            result.verdict,
            result.findings,
            None if result.written_by else result.archive,
            tuple(result.not_compared),
        )
        for result in report.results
    ]


def gate_items(report: "GateReport") -> list[Item]:
    def verdict(finding: Finding) -> Verdict:
        return "fail" if finding.severity == "error" else "known-break" if finding.known_break else "pass"

    items = [Item(f"{finding.operator} {finding.id}", verdict(finding), [finding]) for finding in report.findings]
    return items or [Item(f"baseline {report.baseline}", "pass", [])]


def describe(findings: list[Finding]) -> str:
    return "\n".join(plain(line) for finding in findings for line in finding_lines(finding, ""))


def as_junit(name: str, items: list[Item], notes: list[Finding]) -> str:
    tally = Counter(_JUNIT_TAGS.get(item.verdict) for item in items)
    totals = {"tests": len(items), "failures": tally["failure"], "errors": tally["error"], "skipped": tally["skipped"]}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", {"name": name, **{key: str(value) for key, value in totals.items()}}
    )
    for item in items:
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=plain(item.name))
        if item.not_compared:
            properties = ElementTree.SubElement(case, "properties")
            ElementTree.SubElement(
                properties, "property", name="bc_suite_not_compared", value=plain(", ".join(item.not_compared))
            )
        if tag := _JUNIT_TAGS.get(item.verdict):
            first = (errors(item.findings) or [f for f in item.findings if f.known_break])[0]
            ElementTree.SubElement(
                case, tag, type=item.verdict, message=plain(f"{first.id}: {first.message}")
            ).text = describe(item.findings)
        elif item.findings:
            ElementTree.SubElement(case, "system-out").text = describe(item.findings)
    if notes:
        ElementTree.SubElement(suite, "system-out").text = describe(notes)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode")


def _command(level: str, message: str, **properties: str | None) -> str:
    def escaped(text: str, also: str = "") -> str:
        return "".join(f"%{ord(char):02X}" if char in "%\n" + also else char for char in safe(text))

    return (
        f"::{level} "
        + ",".join(f"{key}={escaped(value, ':,')}" for key, value in properties.items() if value)
        + f"::{escaped(message)}"
    )


def _annotations(items: list[Item], notes: list[Finding], summary: str) -> Iterator[str]:
    # First, since GitHub shows only ten annotations of each level.
    troubled = [f"{item.verdict}: {plain(item.name)}" for item in items if item.verdict in ("fail", "unchecked")]
    more = [f"... and {len(troubled) - _MOST_SUMMARISED:,} more"] if len(troubled) > _MOST_SUMMARISED else []
    yield _command("notice", "\n".join([summary, *troubled[:_MOST_SUMMARISED], *more]), title="bc-suite")
    for item in (item for item in items if item.verdict != "too-new"):
        for finding in (finding for finding in item.findings if finding.severity != "note"):
            yield _command(
                _GITHUB_LEVELS[finding.severity],
                describe([finding]).partition("\n")[2],
                file=item.file,
                title=item.name if item.name.endswith(f" {finding.id}") else f"{item.name}: {finding.id}",
            )
    for finding in notes:
        yield _command(_GITHUB_LEVELS[finding.severity], finding.message, title=finding.id)


def as_github(items: list[Item], notes: list[Finding], summary: str) -> str:
    return "\n".join(_annotations(items, notes, summary))
