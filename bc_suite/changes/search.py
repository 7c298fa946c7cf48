"""Finding the calls in a program that a known change applies to."""

from collections.abc import Iterator
from dataclasses import dataclass

from bc_suite import releases
from bc_suite.changes.change import Change
from bc_suite.changes.site import HELPERS, Hit, Site
from bc_suite.releases import Minor
from bc_suite.script.program import Program

Span = tuple[Minor, Minor]


def file_of(package: str) -> str:
    return f"code/{package.replace('.', '/')}.py"


@dataclass(frozen=True)
class Occurrence:
    """`settled` is False if the file may as well have been written after the change, and mean the new thing."""

    site: Site
    hit: Hit
    since: Minor
    settled: bool

    @property
    def place(self) -> str:
        source = self.site.function.source
        return f"{source.name}:{self.site.node.lineno}  {source.segment(self.site.node)[:160]}"


def occurrences(change: Change, program: Program, written: Span, meant: Span) -> Iterator[Occurrence]:
    """`written` bounds the writer. `meant` is the same, unless a golden says whose results are the ones to keep."""
    silent = change.effect in ("silent", "order")
    oldest, newest = meant[0] if silent else min(meant[0], written[0]), meant[1]
    unconditional = change.effect == "load"
    names = {name for name, release in change.operators.items() if unconditional or oldest < releases.minor(release)}
    for source in program.sources.values():
        if source.name == file_of(HELPERS) or not any(f"{name.rpartition('::')[2]}(" in source.text for name in names):
            continue
        for function in program.functions(source):
            for name, node in function.calls:
                site = Site(name, node, function, meant)
                if name in names and (hit := change.spot(site)):
                    release = releases.minor(change.operators[name])
                    yield Occurrence(site, hit, release, not silent or change.any_writer or newest < release)
