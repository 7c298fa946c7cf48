"""Asking a worker to load an archive and call it."""

from pathlib import Path
from typing import Literal

import msgspec

from bc_suite.golden.graph import Block, canonical
from bc_suite.golden.record import ROUNDS, Conditions, Example
from bc_suite.readers.observation import Observation, Played
from bc_suite.readers.requests import Request
from bc_suite.readers.workers import Worker

# The names in worker/loaders.py.
LoaderName = Literal["source", "resaved", "bytecode"]


class _Replayed(msgspec.Struct):
    load_error: str | None = None
    graphs: dict[str, Block] | None = None
    graph_error: str | None = None
    examples: list[Played] = []
    deprecations: list[str] = []


class _Replay(Request[_Replayed], frozen=True):
    handler = "replay.replay"
    answer = _Replayed

    path: str
    examples: list[Example]
    graph: bool
    rounds: int
    conditions: Conditions = msgspec.field(default_factory=Conditions)
    loader: LoaderName = "source"


def replay(
    worker: Worker,
    path: Path,
    examples: list[Example],
    *,
    graph: bool = True,
    rounds: int = ROUNDS,
    conditions: Conditions | None = None,
    loader: LoaderName = "source",
) -> Observation:
    with worker.torch.loadable(path) as name:
        answer = worker.ask(
            _Replay(
                name,
                [example.without_results() for example in examples],
                graph,
                rounds,
                conditions or Conditions(),
                loader,
            )
        )
    text = None if answer.graphs is None else canonical(answer.graphs)
    return Observation(answer.load_error, text, answer.graph_error, answer.examples, deprecations=answer.deprecations)


def resolve(worker: Worker, path: Path, operator: str) -> tuple[str | None, list[str]]:
    """Why the archive does not load; or the schemas that its calls of `operator` resolved to, if this torch says."""
    answer = worker.ask(_Replay(str(path), examples=[], graph=True, rounds=0))
    nodes = [node for graph in (answer.graphs or {}).values() for node in graph.nodes]
    return answer.load_error, [node.schema for node in nodes if node.kind == operator and node.schema]
