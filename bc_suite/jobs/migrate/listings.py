"""The parts of a model's code that its page shows: the lines that changed, and those that no call reaches."""

from collections import defaultdict
from dataclasses import dataclass

from bc_suite.archive.read import Archive
from bc_suite.findings import Finding
from bc_suite.findings.catalogue import KINDS
from bc_suite.steps.reach import CodeLine, Share

_CONTEXT = 2
_MOST_LINES = 300
_AT_A_CHANGE = ("call-changed", "load-error", "run-error")


@dataclass(frozen=True)
class ListedLine:
    """It is `changed` if it means something else under the target, or a repair rewrites it."""

    number: int
    text: str
    changed: bool
    unreached: bool


@dataclass(frozen=True)
class Listing:
    """The marked lines of one file of code, with those around them. `left_out` counts the ones beyond the limit.

    Tracing writes a file for each layer, so it stands for so many `others` that have the same marked lines.
    """

    name: str
    lines: list[ListedLine]
    left_out: int
    others: int


def listings(archive: Archive, repairs: list[Finding], findings: list[Finding], reached: Share | None) -> list[Listing]:
    """Files with a changed line come first."""
    causes = [*repairs, *filter(_blames_its_line, findings)]
    # A place is a file and a line, and then perhaps the code there.
    places = {place.split()[0] for cause in causes for place in (cause.place, *(cause.other_places or ())) if place}
    missed = set(reached.missed) if reached else set()
    wanted = {place.rpartition(":")[0] for place in places} | {line.source for line in missed}
    in_full = {}
    for name in sorted(wanted & archive.sources.keys()):
        in_full[name] = [
            ListedLine(number, text, f"{name}:{number}" in places, CodeLine(name, number, text) in missed)
            for number, text in enumerate(archive.sources[name].text.split("\n"), start=1)
        ]
    alike: dict[tuple[ListedLine, ...], list[str]] = defaultdict(list)
    for name in sorted(in_full, key=lambda name: not any(line.changed for line in in_full[name])):
        alike[tuple(line for line in in_full[name] if line.changed or line.unreached)].append(name)
    found = []
    room = _MOST_LINES
    for name, *others in alike.values():
        lines = _worth_showing(in_full[name])
        if lines:
            found.append(Listing(name, lines[:room], len(lines[room:]), len(others)))
            room = max(room - len(lines), 0)
    return found


def _blames_its_line(finding: Finding) -> bool:
    """An id that the catalogue lacks is a known change in torch."""
    return finding.id in _AT_A_CHANGE or (finding.id not in KINDS and finding.severity != "note")


def _worth_showing(lines: list[ListedLine]) -> list[ListedLine]:
    """Each marked line, its neighbours, and the heading of its function."""
    shown = set()
    heading = 0
    for index, line in enumerate(lines):
        if line.text.lstrip().startswith("def "):
            heading = index
        if line.changed or line.unreached:
            shown |= {heading, *range(max(index - _CONTEXT, heading), index + _CONTEXT + 1)}
    return [line for index, line in enumerate(lines) if index in shown and line.text.strip()]
