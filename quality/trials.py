"""Trying a program on an old release, and its archive on today's torch, as it is or upgraded."""

from pathlib import Path

from bc_suite.archive import write
from bc_suite.archive.read import Archive
from bc_suite.changes.repair import repair
from bc_suite.compare import runs
from bc_suite.compare.outputs import Comparison
from bc_suite.findings import BcSuiteError, Finding
from bc_suite.golden.record import FORMAT, Example, Expected, Golden, RecordedCall
from bc_suite.golden.values import Value
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.replay import replay
from bc_suite.readers.workers import Worker
from bc_suite.steps.lifting import observe


def accepted(writer: Worker, path: Path, inputs: list[Value]) -> Example | None:
    """The inputs with the writer's result, or None if it has none for them."""
    call = RecordedCall(inputs=inputs)
    try:
        seen = replay(writer, path, [Example(calls=[call])], graph=False, rounds=1)
    except (WorkerDied, BcSuiteError):
        return None
    if seen.load_error is not None or (outcome := seen.first).error is not None:
        return None
    call.results = [Expected(output=outcome.output, mutated=outcome.mutated)]
    return Example(calls=[call])


def differences(
    reader: Worker, path: Path, examples: list[Example], *, upgrade_from: str | None = None
) -> list[Finding]:
    """A legacy container is lifted, and is not itself counted."""
    golden = Golden(format=FORMAT, sha256="", torch="", build="", examples=examples)
    with reader.torch.scratch_file() as upgraded:
        if upgrade_from:
            with Archive.open(path) as archive, upgraded.open("wb") as file:
                write.write(file, "upgraded", repair(archive, meaning=upgrade_from).records)
        try:
            seen = observe(reader, upgraded if upgrade_from else path, examples)
        except WorkerDied as died:
            return [runs.death(died)]
    return [*runs.load(golden, seen), *runs.calls(golden, seen, Comparison())]
