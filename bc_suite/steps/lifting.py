"""Replaying an archive whose container the reader may have dropped."""

from dataclasses import replace
from pathlib import Path

from bc_suite import releases
from bc_suite.archive import lift, write
from bc_suite.archive.read import Archive
from bc_suite.golden.record import ROUNDS, Conditions, Example
from bc_suite.readers.observation import Observation
from bc_suite.readers.replay import LoaderName, replay
from bc_suite.readers.workers import Worker

LEGACY_DROPPED = (1, 11)


def observe(
    worker: Worker,
    path: Path,
    examples: list[Example],
    *,
    graph: bool = True,
    rounds: int = ROUNDS,
    conditions: Conditions | None = None,
    loader: LoaderName = "source",
) -> Observation:
    """Replays an archive; if torch refuses its legacy container, replays a lifted copy."""
    seen = replay(worker, path, examples, graph=graph, rounds=rounds, conditions=conditions, loader=loader)
    if seen.load_error is None or releases.minor(worker.torch.build.version) < LEGACY_DROPPED:
        return seen
    with Archive.open(path) as archive, worker.torch.scratch_file() as copy:
        if not archive.legacy:
            return seen
        with copy.open("wb") as file:
            write.write(file, "lifted", lift.lift(archive, archive.legacy))
        lifted = replay(worker, copy, examples, graph=graph, rounds=rounds, conditions=conditions, loader=loader)
    return replace(lifted, refusal=seen.load_error)
