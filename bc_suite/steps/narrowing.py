"""Cutting a golden's hundreds of requests down to those that are worth taking apart."""

from msgspec.structs import replace

from bc_suite.golden.record import Example, Golden
from bc_suite.readers.observation import WorkerDied
from bc_suite.steps.trial import Trial

_MOST_FAILING = 3
# The optimiser takes over from a method's second or third call.
_TO_WARM_UP = 2


def narrowed(golden: Golden, trial: Trial) -> Golden:
    """With the first requests that fail in the trial. A model that keeps state needs all before them too."""
    if not any(example.once for example in golden.examples):
        return golden
    failing = _failing(golden, trial)
    examples = [_cut(example, failing, golden.keeps_state) if example.once else example for example in golden.examples]
    return replace(golden, examples=examples)


def _failing(golden: Golden, trial: Trial) -> set[str]:
    try:
        differences = trial.differences(trial.observe())
    except WorkerDied as died:
        return {died.request} if died.request else set()
    calls = [golden.examples[at.example].calls[at.step] for each in differences if each.counts for at in each.calls]
    return {call.request.name for call in calls if call.request}


def _cut(example: Example, failing: set[str], keeps_state: bool) -> Example:
    steps = [step for step, call in enumerate(example.calls) if call.request and call.request.name in failing]
    if steps and keeps_state:
        return replace(example, calls=example.calls[: steps[0] + 1])
    kept = sorted({*range(_TO_WARM_UP), *steps[:_MOST_FAILING]})
    return replace(example, calls=[example.calls[step] for step in kept])
