"""`--round-trip`: does an archive still give the same once the torch under test has saved it?"""

from bc_suite.compare import runs
from bc_suite.findings import Finding, make
from bc_suite.jobs.check.as_seen import golden_as_seen
from bc_suite.jobs.check.repro import Failures
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation, WorkerDied

LEAD = "once this torch has saved it, "


def compare(failures: Failures, before: Observation) -> list[Finding]:
    """Held to what the file gave before saving, so that a known break in running it hides none in saving it."""
    trial = failures.trial
    failures = failures.loaded_by("resaved")
    try:
        after = trial.observe(loader="resaved")
    except WorkerDied as died:
        return [make("round-trip-error", f"in saving and reloading it, {died}", detail=died.log or None)]
    if after.load_error is not None:
        message = f"this torch can't save it and load that: {messages.reason(after.load_error)}"
        return failures.of_load([make("round-trip-error", message)], before)
    if trial.golden is None or after.examples == before.examples:
        return []
    golden = golden_as_seen(trial.golden, before)
    differences = runs.differences(golden, after, trial.comparison)
    return failures.held_to(golden).of_calls(differences, after, id="round-trip-error", lead=LEAD)
