"""Checking a user's file: what the machine or a re-zip caused is set apart, and known changes are named."""

import shlex

from bc_suite.archive import bytecode, repack, write
from bc_suite.archive.read import Archive
from bc_suite.changes import devices, older
from bc_suite.compare import runs
from bc_suite.findings import Advice, BcSuiteError, Finding, Option, errors, make
from bc_suite.jobs.check import causes, coverage
from bc_suite.jobs.check.examination import Examination
from bc_suite.jobs.check.locating import OldTorches
from bc_suite.jobs.check.options import CheckOptions
from bc_suite.jobs.check.repro import Failures
from bc_suite.jobs.check.subjects import Subject
from bc_suite.known_breaks import Break
from bc_suite.readers import messages
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.replay import replay
from bc_suite.readers.workers import Worker
from bc_suite.steps.model_file import ModelFile, open_model
from bc_suite.steps.trial import Trial
from bc_suite.steps.verification import Verification, verify


def examine(worker: Worker, file: Subject, options: CheckOptions, old_torches: OldTorches | None) -> Examination:
    examination = Examination(Trial(worker, file.path, None), options)
    try:
        with open_model(file.path) as model:
            examination.container = model.archive.kind
            golden = None if options.load_only else model.own_golden()
            if golden:
                examination.read_snapshot()
            verification = verify(worker, model, golden, options.tolerance)
            examination.trial = verification.trial
            examination.known_breaks = declared(examination, file)
            explain(examination, model, verification, file.name, old_torches)
    except BcSuiteError as error:
        if error.id == "no-torch":
            raise
        examination.findings.append(error.finding())
        examination.known_breaks = declared(examination, file)
    return examination


def explain(
    examination: Examination,
    model: ModelFile,
    verification: Verification,
    name: str,
    old_torches: OldTorches | None = None,
) -> None:
    """Adds all that follows from the replay. `name` is the file's in next steps. Locating needs `old_torches`."""
    archive, trial, seen = model.archive, verification.trial, verification.seen
    upgrade_command = f"bc-suite upgrade {shlex.quote(name)} -o NEW.pt"
    examination.seen = seen
    examination.rules = verification.rules
    examination.figures = verification.figures
    if _fails_for_its_zip(verification, archive):
        message = f"torch refuses this re-zipped archive: {'; '.join(archive.quirks)}"
        examination.findings.append(make("rezipped-archive", message, next_step=upgrade_command))
        return

    examination.findings += _load_findings(verification, archive, upgrade_command)
    reasons = causes.find(examination, archive, verification, upgrade_command)
    if old_torches:
        reasons += causes.located(examination, model, verification, reasons, old_torches, name)
    if seen and trial.golden and examination.loaded:
        examination.compare_graph(seen)
    differences = causes.differences_as_findings(examination, verification, reasons)
    if verification.has_compared:
        examination.note_outputs(differences)
    else:
        examination.findings += [*differences, *trial.placement.notes]
    if verification.lack:
        examination.findings.append(verification.lack.finding(f"{upgrade_command} --device cpu"))
    elif examination.loaded and not verification.has_compared and not examination.options.load_only:
        loads = "its lifted copy loads" if seen and seen.refusal is not None else "loads"
        examination.findings.append(no_golden(loads, trial, name))
    for warning in seen.deprecations if seen else ():
        examination.findings.append(make("deprecated", f"torch warns: {warning}"))

    examination.conditions = coverage.conditions(trial)
    examination.gaps = coverage.gaps(archive, trial.golden, examination.compared)
    if not examination.has_error("missing-device", "missing-operator", "hang"):
        examination.compare_bytecode(archive, Failures(trial))
        examination.compare_round_trip(Failures(trial))
    examination.findings += bytecode.missing(archive, name)
    if not trial.conditions.as_saved:
        examination.findings += devices.fixed(archive, upgrade_command)
    examination.findings += reasons


def declared(examination: Examination, file: Subject) -> list[Break]:
    trial = examination.trial
    writers = [trial.golden.torch] if trial.golden else []
    reader = trial.worker.torch.build.version
    return examination.options.known_breaks.covering(file.known_as, examination.container, writers, reader)


def _load_findings(verification: Verification, archive: Archive, upgrade_command: str) -> list[Finding]:
    """If it did not load because it is too new, that comes first: torch's own words say much less."""
    seen, death = verification.seen, verification.death
    findings = verification.load_findings()
    has_crashed = death is not None and not death.hung
    is_refused = any(finding.id == "load-error" for finding in errors(findings))
    too_old = None
    if has_crashed or is_refused:
        too_old = older.too_old(archive, verification.trial.worker.torch.build.version, upgrade_command)
    if seen:
        findings = [*runs.container(seen, upgrade_command), *findings]
    elif death and too_old:
        # All that such a crash leaves in the log is the C++ frames of torch's attempt to quote the line.
        findings = [make("crash", str(death))]
    elif death:
        findings = [runs.death(death)]
    return [too_old, *findings] if too_old else findings


def _fails_for_its_zip(verification: Verification, archive: Archive) -> bool:
    """Whether a file that did not load fares otherwise once it is zipped as torch would."""
    seen, death, worker = verification.seen, verification.death, verification.trial.worker
    load_error = seen.load_error if seen else None
    has_crashed = death is not None and not death.hung
    if not archive.quirks or archive.legacy or (load_error is None and not has_crashed):
        return False
    with worker.torch.scratch_file() as copy:
        with copy.open("wb") as file:
            write.write(file, "repacked", repack.clean_records(archive))
        try:
            error = replay(worker, copy, [], graph=False).load_error
        except WorkerDied:
            return False
    if error is None:
        return True
    return load_error is not None and messages.reason(error) != messages.reason(load_error)


def no_golden(loads: str, trial: Trial, name: str) -> Finding:
    """`loads` starts the message."""
    why = "its golden holds no result" if trial.golden else "it has no golden"
    command = f"bc-suite record {shlex.quote(name)} --torch RELEASE --input ..."
    sentence = "Under the torch that you trust: " + command.replace("{", "{{").replace("}", "}}")
    step = Advice(sentence + "; or ask only whether it loads, with {}.", Option("load-only"))
    return make("no-golden", f"{loads}, but outputs were not compared: {why}", next_step=step)
