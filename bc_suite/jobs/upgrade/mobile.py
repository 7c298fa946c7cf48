"""The bytecode of an upgraded `.ptl` file: kept if it agrees with the source, else compiled anew, else dropped."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from bc_suite.archive import bytecode, write
from bc_suite.archive.read import Archive
from bc_suite.archive.write import Copy
from bc_suite.changes import devices
from bc_suite.changes.provenance import RECORD
from bc_suite.findings import Finding, errors, make
from bc_suite.jobs.upgrade.verify import Passed, Rejected, verify
from bc_suite.readers import messages
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.reader import Reader
from bc_suite.readers.requests import Request
from bc_suite.steps import lite


class _Export(Request[str | None], frozen=True):
    handler = "export.for_mobile"
    answer = str | None

    path: str
    target: str


class _NotCompiled(Exception):
    """No sound bytecode could be made, for the reason given."""


@dataclass(frozen=True)
class Settled:
    """The file as it now is, and what was done about its bytecode."""

    passed: Passed
    has_bytecode: bool
    repairs: list[Finding] = field(default_factory=list)
    remarks: list[Finding] = field(default_factory=list)


def _fault(passed: Passed, archive: Archive) -> str | None:
    """What is wrong with the archive's bytecode."""
    run = lite.run(passed.trial, archive)
    if run and (failures := errors(run.findings)):
        return " ".join(failures[0].message.split()).rstrip(".")
    # Bytecode that was only loaded may still be known to fail.
    if run and run.why_not and (code := bytecode.read(archive)) and lite.short_calls(passed.trial, archive, code):
        return "it passes one of torch's upgraders too few arguments"
    return None


def _export(reader: Reader, path: Path, target: Path) -> None:
    """Source and bytecode both come from this torch: its bytecode is wrong under an older format version."""
    with Archive.open(path) as repaired, reader.torch.scratch_file() as exported:
        if devices.of_tensors(repaired):
            raise _NotCompiled("its tensors are not on the CPU")
        try:
            with reader.torch.loadable(path) as name:
                error = reader.worker.ask(_Export(name, str(exported)))
        except WorkerDied as died:
            raise _NotCompiled(str(died)) from None
        if error is not None:
            raise _NotCompiled(messages.reason(error))
        with Archive.open(exported) as new, target.open("wb") as file:
            records = {name: Copy(new.container, name) for name in new.container}
            unknown_to_torch = [name for name in (*repaired.extra_files, RECORD) if name in repaired.container]
            records |= {name: Copy(repaired.container, name) for name in unknown_to_torch}
            write.write(file, write.plain_root(repaired.container), records)


def _compile(reader: Reader, passed: Passed) -> Passed:
    """Replaces the file, if the new one passes through both loaders."""
    path = passed.trial.path
    with reader.torch.scratch_file() as candidate:
        _export(reader, path, candidate)
        try:
            again = verify(reader, candidate, passed.trial.golden)
        except Rejected as rejected:
            raise _NotCompiled(f"once saved again, it fails: {rejected.findings[0].message}") from None
        with Archive.open(candidate) as archive:
            if fault := _fault(again, archive):
                raise _NotCompiled(fault)
        shutil.copyfile(candidate, path)
    return again


def _drop(reader: Reader, path: Path) -> None:
    with reader.torch.scratch_file() as plain:
        with Archive.open(path) as archive, plain.open("wb") as file:
            kept = [name for name in archive.container if not name.startswith(bytecode.WITH_ITS_RECORDS)]
            records = {name: Copy(archive.container, name) for name in kept}
            write.write(file, write.plain_root(archive.container), records)
        shutil.copyfile(plain, path)


def settle(reader: Reader, passed: Passed) -> Settled:
    """For the upgrade of a file that had bytecode. The new file may be rewritten in place."""
    path, release = passed.trial.path, reader.build.release
    with Archive.open(path) as archive:
        is_kept = bytecode.RECORD in archive.container
        fault = _fault(passed, archive) if is_kept else "it was compiled for the file as it was"
    if fault is None:
        return Settled(passed, has_bytecode=True)
    try:
        compiled = _compile(reader, passed)
    except _NotCompiled as obstacle:
        if is_kept:
            _drop(reader, path)
        message = f"the mobile bytecode was dropped: {fault}.\ntorch {release} could not compile it again: {obstacle}"
        return Settled(passed, has_bytecode=False, remarks=[make("bytecode-dropped", message)])
    message = (
        f"the mobile bytecode was replaced: {fault}.\ntorch {release} saved the file again, and compiled a new one."
    )
    return Settled(compiled, has_bytecode=True, repairs=[make("bytecode-compiled", message)])
