"""The steps that checking a fixture and checking a user's file share."""

from dataclasses import dataclass, field

from bc_suite.archive.read import Archive
from bc_suite.compare import graphs
from bc_suite.compare.difference import Rule
from bc_suite.compare.figures import Figures
from bc_suite.findings import Advice, Finding, Option, errors, make
from bc_suite.golden import snapshot, store
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.jobs.check import round_trip
from bc_suite.jobs.check.coverage import Gap
from bc_suite.jobs.check.options import CheckOptions
from bc_suite.jobs.check.repro import Failures
from bc_suite.jobs.check.ways import BYTECODE, LoaderRun
from bc_suite.known_breaks import Break
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation
from bc_suite.steps import lite
from bc_suite.steps.trial import Trial

_TAKE_SNAPSHOT = Advice("To keep this torch's graph for later checks, add {}.", Option("accept-graphs"))


@dataclass
class Examination:
    """What is known of one archive under one reader. Each step adds to it.

    `seen` is the replay of its source, and `other_runs` are those of its bytecode and of its saved copy.
    """

    trial: Trial
    options: CheckOptions
    compares_graph: bool = True
    container: str | None = None
    snapshot: GraphSnapshot | None = None
    seen: Observation | None = None
    other_runs: list[LoaderRun] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    compared: list[str] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    known_breaks: list[Break] = field(default_factory=list)
    twin: str | None = None
    spells: str | None = None
    stand_in: bool = False
    rules: frozenset[Rule] = frozenset()
    figures: Figures | None = None

    def has_error(self, *ids: str) -> bool:
        return any(finding.id in ids for finding in errors(self.findings))

    def is_declared(self, id: str) -> bool:
        return any(id in entry.findings for entry in self.known_breaks)

    @property
    def reached_torch(self) -> bool:
        return self.seen is not None or self.has_error("crash", "hang")

    @property
    def loaded(self) -> bool:
        """Whether there is a module to compare."""
        golden = self.trial.golden
        if golden and golden.rejected:
            return False
        return self.seen is not None and self.seen.load_error is None

    def read_snapshot(self) -> None:
        if store.graph_path(self.trial.path).exists():
            self.snapshot = snapshot.load(self.trial.path)

    def compare_graph(self, seen: Observation) -> None:
        build = self.trial.worker.torch.build
        if self.snapshot and self.snapshot.graph and seen.graph:
            self.findings += graphs.compare(self.snapshot, seen.graph, build)
            self.compared.append("graph")
        elif seen.graph_error:
            self.findings.append(make("graph-error", f"the graph cannot be read: {messages.reason(seen.graph_error)}"))
        elif seen.graph is None:
            self._graph_not_compared(f"torch {build.release} is too old to give one")
        elif self.snapshot:
            self._graph_not_compared(f"torch {self.snapshot.reader} recorded it, and gives none", _TAKE_SNAPSHOT)
        else:
            self._graph_not_compared("no snapshot of it is stored", _TAKE_SNAPSHOT)

    def _graph_not_compared(self, why: str, next_step: str | None = None) -> None:
        if self.compares_graph:
            self.findings.append(make("graph-not-compared", f"the graph was not compared: {why}", next_step=next_step))

    def note_outputs(self, findings: list[Finding]) -> None:
        """`findings` are those of comparing the outputs with the golden's."""
        self.findings += findings + self.trial.device_notes()
        self.compared.append("outputs")
        if self.trial.golden and self.trial.golden.has_gradients:
            self.compared.append("gradients")

    def compare_bytecode(self, archive: Archive, failures: Failures) -> None:
        run = lite.run(failures.trial, archive)
        if run is None:
            return
        self.findings += failures.of_bytecode(run.findings)
        if run.seen or run.findings:
            self.other_runs.append(LoaderRun(BYTECODE, run.golden, run.seen))
        if run.why_not:
            self.gaps.append(Gap("bytecode", run.why_not))
        else:
            self.compared.append("bytecode")

    def compare_round_trip(self, failures: Failures) -> None:
        is_wanted = self.options.round_trip or (self.options.freeze_results and self.is_declared("round-trip-error"))
        if is_wanted and self.seen and self.loaded:
            findings, run = round_trip.compare(failures, self.seen)
            self.findings += findings
            self.other_runs.append(run)
            self.compared.append("round-trip")
