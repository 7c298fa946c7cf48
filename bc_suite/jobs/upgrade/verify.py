"""Holding a new archive to the old one's golden, or without one, loading it."""

from pathlib import Path
from typing import NamedTuple

from bc_suite.archive.read import Archive
from bc_suite.compare import runs
from bc_suite.findings import BcSuiteError, Finding, errors
from bc_suite.golden.record import Golden
from bc_suite.readers import lacks
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.reader import Reader
from bc_suite.steps import engines, seeds
from bc_suite.steps.trial import Trial


class Rejected(Exception):
    """The new file does not pass. Raising this in the staging block discards it."""

    def __init__(self, findings: list[Finding]) -> None:
        super().__init__()
        self.findings = findings


class Passed(NamedTuple):
    """A file whose source passes. `trial` has the conditions in which it does."""

    trial: Trial
    graph: str | None
    remarks: list[Finding]


def verify(reader: Reader, path: Path, golden: Golden | None) -> Passed:
    """Raises Rejected if it does not pass."""
    reader.worker.stop()  # An earlier archive may have left its mark on it.
    trial = Trial(reader.worker, path, golden)
    try:
        seen = trial.observe(graph=True)
    except WorkerDied as died:
        raise Rejected([runs.death(died)]) from None
    if lack := lacks.in_replay(seen):
        step = lack.finding("Use --device cpu, or a machine with that device.").next_step
        raise BcSuiteError(f"nothing was written: it {lack.message}", id=lack.id, next_step=step)
    findings = [*runs.load(golden, seen), *runs.as_findings(trial.differences(seen), requires_grad="warning")]
    with Archive.open(path) as archive:
        if errors(findings) and engines.is_quantized(archive) and (engine := engines.that_matches(trial)):
            findings = [engines.finding(trial, engine, "warning")]
            trial = engines.under(trial, engine)
    if errors(findings):
        raise Rejected([*findings, *seeds.explain(trial, findings)])
    return Passed(trial, seen.graph, findings + trial.drift_note())
