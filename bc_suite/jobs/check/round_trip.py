"""`--round-trip`: does an archive still give the same once the torch under test has saved it?"""

from bc_suite.compare import runs
from bc_suite.findings import Finding, make
from bc_suite.jobs.check.as_seen import golden_as_seen
from bc_suite.jobs.check.repro import Failures
from bc_suite.jobs.check.ways import RESAVED, LoaderRun
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation, WorkerDied


def compare(failures: Failures, before: Observation) -> tuple[list[Finding], LoaderRun]:
    """Held to what the file gave before saving, so that a known break in running it hides none in saving it."""
    trial = failures.trial
    failures = failures.loaded_by("resaved")
    golden = golden_as_seen(trial.golden, before) if trial.golden and before.examples else None
    try:
        after = trial.observe(loader="resaved")
    except WorkerDied as died:
        death = make("round-trip-error", f"in saving and reloading it, {died}", detail=died.log or None)
        return [death], LoaderRun(RESAVED, golden, None)
    run = LoaderRun(RESAVED, golden, after)
    if after.load_error is not None:
        message = f"this torch can't save it and load that: {messages.reason(after.load_error)}"
        return failures.of_load([make("round-trip-error", message)], before), run
    if golden is None or after.examples == before.examples:
        return [], run
    differences = runs.differences(golden, after, trial.comparison_of_replays)
    return failures.held_to(golden).of_calls(differences, after, id=RESAVED.id, lead=RESAVED.lead), run
