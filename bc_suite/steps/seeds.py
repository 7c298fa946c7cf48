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


def matter(trial: Trial) -> bool:
    """Whether some outputs repeat under the golden's seed, and change under another."""
    for recorded in trial.golden.examples if trial.golden else []:
        if recorded.once:
            continue  # Its first requests are an example too.
        example = recorded.in_mode(recorded.modes[0])
        try:
            seen = trial.observe([example, example, replace(example, seed=example.seed ^ 1)])
        except WorkerDied:
            return False
        if not seen.examples:
            return False
        first, again, reseeded = seen.examples
        if not _differ(trial, first, again) and _differ(trial, first, reseeded):
            return True
    return False


def explain(trial: Trial, findings: list[Finding]) -> list[Finding]:
    """If values differ, a warning when random numbers go into them."""
    if not (any(finding.id == "output-values" for finding in findings) and matter(trial)):
        return []
    message = "the outputs depend on random numbers, and releases may draw different ones from the same seed"
    return [make("seed-dependent", message)]
