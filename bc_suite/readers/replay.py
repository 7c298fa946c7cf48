"""Asking a worker to load archives and call them."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Literal

import msgspec

from bc_suite.golden.graph import Block, canonical
from bc_suite.golden.record import ROUNDS, Conditions, Example
from bc_suite.readers import bulk, calls
from bc_suite.readers.gpus import Gpu
from bc_suite.readers.observation import Observation, Outcome, Played
from bc_suite.readers.requests import Request
from bc_suite.readers.workers import Worker

# The names in worker/loaders.py.
LoaderName = Literal["source", "resaved", "bytecode", "float64", "export"]


@dataclass(frozen=True)
class Replay:
    """An archive to load, and the examples to play on it. With `as_bytes`, no result comes with `values`.

    If it is `abridged` too, a result with the checksum of one of its call's digests comes as that checksum alone.
    """

    path: Path
    examples: list[Example]
    graph: bool = True
    rounds: int = ROUNDS
    conditions: Conditions = field(default_factory=Conditions)
    loader: LoaderName = "source"
    as_bytes: bool = False
    abridged: bool = False


def _graphs(sent: bytes) -> dict[str, Block] | None:
    return msgspec.json.decode(sent, type=dict[str, Block] | None)


@lru_cache(maxsize=8)
def _graph_text(sent: bytes) -> str | None:
    """Half of the corpus's graphs repeat that of a neighbour, which another release wrote."""
    graphs = _graphs(sent)
    return None if graphs is None else canonical(graphs)


class _Spoiler(msgspec.Struct):
    """A call whose error, such as a device assert, left the GPU unusable. It goes by its place in a replay."""

    example: int
    call: int
    error: str

    def left_out(self, asked: Replay) -> Replay:
        examples = list(asked.examples)
        calls = list(examples[self.example].calls)
        del calls[self.call]
        examples[self.example] = msgspec.structs.replace(examples[self.example], calls=calls)
        return replace(asked, examples=examples)

    def put_back(self, examples: list[Example], rest: Observation) -> Observation:
        """`rest` is what the replay gave without it."""
        numbers = [number for number, example in enumerate(examples) for _ in example.modes]
        plays = []
        for number, played in zip(numbers, rest.examples, strict=False):
            own = [Outcome(error=self.error)] if number == self.example else []
            plays.append(Played([[*others[: self.call], *own, *others[self.call :]] for others in played.rounds]))
        return replace(rest, examples=plays)


class _Replayed(msgspec.Struct):
    load_error: str | None = None
    graphs: msgspec.Raw = msgspec.Raw(b"null")
    graph_error: str | None = None
    examples: list[Played] = []
    deprecations: list[str] = []
    spoiler: _Spoiler | None = None

    def observation(self, *, on_gpu: bool) -> Observation:
        text = _graph_text(bytes(self.graphs))
        return Observation(self.load_error, text, self.graph_error, self.examples, None, self.deprecations, on_gpu)


class _Replays(Request[list[_Replayed] | None], frozen=True):
    handler = "replay.replay_all"
    answer = list[_Replayed] | None

    replays: list[dict[str, object]]
    inputs: list[msgspec.Raw]
    bulk_file: str
    most_bytes: int

    @property
    def size(self) -> int:
        return len(self.replays)


def _ask(worker: Worker, replays: list[Replay]) -> list[_Replayed]:
    with ExitStack() as files:
        bulk_file = bulk.BulkFile(files.enter_context(worker.torch.scratch_file()))
        inputs = calls.InputTable(bulk_file)
        arguments = []
        for asked in replays:
            path = files.enter_context(worker.torch.loadable(asked.path))
            examples = [calls.sent(example, inputs, abridged=asked.abridged) for example in asked.examples]
            sent = vars(asked) | {"path": path, "examples": examples}
            del sent["abridged"]
            arguments.append(sent)
        bulk_file.write_inputs()
        answers = worker.ask(_Replays(arguments, inputs.encoded(), str(bulk_file.path), bulk.MOST_RESULT_BYTES))
        if answers is None:
            raise bulk.too_much()
        if bulk_file.has_results:
            for answer in answers:
                for tensor in Observation(examples=answer.examples).tensors:
                    bulk_file.fill(tensor)
        return answers


def replay_all(worker: Worker, replays: list[Replay]) -> list[Observation]:
    """As a rule in one request, and so within one timeout. Raises WorkerDied, which does not say at which of them."""
    observations: list[Observation] = []
    for gpu, neighbours in groupby(replays, lambda asked: Gpu.under(asked.conditions)):
        left = list(neighbours)
        runner = worker.on(gpu)
        while left:
            # A worker goes no further than a call that spoils its GPU.
            for answer in _ask(runner, left):
                observations.append(_observation(runner, left.pop(0), answer))
    return observations


def _observation(worker: Worker, asked: Replay, answer: _Replayed) -> Observation:
    """Each call that spoils the GPU is left out of another replay, in a new process, and then given its error."""
    spoiled = []
    while answer.spoiler:
        spoiled.append(answer.spoiler)
        asked = answer.spoiler.left_out(asked)
        (answer,) = _ask(worker, [asked])
    seen = answer.observation(on_gpu=asked.conditions.uses_gpu)
    for spoiler in reversed(spoiled):
        seen = spoiler.put_back(asked.examples, seen)
    return seen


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
    (seen,) = replay_all(worker, [Replay(path, examples, graph, rounds, conditions or Conditions(), loader)])
    return seen


def resolve(worker: Worker, path: Path, operator: str) -> tuple[str | None, list[str]]:
    """Why the archive does not load; or the schemas that its calls of `operator` resolved to, if this torch says."""
    (answer,) = _ask(worker, [Replay(path, [])])
    nodes = [node for graph in (_graphs(bytes(answer.graphs)) or {}).values() for node in graph.nodes]
    return answer.load_error, [node.schema for node in nodes if node.kind == operator and node.schema]
