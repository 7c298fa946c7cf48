"""Telling a mismatch that the optimiser explains. It takes over from a method's second call."""

from msgspec.structs import replace

from bc_suite.compare import runs
from bc_suite.findings import Advice, Finding, Option, errors, make
from bc_suite.readers.observation import WorkerDied
from bc_suite.steps.trial import Trial

TURN_IT_OFF = "Call the model inside `with torch.jit.optimized_execution(False):`"


def without(trial: Trial) -> Trial:
    return trial.under(replace(trial.conditions, unoptimised=True))


def explain(trial: Trial, failures: list[Finding]) -> list[Finding]:
    """For an archive that loads, and has `failures`: a finding if it has none once the optimiser is off."""
    if not failures or trial.golden is None or trial.conditions.unoptimised:
        return []
    plain = without(trial)
    try:
        seen = plain.observe()
    except WorkerDied:
        return []
    if seen.load_error is not None or errors(runs.as_findings(plain.differences(seen), requires_grad="warning")):
        return []
    symptom = failures[0].message.partition("\n")[0]
    release = trial.worker.torch.build.release
    message = f"it matches its golden only with the optimiser of torch {release} off: {symptom}"
    step = Advice(TURN_IT_OFF + ", and check with {}.", Option("no-optimiser"))
    return [make("optimiser-changed", message, next_step=step)]
