"""Telling a mismatch that a change of torch's quantized engine explains."""

from msgspec.structs import replace

from bc_suite.compare import runs
from bc_suite.findings import Advice, Finding, Option, Severity, errors
from bc_suite.readers import conditions
from bc_suite.readers.observation import WorkerDied
from bc_suite.steps.trial import Trial


def under(trial: Trial, engine: str) -> Trial:
    return trial.under(replace(trial.conditions, engine=engine, engine_chosen=True))


def that_matches(trial: Trial) -> str | None:
    """The golden's engine, if this run had another and the archive matches under the golden's."""
    golden = trial.golden
    if golden is None:
        return None
    engine = conditions.recorded_engine(golden)
    if engine == trial.conditions.engine or engine not in trial.worker.torch.build.engines:
        return None
    try:
        seen = under(trial, engine).observe()
    except WorkerDied:
        return None
    findings = [*runs.load(golden, seen), *runs.as_findings(trial.differences(seen), requires_grad="warning")]
    return None if errors(findings) else engine


def finding(trial: Trial, engine: str, severity: Severity) -> Finding:
    here = "this run chose" if trial.conditions.engine_chosen else "the default here is"
    message = (
        f"it matches its golden only under the quantized engine {engine}, which recorded it; "
        f"{here} {trial.conditions.engine}"
    )
    setting = f'Add `torch.backends.quantized.engine = "{engine}"` before you load it'
    step = Advice(setting + ", and check with {}.", Option("engine", engine))
    return Finding("quantized-engine", severity, message, next_step=step)
