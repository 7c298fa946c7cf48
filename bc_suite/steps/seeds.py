"""Telling a mismatch that random numbers can explain from one that they can't."""

from msgspec.structs import replace

from bc_suite.findings import Finding, make
from bc_suite.readers.observation import Played, WorkerDied
from bc_suite.steps.trial import Trial


def _differ(trial: Trial, left: Played, right: Played) -> bool:
    for one, other in zip(left.first_round, right.first_round, strict=True):
        if any(trial.comparison.values("output", one.output, other.output)):
            return True
    return False


def explain(trial: Trial, findings: list[Finding]) -> list[Finding]:
    """If values differ, a warning when they repeat under the golden's seed and change under another."""
    if trial.golden is None or not any(finding.id == "output-values" for finding in findings):
        return []
    for recorded in trial.golden.examples:
        example = recorded.in_mode(recorded.modes[0])
        try:
            seen = trial.observe([example, example, replace(example, seed=example.seed ^ 1)])
        except WorkerDied:
            return []
        if not seen.examples:
            return []
        first, again, reseeded = seen.examples
        if not _differ(trial, first, again) and _differ(trial, first, reseeded):
            message = "the outputs depend on random numbers, and releases may draw different ones from the same seed"
            return [make("seed-dependent", message)]
    return []
