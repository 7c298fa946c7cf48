"""`record`: run an archive under the torch you trust, and store a golden beside it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from bc_suite import guess
from bc_suite.archive import mode
from bc_suite.archive.read import Archive
from bc_suite.compare import evidence, runs
from bc_suite.files import claimed, refuse_overwrite
from bc_suite.findings import BcSuiteError, Finding, Step, make
from bc_suite.golden import store
from bc_suite.golden.corpus import is_corpus
from bc_suite.golden.record import Conditions, Example, RecordedCall, Tolerance
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.golden.values import show
from bc_suite.jobs.record import gradients
from bc_suite.jobs.record.auto import Missed, guess_plan
from bc_suite.jobs.record.inputs import Inputs
from bc_suite.jobs.record.plan import Call, input_files, misfit, prepared, read_plan
from bc_suite.jobs.record.recorder import Recorded, Recorder, Refused
from bc_suite.readers import conditions
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.reader import Reader

__all__ = [
    "Call", "Missed", "RecordOptions", "Recorder", "Recording", "Refused", "describe_call", "guess_plan", "misfit",
    "read_plan", "record", "record_guessed",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class RecordOptions:
    """What a recording can be asked to do differently. Input files are looked for in `input_folder`."""

    seed: int = 0
    tolerance: Tolerance | None = None
    force: bool = False
    eval: bool = False
    grad: bool = False
    input_folder: Path = Path()


@dataclass(frozen=True)
class Recording:
    """A stored golden. `calls` has a line for each call: its inputs and what it gave. `findings` say what it
    leaves out.
    """

    golden: Path
    torch: str
    calls: list[str]
    stateful: bool
    findings: list[Finding] = field(default_factory=list)


def record(reader: Reader, path: Path, examples: Iterable[Call | Sequence[Call]], options: RecordOptions) -> Recording:
    """Each example is one call, or a sequence of calls on one fresh load. Raises BcSuiteError if nothing is stored."""
    planned = [[each] if isinstance(each, Call) else list(each) for each in examples]
    if not planned or not all(planned) or not 0 <= options.seed < 2**63:
        raise BcSuiteError("recording needs at least one call in each example, and a seed of zero or more")
    with Archive.open(path) as archive:
        archive.verify()
        if is_corpus(Path(os.path.abspath(path)).parent.parent):
            message = f"{path} is a frozen fixture; its golden comes from its writer"
            raise BcSuiteError(message, next_step="Record a copy.")
        with claimed(store.golden_path(path)):
            _check_outputs(path, planned, options)
            try:
                return _record(reader, path, archive, planned, options)
            except MemoryError:
                message = "nothing was recorded: there is not enough memory for these inputs and their results"
                step = "Record smaller inputs, or fewer of them."
                raise BcSuiteError(message, id="record-refused", next_step=step) from None


def record_guessed(reader: Reader, path: Path, method: str | None, options: RecordOptions) -> Recording:
    """With inputs found by trial, for one method or for every public one."""
    _check_outputs(path, [], options)
    try:
        plan = guess_plan(reader, path, method=method, evaluate=options.eval)
    except Refused as refused:
        with Archive.open(path) as archive:
            raise _explained(refused, archive, reader.build.release) from refused
    if miss := plan.main_miss:
        raise BcSuiteError(f"nothing was recorded: {miss}", id="record-refused", next_step=_give_inputs(path, miss))
    recording = record(reader, path, plan.examples, options)
    recording.findings.extend(make("method-left-out", str(miss)) for miss in plan.missed)
    if evidence.is_blank(store.load(path)):
        recording.findings.append(make("outputs-blank", evidence.BLANK))
    return recording


def _give_inputs(path: Path, miss: Missed) -> str | None:
    if miss.closest is None:
        return None
    return f"Give real inputs in this form: {guess.record_command(str(path), miss.method, miss.closest)}"


def _check_outputs(path: Path, planned: list[list[Call]], options: RecordOptions) -> None:
    inputs = [file for calls in planned for call in calls for file in input_files(call, options.input_folder)]
    refuse_overwrite(store.companions(path), inputs)
    for existing in (store.golden_path(path), store.graph_path(path)):
        if existing.exists() and not options.force:
            raise BcSuiteError(f"{existing} exists", next_step="Use --force to replace it.")


def _record(
    reader: Reader, path: Path, archive: Archive, planned: list[list[Call]], options: RecordOptions
) -> Recording:
    source = Inputs(options.seed, options.input_folder)
    wanted = [
        Example(seed=options.seed, modes=["grad", "no_grad"], calls=[prepared(archive, call, source) for call in each])
        for each in planned
    ]
    for warning in dict.fromkeys(source.warnings):
        reader.progress(Step(f"warning: {warning}"))
    golden, seen, notes = _golden(reader, path, archive, wanted, options)
    for call, plan in zip(golden.calls, (call for each in planned for call in each), strict=True):
        if plan.raises and not call.first.raises:
            message = f"nothing was recorded: {call.method} was expected to raise, and did not"
            raise BcSuiteError(message, id="record-refused")
    build = reader.build
    remark = "" if seen.graph else "This release gives no graph."
    store.save(path, golden, GraphSnapshot(build.release, build.operator_version, seen.graph, remark).text())
    stateful = any(len(call.results) > 1 for call in golden.calls)
    if golden.conditions and golden.conditions.training and mode.reads_mode(archive):
        notes.append(make("training-mode", "the module was saved in training mode, and was recorded in it"))
    if options.grad and not golden.has_gradients and not any(note.id == "gradients-left-out" for note in notes):
        notes.append(make("gradients-left-out", "no output requires grad, so no gradient was recorded"))
    return Recording(
        store.golden_path(path), build.version, [describe_call(call) for call in golden.calls], stateful, notes
    )


def _conditions(reader: Reader, archive: Archive, options: RecordOptions) -> Conditions:
    saved = mode.saved_mode(archive)
    training = None if saved is None else saved != "eval" and not options.eval
    usual = conditions.for_recording(reader.settings, reader.build)
    return replace(usual, training=training, eval=options.eval, gradients=options.grad)


def _golden(reader: Reader, path: Path, archive: Archive, wanted: list[Example], options: RecordOptions) -> Recorded:
    recorder = Recorder(reader.worker, reader.second_worker)
    # An earlier archive may have left its mark on a worker, and a golden must not bear it.
    recorder.first.stop()
    recorder.second.stop()
    try:
        under = _conditions(reader, archive, options)
        if options.grad:
            wanted = gradients.marked(recorder.first, path, wanted, under)
        return recorder.record(path, wanted, tolerance=options.tolerance, conditions=under)
    except Refused as refused:
        raise _explained(refused, archive, reader.build.release) from refused
    except WorkerDied as died:
        message = f"nothing was recorded: {died}\n{died.log}".strip()
        raise BcSuiteError(message, id="record-refused", next_step=runs.death(died).next_step) from died


def _explained(refused: Refused, archive: Archive, release: str) -> BcSuiteError:
    message, step = f"nothing was recorded: under torch {release}, {refused}", None
    if refused.lack:
        elsewhere = "Record it on a machine with that device, or after bc-suite upgrade --device cpu."
        step = refused.lack.finding(elsewhere).next_step
    elif refused.call:
        given = ", ".join(show(value)[:200] for value in refused.call.inputs)
        message += f"\n  signature: {archive.root.methods.get(refused.call.method)}"
        message += f"\n  given:     {refused.call.method}({given})"
        if any("autograd.grad(" in source.text or "torch.grad(" in source.text for source in archive.sources.values()):
            step = "It takes gradients itself. If its inputs must require grad, add --grad."
    elif archive.quirks:
        step = f"It was re-zipped ({'; '.join(archive.quirks)}), which bc-suite upgrade mends."
    elif archive.legacy:
        step = "Choose a release that loads it, such as --torch 1.10.2."
    else:
        step = "Choose a release that loads it with --torch."
    return BcSuiteError(message, id=refused.id, next_step=step)


def describe_call(call: RecordedCall) -> str:
    result = call.first
    outcome = f'raises "{result.raises[0]}"' if result.raises else f"-> {show(result.output)[:200]}"
    return f"{call.method}({', '.join(show(value)[:80] for value in call.inputs)}) {outcome}"
