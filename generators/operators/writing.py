"""Having a release write an operator's case: the calls that it can run, as the methods of one module."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from bc_suite.archive.read import Archive
from bc_suite.golden.record import Conditions, Example, RecordedCall
from bc_suite.jobs.record.recorder import Recorder
from bc_suite.readers.observation import Played
from bc_suite.readers.requests import Job
from bc_suite.readers.workers import Worker
from generators.authoring import must_read_its_own
from generators.drafts import Draft, Inexpressible, LostInSaving, Unreadable
from generators.operators import exemptions
from generators.operators.attempts import JOBS, attempt, marked
from generators.operators.planning import OperatorCase
from generators.operators.samples import Invocation
from generators.recording import as_inexpressible

# Format versions up to this one differ in the container, and not in what any operator means.
_FIRST_OPERATOR_VERSION = 3
_CONDITIONS = Conditions(gradients=True)


def calls_identity(path: Path) -> str:
    """Equal for two archives that spell the same calls. How each release lays out a module has cases of its own."""
    with Archive.open(path) as archive:
        code = "".join(source.text for source in archive.sources.values())
        version = max(archive.format_version, _FIRST_OPERATOR_VERSION)
    methods = re.sub(r"self: [\w.]+", "self", code[code.index("def ") :]).replace("NoneType", "None")
    return f"{version} {' '.join(methods.split())}"


def method_names(invocations: list[Invocation]) -> dict[tuple[str, str], str]:
    """By parameters and body. They are the same in every release, whichever calls it leaves out."""
    names: dict[tuple[str, str], str] = {}
    uses: Counter[str] = Counter()
    for call in invocations:
        key = call.parameters, call.body
        if key in names:
            continue
        uses[call.label] += 1
        names[key] = call.label if uses[call.label] == 1 else f"{call.label}_{uses[call.label]}"
    return names


def _runnable(worker: Worker, case: OperatorCase) -> list[Invocation]:
    """The calls that this release runs, each with the gradients that it has for them."""
    sound = [call for call in case.invocations if not exemptions.is_unsound(call.body, worker.torch.build.version)]
    attempts = attempt(worker, sound)
    runnable = [
        marked(call, tried.differentiable) for call, tried in zip(sound, attempts, strict=True) if tried.error is None
    ]
    if not runnable:
        raise Inexpressible(attempts[0].error if attempts else "it has none of the modes that are called")
    return runnable


def _draft_of(case: OperatorCase, invocations: list[Invocation], recorder: Recorder, folder: Path) -> Draft:
    names, path = method_names(case.invocations), folder / "model.pt"
    named = [(names[call.parameters, call.body], call) for call in invocations]
    source = "".join(call.source(name, "self") for name, call in dict(named).items())
    example = Example(calls=[RecordedCall(method=name, inputs=call.inputs) for name, call in named])
    arguments = {"name": re.sub(r"\W", "_", case.name), "source": source, "example": example, "path": str(path)}
    with as_inexpressible():
        unsaved = recorder.first.run(Job(JOBS, "write", arguments), Played)
    try:
        with as_inexpressible():
            # One round: the optimiser that later rounds run has nothing to do for a single operator.
            golden = recorder.record(path, [example], tolerance=case.tolerance, conditions=_CONDITIONS, rounds=1).golden
    except Unreadable as error:
        if must_read_its_own(recorder.first):
            raise LostInSaving(error) from None
        raise
    made = Draft(path, golden, calls_identity)
    made.require_same_as(unsaved)
    return made


def draft(case: OperatorCase, recorder: Recorder, folder: Path) -> Draft:
    """Raises Inexpressible or LostInSaving."""
    invocations = _runnable(recorder.first, case)
    try:
        return _draft_of(case, invocations, recorder, folder)
    except Inexpressible:
        # Some call gives results that vary, or is beyond this release's serializer.
        sound = []
        for invocation in invocations:
            with suppress(Inexpressible):
                _draft_of(case, [invocation], recorder, folder)
                sound.append(invocation)
        if not sound:
            raise
    return _draft_of(case, sound, recorder, folder)
