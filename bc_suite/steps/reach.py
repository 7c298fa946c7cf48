"""Measuring which lines and branches of an archive some calls reach, on a copy that says which blocks it enters."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from msgspec.structs import replace

from bc_suite import releases
from bc_suite.archive import lift, repack, write
from bc_suite.archive.read import Archive
from bc_suite.golden.record import ROUNDS, Conditions, Example
from bc_suite.model.blocks import BlockMap, CodeBlock
from bc_suite.model.branching import Branching
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.probes import MARK, Probe
from bc_suite.readers.workers import Torch, Worker
from bc_suite.script.source import Invocation, Source
from bc_suite.steps.lifting import LEGACY_DROPPED

_MOST_PLACES = 50


class CodeLine(NamedTuple):
    source: str
    number: int
    text: str


@dataclass(frozen=True)
class Share:
    """How much of the code that is worth reaching some calls reach.

    `unreached` are the places where the rest begins, and `missed` its lines.
    """

    JSON_KEYS: ClassVar = ("percent", "lines", "of_lines", "branches", "of_branches", "unreached")

    percent: int
    lines: int
    of_lines: int
    branches: int
    of_branches: int
    unreached: list[str]
    missed: list[CodeLine] = field(default_factory=list, repr=False)


@dataclass(frozen=True)
class Reached:
    """The blocks that were `entered` by calls that ran to their end."""

    branching: Branching
    entered: frozenset[CodeBlock]

    def ran(self, call: Invocation) -> bool:
        """For a call in the archive that was measured."""
        return self.branching.map.holding(call.node) in self.entered

    @property
    def is_all(self) -> bool:
        return self.entered.issuperset(self.branching.worth_reaching(self.entered))

    def share(self) -> Share:
        wanted = self.branching.worth_reaching(self.entered)
        reached = [block for block in wanted if block in self.entered]
        unreached = [block for block in wanted if block not in self.entered][:_MOST_PLACES]
        lines, of_lines = _lines(reached), _lines(wanted)
        # Rounded down, so that 100 means all.
        percent = 100 * lines // of_lines if of_lines else 100
        places = [block.place for block in unreached]
        missed = [line for block in unreached for line in _code_lines(block)]
        return Share(percent, lines, of_lines, _branches(reached), _branches(wanted), places, missed)


def _code_lines(block: CodeBlock) -> list[CodeLine]:
    source = block.function.source
    texts = source.text.split("\n")
    return [CodeLine(source.name, statement.lineno, texts[statement.lineno - 1]) for statement in block.statements]


def _lines(blocks: list[CodeBlock]) -> int:
    return sum(len(block.statements) for block in blocks)


def _branches(blocks: list[CodeBlock]) -> int:
    return sum(block.parent is not None for block in blocks)


def measure(
    worker: Worker, archive: Archive, examples: list[Example], conditions: Conditions, rounds: int = ROUNDS
) -> Reached | None:
    """None if the code can't be followed, or if the worker's torch can't load it or dies in it."""
    branching = branching_of(archive)
    if branching is None:
        return None
    numbers: set[int] = set()
    with marked_copy(worker.torch, archive, branching.map) as name:
        for probe in _probes(name, examples, conditions, rounds):
            if not probe.fresh and Reached(branching, branching.map.numbered(numbers)).is_all:
                continue
            try:
                answer = worker.ask(probe)
            except WorkerDied:
                return None
            if answer.load_error is not None:
                return None
            for call in answer.calls:
                numbers.update(call.entered)
    worker.stop()  # It still holds the copy.
    return Reached(branching, branching.map.numbered(numbers))


def _probes(name: str, examples: list[Example], conditions: Conditions, rounds: int) -> Iterator[Probe]:
    """A folder's requests go one by one to the same module, since a probe holds its inputs as text."""
    for example in examples:
        asked = example.without_results()
        if not example.once:
            yield Probe(name, replace(asked, calls=asked.calls * rounds), conditions, fresh=True)
            continue
        for step, call in enumerate(asked.calls):
            yield Probe(name, replace(asked, calls=[call]), conditions, fresh=step == 0)


def branching_of(archive: Archive) -> Branching | None:
    """None if the code can't be followed."""
    try:
        return None if archive.unparsed else Branching(archive)
    except RecursionError:
        return None


@contextmanager
def marked_copy(torch: Torch, archive: Archive, blocks: BlockMap) -> Iterator[str]:
    """The name of a copy for that torch to probe."""
    by_source: dict[Source, list[CodeBlock]] = defaultdict(list)
    for block in blocks.blocks:
        by_source[block.function.source].append(block)
    edited = {source.name: _marked(source, its_blocks) for source, its_blocks in by_source.items()}

    records: write.Records
    if archive.legacy and releases.minor(torch.build.version) >= LEGACY_DROPPED:
        records = lift.lift(archive.with_sources(edited), archive.legacy)
    else:
        records = repack.with_code(archive, edited)
    with torch.scratch_file() as path:
        with path.open("wb") as file:
            write.write(file, "marked", records)
        with torch.loadable(path) as name:
            yield name


def _marked(source: Source, blocks: list[CodeBlock]) -> Source:
    lines = source.text.split("\n")
    for block in blocks:
        first = block.statements[0]
        line = lines[first.lineno - 1]
        indent, rest = line[: first.col_offset], line[first.col_offset :]
        # In code that torch did not write, a block may have no line of its own. It then never counts as entered.
        if indent.isspace() and not rest.startswith("elif "):
            lines[first.lineno - 1] = f'{indent}print("{MARK}{block.number}")\n{line}'
    return Source(source.name, "\n".join(lines), source.bare_methods)
