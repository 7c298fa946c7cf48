"""Replaying an archive whose container the reader may have dropped."""

from contextlib import ExitStack
from dataclasses import replace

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
        for at, (each, seen) in enumerate(zip(replays, observations, strict=True)):
            if seen.load_error is None:
                continue
            with Archive.open(each.path) as archive:
                if archive.legacy:
                    copies[at] = replace(each, path=scratch.enter_context(worker.torch.scratch_file()))
                    with copies[at].path.open("wb") as file:
                        write.write(file, "lifted", lift.lift(archive, archive.legacy))
        for at, lifted in zip(copies, replay_all(worker, list(copies.values())), strict=True):
            observations[at] = replace(lifted, refusal=observations[at].load_error)
    return observations


def observe(worker: Worker, replay: Replay) -> Observation:
    (seen,) = observe_all(worker, [replay])
    return seen
