"""Checking a user's file: what the machine or a re-zip caused is set apart, and known changes are named."""

import shlex
from pathlib import PurePath

from bc_suite import changes
from bc_suite.archive import repack, write
from bc_suite.archive.read import Archive
from bc_suite.changes import devices
from bc_suite.changes.provenance import Provenance
from bc_suite.compare import runs
from bc_suite.findings import BcSuiteError, errors, make
from bc_suite.golden import store
from bc_suite.jobs.check.examination import Examination
from bc_suite.jobs.check.options import CheckOptions
from bc_suite.jobs.check.subjects import Subject
from bc_suite.readers import lacks, messages
from bc_suite.readers.observation import Observation, WorkerDied
from bc_suite.readers.replay import replay
from bc_suite.readers.workers import Worker
from bc_suite.steps import seeds, trial

_IF_ALTERED = "If the new file is meant, record it again with --force under the torch that you trust."


def examine(worker: Worker, file: Subject, options: CheckOptions) -> Examination:
    examination = Examination(worker, file.path, options)
    try:
        with Archive.open(file.path) as archive:
            archive.verify()
            examination.container = archive.kind
            if store.golden_path(file.path).exists():
                examination.read_expectations(_IF_ALTERED)
            _run(examination, archive, shlex.quote(file.name))
    except BcSuiteError as error:
        if error.id == "no-torch":
            raise
        examination.findings.append(error.finding())
    parts = PurePath(file.path.absolute()).parts
    names = [file.name, file.path.stem, *("/".join(parts[start:]) for start in range(1, len(parts)))]
    writers = [examination.golden.torch] if examination.golden else []
    examination.known_breaks = options.known_breaks.covering(
        names, examination.container, writers, worker.torch.build.version
    )
    return examination


def _run(examination: Examination, archive: Archive, name: str) -> None:
    upgrade_command = f"bc-suite upgrade {name} -o NEW.pt"
    seen = examination.replay()
    if _fails_for_its_zip(examination, archive):
        message = f"torch refuses this re-zipped archive: {'; '.join(archive.quirks)}"
        examination.findings = [make("rezipped-archive", message, next_step=upgrade_command)]
        return
    if seen:
        examination.findings += runs.container(seen, upgrade_command)
        _compare(examination, seen, name, upgrade_command)
    _explain(examination, archive, upgrade_command)


def _fails_for_its_zip(examination: Examination, archive: Archive) -> bool:
    """Whether a file that did not load fares otherwise once it is zipped as torch would."""
    seen, worker = examination.seen, examination.worker
    failed = seen.load_error is not None if seen else examination.has_error("crash")
    if not failed or not archive.quirks or archive.legacy:
        return False
    with worker.torch.scratch_file() as copy:
        with copy.open("wb") as file:
            write.write(file, "repacked", repack.clean_records(archive))
        try:
            error = replay(worker, copy, [], graph=False).load_error
        except WorkerDied:
            return False
    return error is None or (seen is not None and messages.reason(error) != messages.reason(seen.load_error or ""))


def _compare(examination: Examination, seen: Observation, name: str, upgrade_command: str) -> None:
    golden = examination.golden
    lack = lacks.in_replay(seen)
    if lack and not (golden and golden.rejected):
        if golden and examination.loaded:
            examination.compare_graph(seen)
            # The calls that did run can still differ.
            differences = runs.differences(golden, seen, trial.comparison(golden, examination.worker.torch.build))
            examination.findings += [each.finding(where=where) for each, where in differences if each.id != "run-error"]
        examination.findings.append(lack.finding(f"{upgrade_command} --device cpu"))
        return
    examination.findings += runs.load(golden, seen)
    if not examination.loaded:
        return
    if golden:
        examination.compare_graph(seen)
        examination.compare_outputs(golden, seen)
    else:
        loads = "loads" if seen.refusal is None else "its lifted copy loads"
        step = f"Under the torch that you trust: bc-suite record {name} --input ..."
        message = f"{loads}, but outputs were not compared: it has no golden"
        examination.findings.append(make("no-golden", message, next_step=step))


def _explain(examination: Examination, archive: Archive, upgrade_command: str) -> None:
    golden, worker, findings = examination.golden, examination.worker, examination.findings
    build = worker.torch.build
    matches = "outputs" in examination.compared and all(each.id == "legacy-container" for each in errors(findings))
    if golden:
        findings += seeds.explain(worker, examination.path, golden, findings, trial.comparison(golden, build))
    elif not build.accelerator:
        findings += devices.fixed(archive)
    provenance = Provenance.of(archive, meaning=golden.torch if golden else None)
    findings += changes.diagnose(
        archive, provenance, build.version, matches_golden=matches, upgrade_command=upgrade_command
    )
