"""Examining one archive by itself: its integrity, then its replay against its golden and snapshot."""

import shlex
from dataclasses import dataclass, field, replace

from bc_suite import changes
from bc_suite.archive import repack, write
from bc_suite.archive.container import Container
from bc_suite.archive.read import CURRENT, LEGACY, Archive
from bc_suite.changes import devices
from bc_suite.changes.provenance import Provenance
from bc_suite.jobs.check.subjects import Subject
from bc_suite.findings import BcSuiteError, Finding, errors
from bc_suite.golden import snapshot, store
from bc_suite.golden.record import Golden
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.compare import graphs
from bc_suite.readers import messages
from bc_suite.compare import runs
from bc_suite.steps import seeds
from bc_suite.readers.observation import Observation
from bc_suite.steps.lifting import observe
from bc_suite.readers.replay import replay
from bc_suite.compare.outputs import Comparison
from bc_suite.readers.build import Build
from bc_suite.readers.workers import Worker
from bc_suite.readers.observation import WorkerDied


@dataclass
class Examination:
    findings: list[Finding] = field(default_factory=list)
    compared: list[str] = field(default_factory=list)
    container: str | None = None
    golden: Golden | None = None
    snapshot: GraphSnapshot | None = None
    seen: Observation | None = None


def comparison(golden: Golden | None, build: Build) -> Comparison:
    return Comparison(golden.tolerance if golden else None, cuda_as_cpu=build.accelerator != "cuda")


def read_fixture(subject: Subject, accept_graphs: bool) -> Examination:
    """The part of examining a fixture that needs no torch."""
    found = Examination()
    _read_expectations(subject, found, accept_graphs)
    container = Container.open(subject.path)
    found.container = CURRENT if CURRENT in container else LEGACY
    container.close()
    return found


def examine(
    worker: Worker, subject: Subject, begun: Examination | None, *, require_accelerator: bool, accept_graphs: bool
) -> Examination:
    """`begun` is what `read_fixture` gave, if that was done ahead."""
    found = Examination()
    if subject.problem:
        found.findings.append(subject.problem)
        return found
    try:
        if subject.corpus:
            found = begun or read_fixture(subject, accept_graphs)
            _replay(worker, subject, found, require_accelerator)
        else:
            with Archive.open(subject.path) as archive:
                archive.verify()
                found.container = archive.kind
                _read_expectations(subject, found, accept_graphs)
                _replay(worker, subject, found, require_accelerator)
                _explain(worker, subject, archive, found)
    except BcSuiteError as error:
        if error.id == "no-torch":
            raise
        altered = subject.corpus and error.id == "bad-golden"
        found.findings.append(replace(error.finding(), id="fixture-altered") if altered else error.finding())
    return found


def _read_expectations(subject: Subject, found: Examination, accept_graphs: bool) -> None:
    golden_path, graph_path = store.golden_path(subject.path), store.graph_path(subject.path)
    if subject.corpus:
        for path in (subject.path, golden_path, *([] if accept_graphs else [graph_path])):
            if not path.is_file():
                raise BcSuiteError(f"{path.name} is missing", id="fixture-missing", next_step="Restore it from git.")
    elif not golden_path.exists():
        return
    golden = store.load(subject.path)
    if golden.sha256 != store.sha256(subject.path):
        again = "If the new file is meant, record it again with --force under the torch that you trust."
        raise BcSuiteError(
            f"the file is not the one that {golden_path.name} was recorded from: its SHA-256 differs",
            id="fixture-altered",
            next_step="Restore it from git: fixtures are frozen." if subject.corpus else again,
        )
    found.golden = golden
    try:
        found.snapshot = snapshot.load(subject.path) if graph_path.exists() else None
    except BcSuiteError:
        if not accept_graphs:
            raise


def _replay(worker: Worker, subject: Subject, found: Examination, require_accelerator: bool) -> None:
    build, golden = worker.torch.build, found.golden
    runnable = golden is not None and (not golden.needs_accelerator or build.accelerator is not None)
    try:
        seen = found.seen = observe(worker, subject.path, golden.examples if golden and runnable else [])
    except WorkerDied as died:
        found.findings.append(runs.death(died))
        return
    found.findings += runs.load(golden, seen)
    if seen.load_error is not None or (golden and golden.rejected):
        return
    if golden is None:
        step = f"Under the torch that you trust: bc-suite record {shlex.quote(subject.name)} --input ..."
        loads = "loads" if seen.refusal is None else "its lifted copy loads"
        found.findings.append(
            Finding("no-golden", "warning", f"{loads}, but outputs were not compared: it has no golden", next_step=step)
        )
        return
    if found.snapshot and found.snapshot.graph and seen.graph:
        found.findings += graphs.compare(found.snapshot, seen.graph, build)
        found.compared.append("graph")
    elif seen.graph_error:
        found.findings.append(
            Finding("graph-error", "error", f"the graph cannot be read: {messages.reason(seen.graph_error)}")
        )
    else:
        found.findings.append(_graph_not_compared(build, seen, found.snapshot))
    if not runnable:
        message = "the run was not done: pinned memory needs an accelerator"
        found.findings.append(
            Finding("missing-device", "error", message)
            if require_accelerator
            else Finding("run-not-done", "note", message)
        )
    elif not golden.needs_accelerator:
        found.findings += runs.calls(golden, seen, comparison(golden, build))
        found.compared.append("outputs")


def _graph_not_compared(build: Build, seen: Observation, stored: GraphSnapshot | None) -> Finding:
    if seen.graph is None:
        why, step = f"torch {build.release} is too old to give one", None
    else:
        why = f"torch {stored.reader} recorded it, and gives none" if stored else "no snapshot of it is stored"
        step = "To keep this torch's graph for later checks, add --accept-graphs."
    return Finding("graph-not-compared", "note", f"the graph was not compared: {why}", next_step=step)


def _explain(worker: Worker, subject: Subject, archive: Archive, found: Examination) -> None:
    """For a user's file: sets apart what the machine or a re-zip caused, and names the known changes that it meets."""
    seen, upgrade = found.seen, f"bc-suite upgrade {shlex.quote(subject.name)} -o NEW.pt"
    failed_to_load = any(finding.id in ("load-error", "crash") for finding in found.findings)
    if archive.quirks and failed_to_load and not archive.legacy and _loads_differently_repacked(worker, archive, seen):
        message = f"torch refuses this re-zipped archive: {'; '.join(archive.quirks)}"
        found.findings = [Finding("rezipped-archive", "error", message, next_step=upgrade)]
        return
    if seen and seen.load_error and (custom := messages.missing_custom(seen.load_error)):
        step = "Register it with --load-library LIB.so or --import MODULE."
        _recast(
            found,
            "load-error",
            Finding("missing-operator", "error", f"needs {custom}, which is not part of torch", next_step=step),
        )
    outcomes = [outcome for rounds in (seen.outcomes if seen else []) for outcomes in rounds for outcome in outcomes]
    for error in filter(None, [seen.load_error if seen else None, *(outcome.error for outcome in outcomes)]):
        if messages.lacks_device(error):
            missing = runs.torch_error("missing-device", "needs a device that this machine lacks", error)
            _recast(
                found, "run-error" if outcomes else "load-error", replace(missing, next_step=f"{upgrade} --device cpu")
            )
            found.compared = [part for part in found.compared if part != "outputs"]
            break
    found.findings = [replace(f, next_step=upgrade) if f.id == "legacy-container" else f for f in found.findings]
    matches = "outputs" in found.compared and all(
        finding.id == "legacy-container" for finding in errors(found.findings)
    )
    if not worker.torch.build.accelerator and not found.golden:
        found.findings += devices.fixed(archive)
    if found.golden:
        found.findings += seeds.explain(
            worker, subject.path, found.golden, found.findings, comparison(found.golden, worker.torch.build)
        )
    provenance = Provenance.of(archive, meaning=found.golden.torch if found.golden else None)
    for finding in changes.diagnose(archive, provenance, worker.torch.build.version):
        # With every recorded call unchanged, the line is one that those calls never depend on.
        severity = "warning" if matches and finding.severity == "error" else finding.severity
        found.findings.append(replace(finding, severity=severity, next_step=finding.next_step or upgrade))


def _recast(found: Examination, id: str, instead: Finding) -> None:
    if any(finding.id == id for finding in found.findings):
        found.findings = [finding for finding in found.findings if finding.id != id] + [instead]


def _loads_differently_repacked(worker: Worker, archive: Archive, seen: Observation | None) -> bool:
    with worker.torch.scratch_file() as copy:
        with copy.open("wb") as file:
            write.write(file, "repacked", repack.clean_records(archive))
        try:
            error = replay(worker, copy, [], graph=False).load_error
        except WorkerDied:
            return False
    return error is None or (seen is not None and messages.reason(error) != messages.reason(seen.load_error or ""))
