"""`--round-trip`: does an archive still give the same once the torch under test has saved it?"""

from bc_suite.compare import runs
from bc_suite.findings import Finding, make
from bc_suite.jobs.check.as_seen import golden_as_seen
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation, WorkerDied
from bc_suite.steps.trial import Trial

_LEAD = "once this torch has saved it, "


def compare(trial: Trial, before: Observation) -> list[Finding]:
    """Held to what the file gave before saving, so that a known break in running it hides none in saving it."""
    try:
        after = trial.observe(loader="resaved")
    except WorkerDied as died:
        return [make("round-trip-error", f"in saving and reloading it, {died}", detail=died.log or None)]
    if after.load_error is not None:
        message = f"this torch can't save it and load that: {messages.reason(after.load_error)}"
        return [make("round-trip-error", message)]
    if trial.golden is None or after.examples == before.examples:
        return []
    differences = runs.differences(golden_as_seen(trial.golden, before), after, trial.comparison)
    return [difference.finding(id="round-trip-error", lead=_LEAD) for difference in differences]
