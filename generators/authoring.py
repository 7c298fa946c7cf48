"""Getting a case's archive: written by a real release, or crafted."""

import re
from pathlib import Path

from bc_suite import releases
from bc_suite.archive import repickle, write
from bc_suite.archive.craft import Method, craft
from bc_suite.archive.read import Archive
from bc_suite.jobs.record.recorder import Recorder
from bc_suite.readers.observation import Played
from bc_suite.readers.requests import Job
from bc_suite.readers.workers import Worker
from generators.cases import Case
from generators.drafts import Draft, LostInSaving, Unreadable, is_debug
from generators.recording import as_inexpressible, golden_of

ABSOLUTE_PATH = re.compile(rb"(?<![\w.])/[\w.+-]+/[\w.+-]+")
AUTHOR = str(Path(__file__).parent / "jobs" / "author.py")


def crafted(case: Case) -> bytes:
    method = Method(case.code, case.parameters, case.returns)
    return craft([method], container=case.container, format_version=case.format_version)


def _recipe(case: Case) -> dict[str, object]:
    return {"source": case.source, "traced": case.how == "trace", "inputs": list(case.inputs.values())}


def _drop_paths(path: Path) -> None:
    """Removes the debug records that name this machine's folders."""
    with Archive.open(path) as archive:
        records = {name: archive.container.read(name) for name in archive.container}
    leaks = [name for name, data in records.items() if is_debug(name) and ABSOLUTE_PATH.search(data)]
    if leaks:
        # An emptied record would replace every later error message with one about unpickling, so it is dropped.
        # Only torch 1.2's must stay, because model.json names them.
        kept = {name: data for name, data in records.items() if name not in leaks}
        emptied = {name: repickle.dumps(()) for name in leaks if name.startswith("debug/")}
        path.write_bytes(write.to_bytes("model", kept | emptied))


def written(worker: Worker, case: Case, folder: Path) -> Path:
    """Raises BcSuiteError or WorkerDied if the release can't express the case."""
    path = folder / ("model.ptl" if case.mobile else "model.pt")  # The name is saved inside the archive.
    arguments = {**_recipe(case), "extra_files": dict(case.extra_files), "path": str(path)}
    worker.run(Job(AUTHOR, "write", arguments), type(None))
    _drop_paths(path)
    return path


def must_read_its_own(worker: Worker) -> bool:
    """An old release that can't load what it saved is a fact to record. In a current one it is a fault to stop at."""
    return releases.order(worker.torch.build.version) >= releases.order(releases.REFERENCE)


def _unsaved(worker: Worker, case: Case) -> Played:
    example = case.examples[0]
    arguments = {**_recipe(case), "example": example.without_results(), "conditions": case.conditions or {}}
    return worker.run(Job(AUTHOR, "run_unsaved", arguments), Played)


def draft(case: Case, recorder: Recorder, folder: Path, *, is_new: bool) -> Draft:
    """Raises Inexpressible; and for a new one, which no frozen fixture vouches for, LostInSaving."""
    worker = recorder.first
    case = case.completed()
    worker.stop()  # Type names are numbered per process, so each case gets a fresh one.
    with as_inexpressible():
        path = written(worker, case, folder)
        is_comparable = not (case.rejected or case.needs_accelerator or case.changed_by_saving or case.after_loading[0])
        unsaved = _unsaved(worker, case) if is_new and is_comparable else None
    try:
        made = Draft(path, golden_of(recorder, case, path))
    except Unreadable as error:
        ran = unsaved is not None and all(outcome.error is None for outcome in unsaved.first_round)
        if ran and must_read_its_own(worker) and not case.unreadable:
            raise LostInSaving(error) from None
        raise
    if unsaved:
        made.require_same_as(unsaved)
    return made
