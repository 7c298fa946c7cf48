"""Getting a model's golden: its own, or one recorded under a trusted release."""

import re
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from bc_suite import changes, releases
from bc_suite.archive import mode
from bc_suite.archive.read import Archive
from bc_suite.changes.provenance import Provenance
from bc_suite.compare import evidence
from bc_suite.findings import BcSuiteError
from bc_suite.golden import store
from bc_suite.golden.record import Golden
from bc_suite.jobs import record, upgrade
from bc_suite.jobs.migrate import wording
from bc_suite.jobs.migrate.entry import ModelEntry, PlannedCall, as_toml
from bc_suite.jobs.migrate.manifest import key_pattern
from bc_suite.jobs.migrate.model import Model, contained
from bc_suite.jobs.migrate.results import InputSource
from bc_suite.jobs.migrate.state import Baseline, Survey
from bc_suite.jobs.migrate.trusted import Age
from bc_suite.readers.lacks import Lack
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.reader import Reader


def survey(path: Path) -> Survey:
    """Raises BcSuiteError if the file is no sound archive."""
    with Archive.open(path) as archive:
        archive.verify()
        provenance = Provenance.of(archive)
        try:
            met, remote = changes.met(archive, provenance)
        except RecursionError:
            met, remote = {}, []  # The check says that the code could not be searched.
        return Survey(
            Age(*provenance.written, met, remote, legacy=archive.legacy is not None),
            behaves_as_training=mode.saved_mode(archive) in ("training", "mixed") and mode.reads_mode(archive),
            has_weights=any(len(tensor.shape) > 1 for tensor in archive.tensors),
        )


def adopt(model: Model) -> Baseline | None:
    """The golden that came with the model. None if there is none, or the manifest asks for another recording."""
    wishes = model.wishes
    asks_anew = wishes.sequences or wishes.eval is not None or wishes.grad
    if asks_anew or not store.golden_path(model.source).exists():
        return None
    instead = model.in_manifest("give inputs, so that a new golden is recorded.")
    try:
        golden = store.load(model.source)
    except BcSuiteError as error:
        return Baseline(entry=wishes, problem=str(error), next_step=instead, lasting=False)
    release = releases.release_of(golden.torch)
    if wishes.release and releases.minor(wishes.release) != releases.minor(release):
        return None
    if golden.sha256 != store.sha256(model.source):
        return Baseline(entry=wishes, problem="its golden was recorded from another file", next_step=instead)
    store.save(model.recorded, structs.replace(golden, tolerance=wishes.tolerance or golden.tolerance))
    return Baseline(
        entry=structs.replace(wishes, release=release),
        inputs="golden",
        calls=[record.describe_call(call) for call in golden.calls],
        caveats=_caveats(golden) if golden.calls else [],
    )


def own_release(model: Model) -> str | None:
    """The release that recorded the golden that came with it."""
    try:
        return releases.release_of(store.load(model.source).torch)
    except BcSuiteError:
        return None


def make(model: Model, trusted: Reader, found: Survey) -> Baseline:
    """Records the model under one release, with the manifest's inputs or with guessed ones."""
    entry = structs.replace(model.wishes, release=trusted.build.release)
    if entry.eval is None and found.behaves_as_training:
        entry.eval = True
    libraries = entry.load_libraries if entry.trusted_libraries is None else entry.trusted_libraries
    settings = model.settings(trusted.settings, structs.replace(entry, load_libraries=libraries))
    try:
        with contained(), Reader(settings, parent=trusted) as reader, model.scratch() as path:
            if entry.to_cpu:
                upgrade.write_on_cpu(model.source, path)
            if not entry.sequences:
                plan = record.guess_plan(reader, path, evaluate=bool(entry.eval))
                if miss := plan.main_miss:
                    return _unguessed(model, miss)
                examples = [[PlannedCall(each.method, list(each.inputs)) for each in calls] for calls in plan.examples]
                entry.examples = [calls if calls[1:] else calls[0] for calls in examples]
            return _recorded(model, reader, path, entry, found)
    except BcSuiteError as error:
        return _failed(model, error, trusted.build.release)


def _calls(entry: ModelEntry) -> list[list[record.Call]]:
    return [
        [record.Call(call.inputs, method=call.method, raises=call.raises) for call in sequence]
        for sequence in entry.sequences
    ]


def _recorded(model: Model, reader: Reader, path: Path, entry: ModelEntry, found: Survey) -> Baseline:
    options = record.RecordOptions(
        tolerance=entry.tolerance, input_folder=model.folder, eval=bool(entry.eval), grad=entry.grad
    )
    recording = record.record(reader, path, _calls(entry), options)
    # A copy that was moved to the CPU stands for the file itself.
    golden = structs.replace(store.load(path), sha256=store.sha256(model.source))
    if evidence.is_blank(golden) and found.has_weights and not model.has_own_inputs:
        problem = f"with guessed inputs {evidence.BLANK}, which would show nothing"
        return Baseline(entry=model.wishes, problem=problem, next_step=_ask_for_inputs(model, entry.sequences[0][0]))
    if entry.tolerance is None and (atol := evidence.tighter_atol(golden)):
        entry.atol = atol
        golden.tolerance = entry.tolerance
    store.save(model.recorded, golden)
    inputs: InputSource = "manifest" if model.has_own_inputs else "guessed"
    return Baseline(entry=entry, inputs=inputs, calls=recording.calls, caveats=_caveats(golden))


def _caveats(golden: Golden) -> list[str]:
    if evidence.is_blank(golden):
        return [evidence.BLANK]
    return ["every input gave the same output"] if evidence.is_constant(golden) else []


def _ask_for_inputs(model: Model, like: PlannedCall) -> str:
    line = f"inputs = {as_toml(like.inputs)}"
    if like.method != "forward":
        line = f"examples = [{{ method = {as_toml(like.method)}, {line} }}]"
    return model.in_manifest(f"add real inputs in this form: {line}")


def _unguessed(model: Model, miss: record.Missed) -> Baseline:
    failure = Baseline(entry=model.wishes, problem=str(miss))
    if miss.closest is None:
        return replace(failure, next_step="No setting helps: export it again, behind a method that takes tensors.")
    step = _ask_for_inputs(model, PlannedCall(miss.method, miss.closest))
    return replace(failure, next_step=step, stage="run", lasting=not miss.reason.startswith("hung"))


def _failed(model: Model, error: BcSuiteError, release: str) -> Baseline:
    said = re.sub(r"(:?)\n\s*", lambda end: f"{end[1] or ';'} ", str(error).removeprefix("nothing was recorded: "))
    failure = Baseline(entry=model.wishes, problem=said, next_step=wording.remedy(model, error.id), lasting=False)
    other_release = "set release to the one that runs it today."
    match error if isinstance(error, record.Refused) else error.__cause__:
        case record.Refused(lack=Lack() as lack):
            return replace(failure, problem=f"it {lack.message}", next_step=wording.for_lack(model, lack))
        case record.Refused(call=None, cause=cause):
            step = model.in_manifest(other_release)
            return replace(failure, problem=f"under torch {release}, {cause}", next_step=step, stage="load")
        case record.Refused(cause=cause):
            failure = replace(failure, problem=f"under torch {release}, {cause}", stage="run")
        case WorkerDied() as died:
            step = wording.RAISE_TIMEOUT if died.hung else model.in_manifest(f"give inputs, or {other_release}")
            return replace(failure, problem=f"under torch {release}, {died}", next_step=step, stage="run")
    if error.id == "internal-error":
        return replace(failure, next_step=error.next_step)
    if failure.next_step:
        return failure
    if model.name not in model.manifest.edited:
        return replace(failure, next_step=model.in_manifest("give inputs that it takes."))
    step = "Correct that entry, or delete it to have it chosen afresh."
    if error.id == "usage" and error.next_step and "--" not in error.next_step:
        step = error.next_step
    return replace(failure, problem=f"{_place(model, said)}: {failure.problem}", next_step=step)


def _place(model: Model, problem: str) -> str:
    """The manifest's line with a call that doesn't fit, or a value that the problem quotes; or else with the inputs."""
    first = 0 if model.wishes.inputs is None else -1
    for index, calls in enumerate(_calls(model.wishes), first):
        if record.misfit(model.source, calls, model.folder):
            own_line = model.manifest.place(model.name, key_pattern("inputs"))
            return own_line if index < 0 else model.manifest.place_of_example(model.name, index)
    quoted = re.findall(r"'([^']+)'|([^\s/]+\.(?:np[yz]|json|so|py))\b|(\w+\[[\d,]*\])", problem)
    clues = [re.escape(word) for words in quoted for word in words if word]
    clues += [key_pattern(key) for key in ("engine", "device", "imports") if key.removesuffix("s") in problem.lower()]
    return model.manifest.place(model.name, *clues, key_pattern("inputs"), key_pattern("examples"))
