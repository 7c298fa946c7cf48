"""The bytecode of an upgraded `.ptl` file: kept if it agrees with the source, else compiled anew, else dropped."""

from contextlib import closing
from dataclasses import dataclass, field

from bc_suite.archive import bytecode
from bc_suite.archive.container import Container
from bc_suite.archive.write import Copy
from bc_suite.changes import devices
from bc_suite.changes.provenance import RECORD
from bc_suite.findings import Finding, errors, make
from bc_suite.jobs.upgrade.workbench import NewFile, Workbench
from bc_suite.readers import messages
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.requests import Request
from bc_suite.steps import lite
from bc_suite.steps.model_file import ModelFile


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

    new: NewFile
    has_bytecode: bool
    repairs: list[Finding] = field(default_factory=list)
    remarks: list[Finding] = field(default_factory=list)


def settle(bench: Workbench, new: NewFile) -> Settled:
    """For the upgrade of a file that had bytecode."""
    release = bench.reader.build.release
    is_kept = bytecode.RECORD in new.model.archive.container
    fault = _fault(new) if is_kept else "it was compiled for the file as it was"
    if fault is None:
        return Settled(new, has_bytecode=True)
    try:
        compiled = _compiled(bench, new)
    except _NotCompiled as obstacle:
        if is_kept:
            # The source is untouched, so its verification stands.
            new = NewFile(_without_bytecode(bench, new.model), new.verification)
        message = f"the mobile bytecode was dropped: {fault}.\ntorch {release} could not compile it again: {obstacle}"
        return Settled(new, has_bytecode=False, remarks=[make("bytecode-dropped", message)])
    message = (
        f"the mobile bytecode was replaced: {fault}.\ntorch {release} saved the file again, and compiled a new one."
    )
    return Settled(compiled, has_bytecode=True, repairs=[make("bytecode-compiled", message)])


def _fault(new: NewFile) -> str | None:
    """What is wrong with the archive's bytecode."""
    archive = new.model.archive
    run = lite.run(new.trial, archive)
    code = bytecode.read(archive)
    if run is None or code is None:
        return None
    failures = errors(run.findings)
    if failures:
        return " ".join(failures[0].message.split()).rstrip(".")
    # Bytecode that was only loaded may still be known to fail.
    if run.why_not and lite.short_calls(new.trial, archive, code):
        return "it passes one of torch's upgraders too few arguments"
    return None


def _compiled(bench: Workbench, new: NewFile) -> NewFile:
    """The file saved again, if that passes through both loaders."""
    again = bench.try_out(_exported(bench, new.model))
    if not again.passes:
        raise _NotCompiled(f"once saved again, it fails: {errors(again.findings)[0].message}")
    fault = _fault(again)
    if fault:
        raise _NotCompiled(fault)
    return again


def _exported(bench: Workbench, model: ModelFile) -> ModelFile:
    """Source and bytecode both come from this torch: its bytecode is wrong under an older format version."""
    reader, repaired = bench.reader, model.archive
    if devices.of_tensors(repaired):
        raise _NotCompiled("its tensors are not on the CPU")
    with reader.torch.scratch_file() as exported, reader.torch.loadable(model.path) as name:
        try:
            error = reader.worker.ask(_Export(name, str(exported)))
        except WorkerDied as died:
            raise _NotCompiled(str(died)) from None
        if error is not None:
            raise _NotCompiled(messages.reason(error))
        with closing(Container.open(exported)) as saved:
            records = {name: Copy(saved, name) for name in saved}
            for name in (*repaired.extra_files, RECORD):
                if name in repaired.container:  # torch knows nothing of these.
                    records[name] = Copy(repaired.container, name)
            return bench.assemble(model, records)


def _without_bytecode(bench: Workbench, model: ModelFile) -> ModelFile:
    container = model.archive.container
    kept = [name for name in container if not name.startswith(bytecode.WITH_ITS_RECORDS)]
    return bench.assemble(model, {name: Copy(container, name) for name in kept})
