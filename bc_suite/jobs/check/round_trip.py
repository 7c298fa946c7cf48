"""`--round-trip`: does an archive still give the same once the torch under test has saved it?"""

from msgspec.structs import replace

from bc_suite.compare import runs
from bc_suite.findings import Finding, make
from bc_suite.golden.record import Example, Expected, Golden
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation, Outcome, Played, WorkerDied
from bc_suite.steps.trial import Trial

_LEAD = "once this torch has saved it, "


def _expected(outcome: Outcome) -> Expected:
    if outcome.error is not None:
        return Expected(raises=[""])  # Any error will do: its text quotes the code, which was printed anew.
    return Expected(output=outcome.output, mutated=outcome.mutated, gradients=outcome.gradients)


def _as_recorded(example: Example, played: Played) -> Example:
    calls = [
        replace(call, results=[_expected(outcomes[step]) for outcomes in played.rounds])
        for step, call in enumerate(example.calls)
    ]
    return replace(example, calls=calls)


def compare(trial: Trial, golden: Golden | None, before: Observation) -> list[Finding]:
    """Held to what the file gave before saving, so that a known break in running it hides none in saving it."""
    try:
        after = trial.observe(loader="resaved")
    except WorkerDied as died:
        return [make("round-trip-error", f"in saving and reloading it, {died}", detail=died.log or None)]
    if after.load_error is not None:
        message = f"this torch can't save it and load that: {messages.reason(after.load_error)}"
        return [make("round-trip-error", message)]
    if golden is None or after.examples == before.examples:
        return []
    plays = [example.in_mode(mode) for example in golden.examples for mode in example.modes]
    examples = [_as_recorded(example, played) for example, played in zip(plays, before.examples, strict=True)]
    differences = runs.differences(replace(golden, examples=examples), after, trial.comparison)
    return [each.finding(id="round-trip-error", lead=_LEAD) for each in differences]
