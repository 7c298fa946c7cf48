"""The steps that checking a fixture and checking a user's file share."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from bc_suite.archive.read import Archive
from bc_suite.compare import graphs, runs
from bc_suite.findings import BcSuiteError, Finding, errors, make
from bc_suite.golden import snapshot, store
from bc_suite.golden.record import Golden
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.jobs.check import round_trip
from bc_suite.jobs.check.options import CheckOptions
from bc_suite.known_breaks import Break
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation, WorkerDied
from bc_suite.readers.workers import Worker
from bc_suite.steps import lite
from bc_suite.steps.trial import Trial


@dataclass
class Examination:
    """What is known of one archive under one reader. Each step adds to it."""

    worker: Worker
    path: Path
    options: CheckOptions
    container: str | None = None
    golden: Golden | None = None
    snapshot: GraphSnapshot | None = None
    seen: Observation | None = None
    findings: list[Finding] = field(default_factory=list)
    compared: list[str] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    known_breaks: list[Break] = field(default_factory=list)
    twin: str | None = None
    spells: str | None = None

    def has_error(self, *ids: str) -> bool:
        return any(finding.id in ids for finding in errors(self.findings))

    @property
    def loaded(self) -> bool:
        """Whether there is a module to compare."""
        is_rejected = self.golden is not None and bool(self.golden.rejected)
        return self.seen is not None and self.seen.load_error is None and not is_rejected

    def read_expectations(self, if_altered: str) -> None:
        """`if_altered` is the next step for an archive that its golden was not recorded from."""
        golden = store.load(self.path)
        if golden.sha256 != store.sha256(self.path):
            name = store.golden_path(self.path).name
            message = f"the file is not the one that {name} was recorded from: its SHA-256 differs"
            raise BcSuiteError(message, id="fixture-altered", next_step=if_altered)
        self.golden = golden
        try:
            self.snapshot = snapshot.load(self.path) if store.graph_path(self.path).exists() else None
        except BcSuiteError:
            if not self.options.accept_graphs:
                raise

    @cached_property
    def trial(self) -> Trial:
        """Only once the expectations have been read."""
        return Trial(self.worker, self.path, self.golden, self.options.tolerance)

    def replay(self) -> Observation | None:
        """None if the worker died."""
        try:
            self.seen = self.trial.observe(graph=True)
        except WorkerDied as died:
            self.findings.append(runs.death(died))
        return self.seen

    def compare_graph(self, seen: Observation) -> None:
        build = self.worker.torch.build
        if self.snapshot and self.snapshot.graph and seen.graph:
            self.findings += graphs.compare(self.snapshot, seen.graph, build)
            self.compared.append("graph")
        elif seen.graph_error:
            self.findings.append(make("graph-error", f"the graph cannot be read: {messages.reason(seen.graph_error)}"))
        elif seen.graph is None:
            self._graph_not_compared(f"torch {build.release} is too old to give one")
        else:
            why = f"torch {self.snapshot.reader} recorded it, and gives none" if self.snapshot else None
            step = "To keep this torch's graph for later checks, add --accept-graphs."
            self._graph_not_compared(why or "no snapshot of it is stored", step)

    def _graph_not_compared(self, why: str, next_step: str | None = None) -> None:
        self.findings.append(make("graph-not-compared", f"the graph was not compared: {why}", next_step=next_step))

    def compare_outputs(self, golden: Golden, findings: list[Finding]) -> None:
        """`findings` are those that the trial's differences make."""
        if not self.trial.can_run:
            id = "missing-device" if self.options.require_accelerator else "run-not-done"
            self.findings.append(make(id, "the run was not done: pinned memory needs an accelerator"))
        elif not golden.needs_accelerator:
            self.findings += findings + self.trial.drift_note()
            self.compared.append("outputs")
            if golden.has_gradients:
                self.compared.append("gradients")

    def compare_bytecode(self, archive: Archive) -> None:
        if run := lite.run(self.trial, archive):
            self.findings += run.findings
            if run.why_not:
                self.not_compared.append(f"bytecode ({run.why_not})")
            else:
                self.compared.append("bytecode")

    def compare_round_trip(self) -> None:
        if self.options.round_trip and self.seen and self.loaded:
            self.findings += round_trip.compare(self.trial, self.golden if self.trial.can_run else None, self.seen)
            self.compared.append("round-trip")
