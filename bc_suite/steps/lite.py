"""Running an archive's mobile bytecode in the lite interpreter, which breaks apart from its source."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from bc_suite import releases
from bc_suite.archive import bytecode, mode
from bc_suite.archive.read import Archive
from bc_suite.compare import runs
from bc_suite.findings import Finding, make
from bc_suite.golden.record import Example, Expected
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation, Played, WorkerDied
from bc_suite.schemas.schema import parse
from bc_suite.steps.trial import Trial

# The lite interpreter is not used for training, and words its errors in its own way.
_NOT_ITS_JOB = ("output-requires-grad", "scales-not-compared", "error-changed")
_MOST_FINDINGS = 5


@dataclass(frozen=True)
class LiteRun:
    """What came of the bytecode. `why_not` is set if its outputs were not compared."""

    findings: list[Finding] = field(default_factory=list)
    why_not: str | None = None


def _for_inference(example: Example) -> Example:
    example = example.in_mode(example.modes[-1])
    calls = [replace(call, results=[_plain(result) for result in call.results]) for call in example.calls]
    return replace(example, calls=calls)


def _plain(result: Expected | None) -> Expected | None:
    return result and replace(result, gradients={})


def _lacks_method(played: Played) -> bool:
    return any(outcome.error and messages.lacks_method(outcome.error) for outcome in played.first_round)


def _refusal(trial: Trial, code: bytecode.Bytecode, error: str) -> Finding:
    message = f"the lite interpreter refuses its bytecode: {messages.reason(error)}"
    if code.oldest and not code.accepted_by(releases.minor(trial.worker.torch.build.version)):
        newest = f"to {releases.show(code.newest)}" if code.newest else "or later"
        message += f"\nBytecode version {code.version} needs torch {releases.show(code.oldest)} {newest}."
    return make("bytecode-error", message)


def short_calls(trial: Trial, archive: Archive, code: bytecode.Bytecode) -> str:
    """A line for each call that meets an upgrader with too few arguments. torch then reads past its stack, blindly."""
    lines = ""
    for upgrader in trial.worker.torch.build.upgraders:
        old = parse(upgrader.old_schema)
        passed = code.arguments.get(old.full_name, len(old.arguments))
        if archive.format_version < upgrader.version and passed < len(old.arguments):
            lines += (
                f"\nThe bytecode passes {old.full_name} {passed} arguments and leaves the rest to their defaults, "
                f"but torch's upgrader for it takes all {len(old.arguments)}."
            )
    return lines


def run(trial: Trial, archive: Archive) -> LiteRun | None:
    """None if the archive has no bytecode."""
    code, build, golden = bytecode.read(archive), trial.worker.torch.build, trial.golden
    if code is None:
        return None
    if not build.has_lite_interpreter:
        return LiteRun(why_not=f"torch {build.release} has no lite interpreter")
    examples: list[Example] = []
    if golden is None or golden.needs_accelerator or golden.rejected:
        why_not = "it was only loaded"
    elif trial.conditions.eval and mode.saved_mode(archive) in ("training", "mixed") and mode.reads_mode(archive):
        why_not = "the lite interpreter has no eval()"
    else:
        examples, why_not = [_for_inference(example) for example in golden.examples], None
    try:
        seen = trial.under(replace(trial.conditions, eval=False, gradients=False)).observe(examples, loader="bytecode")
    except WorkerDied as died:
        message = f"in the lite interpreter, {died}{short_calls(trial, archive, code)}"
        return LiteRun([make("bytecode-error", message, detail=died.log or None)])
    if seen.load_error is not None:
        return LiteRun([_refusal(trial, code, seen.load_error)])
    if golden is None or why_not:
        return LiteRun(why_not=why_not)
    # Only some of a module's methods are turned into bytecode.
    ran = [pair for pair in zip(examples, seen.examples, strict=True) if not _lacks_method(pair[1])]
    if not ran:
        return LiteRun(why_not="it lacks the methods that were recorded")
    golden = replace(golden, examples=[example for example, _ in ran])
    differences = runs.differences(golden, Observation(examples=[played for _, played in ran]), trial.comparison)
    counted = [each for each in differences if each.id not in _NOT_ITS_JOB][:_MOST_FINDINGS]
    cause = short_calls(trial, archive, code) if counted else ""
    return LiteRun(
        [each.finding(id="bytecode-error", lead="in the lite interpreter, ", cause=cause) for each in counted]
    )
