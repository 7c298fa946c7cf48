"""Replaying an archive whose container the reader may have dropped."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from bc_suite import releases
from bc_suite.archive import lift, write
from bc_suite.archive.read import Archive
from bc_suite.readers.observation import Observation
from bc_suite.readers.replay import Replay, replay_all
from bc_suite.readers.workers import Worker

LEGACY_DROPPED = (1, 11)


def observe_all(worker: Worker, replays: list[Replay]) -> list[Observation]:
    """Replays archives; of each whose legacy container torch refuses, replays a lifted copy."""
    observations = replay_all(worker, replays)
    if releases.minor(worker.torch.build.version) < LEGACY_DROPPED:
        return observations
    copies: dict[int, Replay] = {}
    with ExitStack() as scratch:
        for position, (replay, seen) in enumerate(zip(replays, observations, strict=True)):
            if seen.load_error is None:
                continue
            copy = scratch.enter_context(worker.torch.scratch_file())
            if _lift(replay.path, copy):
                copies[position] = replace(replay, path=copy)
        for position, lifted in zip(copies, replay_all(worker, list(copies.values())), strict=True):
            observations[position] = replace(lifted, refusal=observations[position].load_error)
    return observations


def _lift(path: Path, copy: Path) -> bool:
    """Whether it is a legacy archive, and so has been written again in today's container."""
    with Archive.open(path) as archive:
        if archive.legacy is None:
            return False
        with copy.open("wb") as file:
            write.write(file, "lifted", lift.lift(archive, archive.legacy))
    return True


def observe(worker: Worker, replay: Replay) -> Observation:
    (seen,) = observe_all(worker, [replay])
    return seen
