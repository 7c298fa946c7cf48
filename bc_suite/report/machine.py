"""Reports for programs: JSON, JUnit XML and GitHub annotations."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from bc_suite.findings import Finding, Verdict, errors
from bc_suite.report.terminal import Line, plain, safe
from bc_suite.report.text import finding_lines

if TYPE_CHECKING:
    from bc_suite.jobs.check import CheckReport
    from bc_suite.jobs.gate import GateReport

SCHEMA = 1
_MOST_SUMMARISED = 50
_JUNIT_TAGS = {"fail": "failure", "unchecked": "error", "known-break": "skipped", "too-new": "skipped"}
_GITHUB_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def _as_dict(value: Any) -> dict[str, Any]:
    """A result's fields, or the keys that it lists in `JSON_KEYS`."""
    if not is_dataclass(value):
        raise TypeError(f"cannot report a {type(value).__name__}")
    keys = getattr(value, "JSON_KEYS", None) or [field.name for field in fields(value)]
    document = {key: getattr(value, key) for key in keys}
    if isinstance(value, Finding):
        return {key: item for key, item in document.items() if item is not None}
    return document


def as_json(report: Any) -> str:
    """A line for each top-level key, and for each item of a list there."""
    encode = json.JSONEncoder(default=_as_dict).encode
    document = report if isinstance(report, dict) else _as_dict(report)
    entries = []
    for key, value in {"schema": SCHEMA, **document}.items():
        if isinstance(value, list) and value:
            text = "[\n  " + ",\n  ".join(map(encode, value)) + "\n ]"
        else:
            text = encode(value)
        entries.append(f" {encode(key)}: {text}")
    return "{\n" + ",\n".join(entries) + "\n}"


@dataclass(frozen=True)
class Item:
    """One test case of a CI report."""

    name: str
    verdict: Verdict
    findings: list[Finding]
    file: str | None = None
    not_compared: tuple[str, ...] = ()


def check_items(report: "CheckReport") -> list[Item]:
    items = []
    for result in report.results:
        file = None if result.written_by else result.archive
        items.append(Item(result.archive, result.verdict, result.findings, file, tuple(result.not_compared)))
    return items


def gate_items(report: "GateReport") -> list[Item]:
    items = [Item(f"{finding.operator} {finding.id}", _verdict(finding), [finding]) for finding in report.findings]
    return items or [Item(f"baseline {report.baseline}", "pass", [])]


def _verdict(finding: Finding) -> Verdict:
    if finding.severity == "error":
        return "fail"
    return "known-break" if finding.known_break else "pass"


def describe(findings: list[Finding], word_step: Callable[[str], str] = str) -> str:
    text: list[Line] = []
    for finding in findings:
        text += finding_lines(finding, "")
        if finding.next_step:
            text[-1] = f"  Next: {word_step(finding.next_step)}"
    return "\n".join(map(plain, text))


def as_junit(name: str, items: list[Item], notes: list[Finding]) -> str:
    tally = Counter(_JUNIT_TAGS.get(item.verdict) for item in items)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=name,
        tests=str(len(items)),
        failures=str(tally["failure"]),
        errors=str(tally["error"]),
        skipped=str(tally["skipped"]),
    )
    for item in items:
        _fill_case(ElementTree.SubElement(suite, "testcase", classname=name, name=plain(item.name)), item)
    if notes:
        ElementTree.SubElement(suite, "system-out").text = describe(notes)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode")


def _fill_case(case: ElementTree.Element, item: Item) -> None:
    if item.not_compared:
        properties = ElementTree.SubElement(case, "properties")
        ElementTree.SubElement(properties, "property", name="bc_suite_verdict", value=item.verdict)
        left_out = plain(", ".join(item.not_compared))
        ElementTree.SubElement(properties, "property", name="bc_suite_not_compared", value=left_out)
    tag = _JUNIT_TAGS.get(item.verdict)
    if tag:
        excused = [finding for finding in item.findings if finding.known_break]
        first = (errors(item.findings) or excused)[0]
        outcome = ElementTree.SubElement(case, tag, type=item.verdict, message=plain(f"{first.id}: {first.message}"))
        outcome.text = describe(item.findings)
    elif item.findings:
        ElementTree.SubElement(case, "system-out").text = describe(item.findings)


def as_github(items: list[Item], notes: list[Finding], summary: str) -> str:
    # The summary comes first, since GitHub shows only ten annotations of each level.
    commands = [_command("notice", _with_troubled(summary, items), title="bc-suite")]
    for item in items:
        if item.verdict != "too-new":
            commands += _annotations(item)
    for finding in notes:
        commands.append(_command(_GITHUB_LEVELS[finding.severity], finding.message, title=finding.id))
    return "\n".join(commands)


def _with_troubled(summary: str, items: list[Item]) -> str:
    troubled = [f"{item.verdict}: {plain(item.name)}" for item in items if item.verdict in ("fail", "unchecked")]
    text = [summary, *troubled[:_MOST_SUMMARISED]]
    if len(troubled) > _MOST_SUMMARISED:
        text.append(f"... and {len(troubled) - _MOST_SUMMARISED:,} more")
    return "\n".join(text)


def _annotations(item: Item) -> Iterator[str]:
    for finding in item.findings:
        if finding.severity == "note":
            continue
        # The gate's items are named after their finding already.
        title = item.name if item.name.endswith(f" {finding.id}") else f"{item.name}: {finding.id}"
        _heading, _, body = describe([finding]).partition("\n")
        yield _command(_GITHUB_LEVELS[finding.severity], body, file=item.file, title=title)


def _command(level: str, message: str, **properties: str | None) -> str:
    pairs = [f"{key}={_escaped(value, ':,')}" for key, value in properties.items() if value]
    return f"::{level} {','.join(pairs)}::{_escaped(message)}"


def _escaped(text: str, also: str = "") -> str:
    codes = {ord(character): f"%{ord(character):02X}" for character in "%\n" + also}
    return safe(text).translate(codes)
