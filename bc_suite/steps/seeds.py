"""Telling a mismatch that random numbers can explain from one that they can't."""

from pathlib import Path

from msgspec import structs

from bc_suite.compare.outputs import Comparison
from bc_suite.findings import Finding, make
from bc_suite.golden.record import Golden
from bc_suite.readers.observation import Outcome, WorkerDied
from bc_suite.readers.workers import Worker
from bc_suite.steps.lifting import observe


def explain(
    worker: Worker, path: Path, golden: Golden, findings: list[Finding], comparison: Comparison
) -> list[Finding]:
    """If values differ, a warning when they repeat under the golden's seed and change under another."""
    if not any(finding.id == "output-values" for finding in findings):
        return []

    def differ(left: list[Outcome], right: list[Outcome]) -> bool:
        return any(any(comparison.values("output", a.output, b.output)) for a, b in zip(left, right, strict=True))

    for example in golden.examples:
        reseeded = structs.replace(example, seed=example.seed ^ 1)
        try:
            seen = observe(worker, path, [example, example, reseeded], graph=False, rounds=1)
        except WorkerDied:
            return []
        runs = [played.first_round for played in seen.examples]
        if runs and not differ(runs[0], runs[1]) and differ(runs[0], runs[2]):
            message = "the outputs depend on random numbers, and releases may draw different ones from the same seed"
            return [make("seed-dependent", message)]
    return []
