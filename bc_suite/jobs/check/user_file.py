"""Checking a user's file: what the machine or a re-zip caused is set apart, and known changes are named."""

import shlex
from dataclasses import replace
from pathlib import PurePath

from bc_suite import changes
from bc_suite.archive import repack, write
from bc_suite.archive.read import Archive
from bc_suite.changes import devices, older
from bc_suite.changes.analysis import KnownInput
from bc_suite.changes.provenance import Provenance
from bc_suite.compare import runs
from bc_suite.compare.difference import Difference
from bc_suite.findings import BcSuiteError, Finding, Severity, errors, make
from bc_suite.golden import store
from bc_suite.golden.record import Golden
from bc_suite.golden.values import Tensor
from bc_suite.jobs.check import coverage
from bc_suite.jobs.check.examination import Examination
from bc_suite.jobs.check.options import CheckOptions
from bc_suite.jobs.check.subjects import Subject
from bc_suite.known_breaks import Break
from bc_suite.readers import lacks, messages
from bc_suite.readers.observation import Observation, WorkerDied
from bc_suite.readers.replay import replay
from bc_suite.readers.workers import Worker
from bc_suite.steps import engines, seeds

_IF_ALTERED = "If the new file is meant, record it again with --force under the torch that you trust."


def examine(worker: Worker, file: Subject, options: CheckOptions) -> Examination:
    examination = Examination(worker, file.path, options)
    try:
        with Archive.open(file.path) as archive:
            archive.verify()
            examination.container = archive.kind
            if store.golden_path(file.path).exists():
                examination.read_expectations(_IF_ALTERED)
            examination.known_breaks = _declared(examination, file)
            _run(examination, archive, shlex.quote(file.name))
    except BcSuiteError as error:
        if error.id == "no-torch":
            raise
        examination.findings.append(error.finding())
        examination.known_breaks = _declared(examination, file)
    return examination


def _declared(examination: Examination, file: Subject) -> list[Break]:
    parts = PurePath(file.path.absolute()).parts
    names = [file.name, file.path.stem, *("/".join(parts[start:]) for start in range(1, len(parts)))]
    writers = [examination.golden.torch] if examination.golden else []
    reader = examination.worker.torch.build.version
    return examination.options.known_breaks.covering(names, examination.container, writers, reader)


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
        examination.findings += [make("deprecated", f"torch warns: {warning}") for warning in seen.deprecations]
    examination.conditions = coverage.conditions(examination.trial)
    examination.not_compared = coverage.not_compared(archive, examination.golden, examination.compared)
    _name_what_the_reader_lacks(examination, archive, upgrade_command)
    explanations = _explanations(examination, archive, upgrade_command)
    if not examination.has_error("missing-device", "missing-operator", "hang"):
        examination.compare_bytecode(archive)
        examination.compare_round_trip()
    examination.findings += explanations


def _name_what_the_reader_lacks(examination: Examination, archive: Archive, upgrade_command: str) -> None:
    """If it did not load because it is too new, that comes first: torch's own words say much less."""
    if examination.seen and examination.seen.load_error is None:
        return
    if not examination.has_error("load-error", "crash"):
        return
    if finding := older.too_old(archive, examination.worker.torch.build.version, upgrade_command):
        # All that a crash leaves in the log is the C++ frames of torch's attempt to quote the line.
        others = [replace(each, detail=None) if each.id == "crash" else each for each in examination.findings]
        examination.findings = [finding, *others]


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
            differences = [each for each in examination.trial.differences(seen) if each.id != "run-error"]
            examination.findings += _as_findings(examination, differences)
        examination.findings.append(lack.finding(f"{upgrade_command} --device cpu"))
        return
    examination.findings += runs.load(golden, seen)
    if not examination.loaded:
        return
    if golden:
        examination.compare_graph(seen)
        examination.compare_outputs(golden, _as_findings(examination, examination.trial.differences(seen)))
    else:
        loads = "loads" if seen.refusal is None else "its lifted copy loads"
        step = f"Under the torch that you trust: bc-suite record {name} --input ..."
        message = f"{loads}, but outputs were not compared: it has no golden"
        examination.findings.append(make("no-golden", message, next_step=step))


def _as_findings(examination: Examination, differences: list[Difference]) -> list[Finding]:
    # Few who run a model mind whether its output requires grad. One who has declared that a break does.
    is_declared = any("output-requires-grad" in entry.findings for entry in examination.known_breaks)
    return runs.as_findings(differences, requires_grad="error" if is_declared else "warning", advise=True)


def _explanations(examination: Examination, archive: Archive, upgrade_command: str) -> list[Finding]:
    """Why it differs, and what else in it will be trouble."""
    golden, trial, build = examination.golden, examination.trial, examination.worker.torch.build
    troubles = [each for each in errors(examination.findings) if each.id not in ("legacy-container", "graph-changed")]
    engine = engines.that_matches(trial) if troubles and engines.is_quantized(archive) else None
    findings = (
        [engines.finding(trial, engine, _engine_severity(examination))] if engine else seeds.explain(trial, troubles)
    )
    if build.accelerator != "cuda":
        findings += devices.fixed(archive, upgrade_command)
    matches = "outputs" in examination.compared and (not troubles or engine is not None)
    provenance = Provenance.of(archive, meaning=golden.torch if golden else None)
    findings += changes.diagnose(
        archive,
        provenance,
        build.version,
        matches_golden=matches,
        symptoms={finding.id for finding in examination.findings},
        inputs=_inputs(golden) if golden else (),
        upgrade_command=upgrade_command,
    )
    return findings


def _inputs(golden: Golden) -> set[KnownInput]:
    return {
        KnownInput(call.method, position, value.dtype)
        for call in golden.calls
        for position, value in enumerate(call.inputs)
        if isinstance(value, Tensor)
    }


def _engine_severity(examination: Examination) -> Severity:
    """A known break that excuses the values excuses their cause."""
    declared = {id for entry in examination.known_breaks for id in entry.findings}
    return "warning" if "output-values" in declared and "quantized-engine" not in declared else "error"
