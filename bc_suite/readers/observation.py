"""Asking a worker to replay an archive, and what it answers."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from bc_suite import releases
from bc_suite.archive import lift, write
from bc_suite.archive.read import Archive
from bc_suite.golden.graph import Block, canonical
from bc_suite.golden.record import ROUNDS, Example
from bc_suite.golden.values import Value
from bc_suite.readers.workers import Worker

LEGACY_DROPPED = (1, 11)


class Outcome(msgspec.Struct):
    output: Value = None
    mutated: dict[int, Value] = {}
    error: str | None = None


class _Answer(msgspec.Struct):
    load_error: str | None = None
    graphs: dict[str, Block] | None = None
    graph_error: str | None = None
    examples: list[list[list[Outcome]]] = []


@dataclass
class Observation:
    """`outcomes[example][round][call]`. With `refusal` set, the rest is about the lifted copy of a legacy file."""

    load_error: str | None
    graph: str | None
    graph_error: str | None
    outcomes: list[list[list[Outcome]]]
    refusal: str | None = None


def replay(
    worker: Worker, path: Path, examples: list[Example], *, graph: bool = True, rounds: int = ROUNDS
) -> Observation:
    with worker.torch.loadable(path) as name:
        request = {"op": "replay", "path": name, "graph": graph, "rounds": rounds}
        answer = worker.ask(request | {"examples": [example.request() for example in examples]}, _Answer)
    text = None if answer.graphs is None else canonical(answer.graphs)
    return Observation(answer.load_error, text, answer.graph_error, answer.examples)


def resolve(worker: Worker, path: Path, operator: str) -> tuple[str | None, list[str]]:
    """Why the archive does not load; or the schemas that its calls of `operator` resolved to, if this torch says."""
    answer = worker.ask({"op": "replay", "path": str(path), "graph": True, "rounds": 0, "examples": []}, _Answer)
    nodes = [node for graph in (answer.graphs or {}).values() for node in graph.nodes]
    return answer.load_error, [node.schema for node in nodes if node.kind == operator and node.schema]


def observe(
    worker: Worker, path: Path, examples: list[Example], *, graph: bool = True, rounds: int = ROUNDS
) -> Observation:
    """Replays an archive; if torch refuses its legacy container, replays a lifted copy."""
    seen = replay(worker, path, examples, graph=graph, rounds=rounds)
    if seen.load_error is None or releases.minor(worker.torch.build.version) < LEGACY_DROPPED:
        return seen
    with Archive.open(path) as archive, worker.torch.scratch_file() as copy:
        if not archive.legacy:
            return seen
        with copy.open("wb") as file:
            write.write(file, "lifted", lift.lift(archive, archive.legacy))
        lifted = replay(worker, copy, examples, graph=graph, rounds=rounds)
    lifted.refusal = seen.load_error
    return lifted
