"""Holding a user's file to a golden. `check`, `record`, `upgrade` and `migrate` all judge by this."""

from dataclasses import dataclass, field, replace

from bc_suite.archive import code
from bc_suite.compare import figures, runs
from bc_suite.compare.difference import Difference, Rule
from bc_suite.compare.figures import Figures
from bc_suite.findings import Finding, errors
from bc_suite.golden.record import Golden, Tolerance
from bc_suite.readers import lacks
from bc_suite.readers.lacks import Lack
from bc_suite.readers.observation import Observation, WorkerDied
from bc_suite.readers.workers import Worker
from bc_suite.steps import engines, seeds
from bc_suite.steps.model_file import ModelFile
from bc_suite.steps.trial import Trial


@dataclass(frozen=True)
class Verification:
    """One replay of a file, and how it differs from its golden, if it has one.

    There is either what was `seen`, or the worker's `death`. `lack` is what this machine is missing for it, and
    `matching_engine` a quantized engine under which the differences vanish. `rules` decided on the floats that were
    not identical, and `figures` say how far off the outputs are.
    """

    trial: Trial
    seen: Observation | None = None
    death: WorkerDied | None = None
    lack: Lack | None = None
    differences: list[Difference] = field(default_factory=list)
    rules: frozenset[Rule] = frozenset()
    matching_engine: str | None = None
    figures: Figures | None = None

    @property
    def has_compared(self) -> bool:
        """Whether each of the golden's calls was made, and its result compared."""
        golden = self.trial.golden
        if golden is None or golden.rejected or golden.needs_accelerator or self.lack:
            return False
        return self.seen is not None and self.seen.load_error is None

    @property
    def matches(self) -> bool:
        return self.has_compared and not errors(self.findings())

    def load_findings(self) -> list[Finding]:
        if self.seen is None or self.lack:
            return []
        return list(runs.load(self.trial.golden, self.seen))

    def findings(self) -> list[Finding]:
        """Without a diagnosis or advice. Few who run a model mind whether its output requires grad."""
        if self.death:
            return [runs.death(self.death)]
        return self.load_findings() + runs.as_findings(self.differences, requires_grad="warning")


def verify(worker: Worker, model: ModelFile, golden: Golden | None, tolerance: Tolerance | None = None) -> Verification:
    """Without a golden, the file is only loaded."""
    trial = Trial(worker, model.path, golden, tolerance)
    try:
        seen = trial.observe(graph=True)
    except WorkerDied as death:
        return Verification(trial, death=death)
    if golden and golden.rejected:
        return Verification(trial, seen)
    differences, rules = trial.judge(seen)
    lack = lacks.in_replay(seen)
    if lack:
        # The calls that did run can still differ.
        differences = [difference for difference in differences if difference.id != "run-error"]
    elif trial.crosses_devices and any(each.id in runs.IN_VALUES for each in differences) and seeds.matter(trial):
        lack = lacks.OTHER_GENERATOR
        differences = [difference for difference in differences if difference.id not in runs.IN_VALUES]
    verification = Verification(trial, seen, lack=lack, differences=differences, rules=rules)
    if golden and verification.has_compared:
        verification = replace(verification, figures=figures.of(golden, seen, differences))
    if errors(verification.findings()) and code.calls_quantized(model.archive):
        return replace(verification, matching_engine=engines.that_matches(trial))
    return verification
