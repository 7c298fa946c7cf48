"""The ways in which a model can be left without a golden, each with its cause and its next step."""

import re
from dataclasses import dataclass
from typing import Literal

from bc_suite import releases
from bc_suite.changes.disagreements import Disagreement
from bc_suite.changes.writers import span_text
from bc_suite.compare import evidence
from bc_suite.findings import BcSuiteError, Finding, make
from bc_suite.golden.record import Golden
from bc_suite.jobs import record
from bc_suite.jobs.migrate.entry import PlannedCall, as_toml
from bc_suite.jobs.migrate.task import Task
from bc_suite.jobs.migrate.trusted import Age
from bc_suite.readers.build import Build
from bc_suite.readers.lacks import Lack
from bc_suite.readers.observation import WorkerDied

RAISE_TIMEOUT = "If it is only slow, raise --timeout."
_OTHER_RELEASE = "set release to the one that runs it today."
_CORRECT_ENTRY = "Correct that entry, or delete it to have it chosen afresh."
_REMEDIES = {
    "missing-device": "add to_cpu = true; or run this on a machine with that device.",
    "device-fault": 'set device = "cpu"; or free the GPU, or name a torch that supports it.',
    "missing-operator": 'add imports = ["ops.py"], or load_libraries = ["ops.so"] with trusted_libraries.',
    "result-varies": "add rtol and atol, if that much drift is acceptable.",
}
_TORCH_PACKAGES = ("torchvision", "torchaudio", "torchtext")


@dataclass
class Setback(Exception):
    """`stage` is where torch itself failed, if it did: another release may then do better.

    With a `question`, only the user can say which results are right.
    """

    cause: str
    next_step: str | None
    stage: Literal["load", "run"] | None = None
    question: Finding | None = None


def remedy(task: Task, id: str) -> str | None:
    """The edit of the manifest that answers a finding."""
    return task.in_manifest(_REMEDIES[id]) if id in _REMEDIES else None


def for_lack(task: Task, lack: Lack) -> str | None:
    """The releases that bc-suite installs have torch alone, so another package's operators need the user's own."""
    if lack.namespace in _TORCH_PACKAGES:
        interpreters = "then name interpreters that have it, with --from-python and --python."
        return task.in_manifest(f'add imports = ["{lack.namespace}"]; {interpreters}')
    return remedy(task, lack.id)


def undecided(task: Task, age: Age, disagreement: Disagreement) -> Setback:
    before, after = releases.show(age.oldest), releases.show(disagreement.since)
    cause = f"any of torch {span_text(age.oldest, age.newest)} may have written it, and they disagree: {disagreement}"
    step = (
        f"Say which production runs: --from {before} for the results from before that change, "
        f"or --from {after} for those from after it. For this model alone, set release in {task.manifest.path}."
    )
    return Setback(cause, step, question=make("writer-unknown", cause, place=disagreement.place))


def contradicted(task: Task, golden: Golden, release: str, failure: Finding) -> Setback:
    recorder = releases.release_of(golden.torch)
    cause = f"its golden is from torch {recorder}, and torch {release} disagrees with it: {summary(failure)}"
    if releases.minor(recorder) == releases.minor(release):
        step = task.in_manifest("remove the examples, inputs, eval and grad, so that the golden is used as it is.")
    else:
        step = task.in_manifest(f'say whose results are right: release = "{release}" or release = "{recorder}".')
    return Setback(cause, step, question=make("writer-unknown", cause))


def no_release(age: Age) -> Setback:
    cause = f"no installed torch is old enough to trust: it was written by {span_text(age.oldest, age.newest)}"
    return Setback(cause, f"bc-suite envs add {releases.show(age.oldest)}, or name your own torch with --from-python.")


def unavailable(error: BcSuiteError) -> Setback:
    return Setback(str(error), error.next_step or "Name a torch that runs it with --from or --from-python.")


def bad_setting(task: Task, error: BcSuiteError, build: Build) -> Setback:
    """torch could not be set up as the entry asks."""
    wishes = task.wishes
    if wishes.engine and wishes.engine not in build.engines:
        keys = ["engine"]
    elif error.id in ("missing-device", "device-fault"):
        keys = ["device"]
    else:
        keys = ["trusted_libraries", "load_libraries", "imports"]
    keys = [key for key in keys if getattr(wishes, key)]
    if not keys and task.config and error.id == "missing-device":
        return Setback(_one_line(error), task.in_manifest('set device = "cpu"; or name a torch with CUDA.'))
    if not keys:
        return Setback(_one_line(error), error.next_step)
    return Setback(f"{task.manifest.lines.place(task.name, *keys)}: {_one_line(error)}", _CORRECT_ENTRY)


def misfit(task: Task, example: int, error: BcSuiteError) -> Setback:
    return Setback(f"{_place_of(task, example)}: {_one_line(error)}", _CORRECT_ENTRY)


def bad_requests(task: Task, error: BcSuiteError) -> Setback:
    place = task.manifest.lines.place(task.name, "requests")
    return Setback(f"{place}: {_one_line(error)}", error.next_step or "Give its path from the manifest's folder.")


def refused(task: Task, refusal: record.Refused, release: str, example: int | None = None) -> Setback:
    if refusal.lack:
        return Setback(f"it {refusal.lack.message}", for_lack(task, refusal.lack))
    cause = f"under torch {release}, {refusal.cause}"
    if refusal.call is None:
        return Setback(cause, task.in_manifest(_OTHER_RELEASE), "load")
    if refusal.call.request:
        return Setback(cause, f"Correct that request, or move it away. Or: {task.in_manifest(_OTHER_RELEASE)}", "run")
    if example is None:
        return Setback(cause, task.in_manifest(f"give inputs that it takes, or {_OTHER_RELEASE}"), "run")
    return Setback(f"{_place_of(task, example)}: {cause}", _CORRECT_ENTRY, "run")


def died(task: Task, death: WorkerDied, release: str) -> Setback:
    step = RAISE_TIMEOUT if death.hung else task.in_manifest(f"give inputs, or {_OTHER_RELEASE}")
    return Setback(f"under torch {release}, {death}", step, "run")


def unrecordable(task: Task, error: BcSuiteError) -> Setback:
    step = remedy(task, error.id) or error.next_step or task.in_manifest("give inputs that it takes.")
    return Setback(_one_line(error), step)


def unguessed(task: Task, miss: record.Missed) -> Setback:
    if miss.closest is None:
        return Setback(str(miss), "No setting helps: export it again, behind a method that takes tensors.")
    return Setback(str(miss), _ask_for_inputs(task, PlannedCall(miss.method, miss.closest)), "run")


def blank(task: Task, like: PlannedCall | None) -> Setback:
    step = _ask_for_inputs(task, like) if like else task.in_manifest("add real inputs.")
    return Setback(f"with guessed inputs {evidence.BLANK}, which would show nothing", step)


def summary(finding: Finding) -> str:
    first_line = finding.message.partition("\n")[0]
    return f"{finding.id}: {first_line}"


def _place_of(task: Task, example: int) -> str:
    """`example` counts those of the entry, of which `inputs` is the first."""
    lines = task.manifest.lines
    if task.wishes.inputs is None:
        return lines.place_of_example(task.name, example)
    if example == 0:
        return lines.place(task.name, "inputs")
    return lines.place_of_example(task.name, example - 1)


def _ask_for_inputs(task: Task, like: PlannedCall) -> str:
    if like.method == "forward":
        line = f"inputs = {as_toml(like.inputs)}"
    else:
        line = f"examples = {as_toml([{'method': like.method, 'inputs': like.inputs}])}"
    return task.in_manifest(f"add real inputs in this form: {line}")


def _one_line(error: BcSuiteError) -> str:
    return re.sub(r"(?<!:)\n\s*", "; ", str(error)).replace(":\n  ", ": ")
