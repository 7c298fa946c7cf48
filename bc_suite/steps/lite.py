"""Running an archive's mobile bytecode in the lite interpreter, which breaks apart from its source."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from bc_suite import releases
from bc_suite.archive import bytecode, mode
from bc_suite.archive.read import Archive
from bc_suite.compare import runs
from bc_suite.findings import Finding, make
from bc_suite.golden.record import Example, Expected, Golden
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation, Played, WorkerDied
from bc_suite.schemas.schema import parse
from bc_suite.steps.trial import Trial

# The lite interpreter is not used for training, and words its errors in its own way.
_NOT_ITS_JOB = ("output-requires-grad", "scales-not-compared", "error-changed")
_MOST_FINDINGS = 5


@dataclass(frozen=True)
class LiteRun:
    """What came of the bytecode. `why_not` is set if its outputs were not compared.

    Unless the worker died, it has what was `seen`, and the `golden` with the calls that were compared.
    """

    findings: list[Finding] = field(default_factory=list)
    why_not: str | None = None
    seen: Observation | None = None
    golden: Golden | None = None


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
    code = bytecode.read(archive)
    if code is None:
        return None
    build = trial.worker.torch.build
    if not build.has_lite_interpreter:
        return LiteRun(why_not=f"torch {build.release} has no lite interpreter")

    why_not = _why_only_loaded(trial, archive)
    examples = []
    if trial.golden and not why_not:
        examples = list(map(_for_inference, trial.golden.examples))
    for_inference = trial.under(replace(trial.conditions, eval=False, gradients=False))
    try:
        seen = for_inference.observe(examples, loader="bytecode")
    except WorkerDied as died:
        message = f"in the lite interpreter, {died}{short_calls(trial, archive, code)}"
        return LiteRun([make("bytecode-error", message, detail=died.log or None)])
    if seen.load_error is not None:
        return LiteRun([_refusal(trial, code, seen.load_error)], seen=seen)
    if trial.golden is None or why_not:
        return LiteRun(why_not=why_not, seen=seen)

    golden, seen = _where_compiled(replace(trial.golden, examples=examples), seen)
    if not golden.examples:
        return LiteRun(why_not="it lacks the methods that were recorded", seen=seen)
    findings = []
    for difference in runs.differences(golden, seen, trial.comparison):
        if difference.id not in _NOT_ITS_JOB:
            cause = short_calls(trial, archive, code)
            findings.append(difference.finding(id="bytecode-error", lead="in the lite interpreter, ", cause=cause))
    return LiteRun(findings[:_MOST_FINDINGS], seen=seen, golden=golden)


def _why_only_loaded(trial: Trial, archive: Archive) -> str | None:
    golden = trial.golden
    if golden is None or golden.needs_accelerator or golden.rejected:
        return "it was only loaded"
    if trial.conditions.eval and mode.behaves_as_training(archive):
        return "the lite interpreter has no eval()"
    return None


def _where_compiled(golden: Golden, seen: Observation) -> tuple[Golden, Observation]:
    """Only some of a module's methods are turned into bytecode, so the examples that call others are left out."""
    examples, plays = [], []
    for example, played in zip(golden.examples, seen.examples, strict=True):
        if not _lacks_method(played):
            examples.append(example)
            plays.append(played)
    return replace(golden, examples=examples), Observation(examples=plays)
