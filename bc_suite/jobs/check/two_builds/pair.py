"""One archive under two builds, and how what they make of it differs."""

from dataclasses import dataclass

from msgspec import structs

from bc_suite.compare import figures, graphs, runs
from bc_suite.compare.difference import Difference, Rule
from bc_suite.compare.figures import Figures
from bc_suite.findings import Finding, errors, make
from bc_suite.golden.record import Golden
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.jobs.check.as_seen import golden_as_seen, same_error
from bc_suite.jobs.check.repro import Failures, for_loader
from bc_suite.jobs.check.ways import SOURCE, Way
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation, WorkerDied
from bc_suite.steps import float64
from bc_suite.steps.judging import judge
from bc_suite.steps.trial import Trial

Attempt = Observation | WorkerDied


def attempt(trial: Trial, way: Way) -> Attempt:
    try:
        return trial.observe(loader=way.loader, graph=way is SOURCE)
    except WorkerDied as died:
        return died


@dataclass
class Pair:
    """What the `base` build gave, `before`, and what the new one gave, `after`. `failures` has the new one's trial."""

    base: Trial
    failures: Failures
    way: Way
    before: Attempt
    after: Attempt
    rules: frozenset[Rule] = frozenset()
    figures: Figures | None = None

    @classmethod
    def run(cls, base: Trial, failures: Failures, way: Way) -> "Pair":
        base, failures = for_loader(base, way.loader), failures.loaded_by(way.loader)
        return cls(base, failures, way, attempt(base, way), attempt(failures.trial, way))

    @property
    def loaded(self) -> tuple[Observation, Observation] | None:
        """What was seen, if both loaded it and lived."""
        before, after = self.before, self.after
        if isinstance(before, WorkerDied) or isinstance(after, WorkerDied):
            return None
        return (before, after) if before.load_error is None and after.load_error is None else None

    @property
    def made_calls(self) -> bool:
        return self.loaded is not None and all(seen.examples for seen in self.loaded)

    def expectation(self) -> Golden | None:
        """The golden's calls, with the base build's results."""
        golden = self.base.golden
        if not (golden and self.loaded and self.made_calls):
            return None
        before, _ = self.loaded
        # As for a golden: a user's model has its rounding measured, and a fixture does not.
        if self.way is SOURCE and self.failures.fixture is None and self.base.comparison.floats.heeds_float64:
            before = float64.for_recording(self.base.worker, self.base.replay(), before)
        expected = golden_as_seen(golden, before, same_error)
        return structs.replace(expected, torch=self.base.worker.torch.build.version, conditions=self.base.conditions)

    def findings(self) -> list[Finding]:
        before, after = self.before, self.after
        if isinstance(after, WorkerDied):
            return self._of_death(after)
        if isinstance(before, WorkerDied):
            return [self._make("fault-gone", f"under the base build, {before}, and under this one it does not")]
        findings = self._of_load(before, after)
        if self.loaded:
            findings += self._of_graph(before, after) + self._of_calls(before, after)
        return findings

    def _make(self, id: str, message: str, place: str | None = None) -> Finding:
        return make(self.way.id or id, self.way.lead + message, place=place)

    def _of_death(self, died: WorkerDied) -> list[Finding]:
        before = self.before
        if isinstance(before, WorkerDied) and (before.hung, before.stage) == (died.hung, died.stage):
            return []
        return [self.failures.of_death(died) if self.way is SOURCE else self._make("crash", str(died))]

    def _of_load(self, before: Observation, after: Observation) -> list[Finding]:
        findings = []
        if before.refusal is None and self.way is SOURCE:
            findings += self.failures.of_load(runs.container(after), after)
        elif after.refusal is None and self.way is SOURCE:
            findings.append(self._make("fault-gone", "the base build refuses its container, and this one does not"))
        if before.load_error is None:
            return findings + self._of_refusal(after, [])
        if after.load_error is None:
            message = f"it loads, and under the base build it does not: {messages.reason(before.load_error)}"
            return [*findings, self._make("fault-gone", message, messages.place(before.load_error))]
        golden = self.base.golden
        return findings + self._of_refusal(after, same_error(golden.rejected if golden else [], before.load_error))

    def _of_refusal(self, after: Observation, phrases: list[str]) -> list[Finding]:
        """`phrases` are those of the base build's own refusal, if it has one."""
        if after.load_error is None or messages.mentions(after.load_error, phrases):
            return []
        if phrases:
            difference = runs.raised("error-changed", "is rejected for another reason", after.load_error, phrases)
        else:
            difference = runs.raised("load-error", "does not load", after.load_error)
        golden, failures = self.base.golden, self.failures
        if golden:
            failures = failures.held_to(structs.replace(golden, rejected=phrases))
        return failures.of_load([difference.finding(id=self.way.id, lead=self.way.lead)], after)

    def _of_graph(self, before: Observation, after: Observation) -> list[Finding]:
        if after.graph_error and not before.graph_error:
            return [make("graph-error", f"the graph cannot be read: {messages.reason(after.graph_error)}")]
        if before.graph_error and not after.graph_error:
            return [make("fault-gone", "the base build can't give its graph, and this one can")]
        if before.graph is None or after.graph is None:
            return []
        base = self.base.worker.torch.build
        snapshot = GraphSnapshot(base.release, base.operator_version, before.graph)
        findings = list(graphs.compare(snapshot, after.graph, self.failures.trial.worker.torch.build))
        if not errors(findings):
            return findings
        # There is no snapshot to speak of, or to accept.
        detail = graphs.diff(before.graph, after.graph, ("the base build", "this build"))
        return [Finding("graph-changed", "error", "the graph differs from the base build's", detail=detail)]

    def _of_calls(self, before: Observation, after: Observation) -> list[Finding]:
        expected = None if before.examples == after.examples else self.expectation()
        if expected is None:
            return []
        failures = self.failures.held_to(expected)
        new = failures.trial
        differences, self.rules = judge(new.worker, new.replay(loader=self.way.loader), expected, after, new.comparison)
        if failures.fixture is None:
            self.figures = figures.of(expected, after, differences)
        differences += _gradients_regained(before, after)
        return failures.of_calls(differences, after, id=self.way.id, lead=self.way.lead)


def _gradients_regained(before: Observation, after: Observation) -> list[Difference]:
    """An expectation has no way to say that a backward pass fails."""
    for earlier, later in zip(before.outcomes(), after.outcomes(), strict=True):
        if earlier.gradient_error is not None and later.gradients:
            lead = "the gradients can be computed, and under the base build they can't"
            return [runs.raised("fault-gone", lead, earlier.gradient_error)]
    return []
