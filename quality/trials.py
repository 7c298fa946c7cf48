"""Trying a program on an old release, and its archive on today's torch, as it is or upgraded."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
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
from bc_suite.readers.replay import Replay, replay
from bc_suite.readers.workers import Worker
from bc_suite.steps.lifting import observe


def accepted(writer: Worker, path: Path, inputs: list[list[Value]]) -> list[Example | None]:
    """Each list of inputs with the writer's result, or None if it has none for them."""
    examples = [Example(calls=[RecordedCall(inputs=arguments)]) for arguments in inputs]
    try:
        seen = replay(writer, path, examples, graph=False, rounds=1)
    except (WorkerDied, BcSuiteError):
        if len(inputs) == 1:
            return [None]
        return [accepted(writer, path, [arguments])[0] for arguments in inputs]
    if seen.load_error is not None:
        return [None] * len(inputs)
    outcomes = [played.first_round[0] for played in seen.examples]
    for example, outcome in zip(examples, outcomes, strict=True):
        example.calls[0].results = [Expected(output=outcome.output, mutated=outcome.mutated)]
    return [example if outcome.error is None else None for example, outcome in zip(examples, outcomes, strict=True)]


def is_rewritten(path: Path, *, meaning: str | None = None) -> bool:
    """Whether `upgrade` changes any code."""
    with Archive.open(path) as archive:
        try:
            return bool(repair(archive, meaning=meaning).after)
        except BcSuiteError:
            return False


def differences(reader: Worker, path: Path, examples: list[Example], *, rounds: int = 1) -> list[list[Finding]]:
    """For each example, how the reader departs from it. A legacy container is lifted, and is not itself counted."""
    try:
        seen = observe(reader, Replay(path, examples, graph=False, rounds=rounds))
    except WorkerDied as died:
        if len(examples) == 1:
            return [[runs.death(died)]]
        return [differences(reader, path, [example], rounds=rounds)[0] for example in examples]
    findings = []
    for number, example in enumerate(examples):
        golden = Golden(format=FORMAT, sha256="", torch="", build="", examples=[example])
        alone = replace(seen, examples=seen.examples[number : number + 1])
        findings.append([*runs.load(golden, alone), *runs.calls(golden, alone, Comparison())])
    return findings


@contextmanager
def upgraded(
    reader: Worker, path: Path, *, meaning: str | None = None, written_by: str | None = None
) -> Iterator[Path | None]:
    """The upgraded archive, or None if `upgrade` would copy it as it is or ask who wrote it."""
    with Archive.open(path) as archive, reader.torch.scratch_file() as new:
        try:
            repaired = repair(archive, meaning=meaning, written_by=written_by)
        except BcSuiteError as error:
            if error.id != "writer-unknown":
                raise
            yield None
            return
        with new.open("wb") as file:
            write.write(file, "upgraded", repaired.records)
        yield new if repaired.repairs else None
