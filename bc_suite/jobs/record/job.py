"""The `record` command: from a file and its calls to the golden beside it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from bc_suite import files, guess, releases
from bc_suite.archive import code
from bc_suite.archive.read import Archive
from bc_suite.compare import evidence, runs
from bc_suite.findings import BcSuiteError, Finding, Step, make
from bc_suite.golden import store
from bc_suite.golden.corpus import is_corpus
from bc_suite.golden.record import Example, Golden
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.golden.values import show
from bc_suite.inputs import requests
from bc_suite.inputs.conversion import Inputs
from bc_suite.inputs.plan import MOST_EXAMPLES, Call, files_read
from bc_suite.inputs.request_folder import RequestFolder
from bc_suite.jobs.record import trust
from bc_suite.jobs.record.auto import Missed, guess_plan
from bc_suite.jobs.record.goldens import examples_of, make_golden
from bc_suite.jobs.record.options import RecordOptions
from bc_suite.jobs.record.provoking import Provoking
from bc_suite.jobs.record.recorder import Refused
from bc_suite.jobs.record.results import Recording, describe_calls
from bc_suite.readers import envs
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.reader import Reader
from bc_suite.steps.model_file import ModelFile, open_model


def record(reader: Reader, path: Path, examples: Iterable[Call | Sequence[Call]], options: RecordOptions) -> Recording:
    """Each example is one call, or a sequence of calls on one fresh load. Raises BcSuiteError if nothing is stored."""
    planned = _planned(examples)
    input_files = files_read((call for calls in planned for call in calls), options.input_folder)
    if options.plan:
        input_files.append(options.plan)
    files.refuse_overwrite(store.companions(path), input_files)
    with _recordable(reader, path, options) as model:
        made = _examples(reader, model, planned, options)
        golden, notes = _record(reader, model, made, options, input_files, guessed=False)
    return _recording(path, golden, notes)


def record_requests(reader: Reader, path: Path, folder: Path, method: str, options: RecordOptions) -> Recording:
    """With a call of the method for each file or subfolder."""
    found = RequestFolder.read(folder)
    if Path(os.path.realpath(folder)) in Path(os.path.realpath(store.golden_path(path))).parents:
        message = f"{folder} holds the model too, and its files would be taken for requests"
        raise BcSuiteError(message, next_step="Give the requests a folder of their own.")
    with _recordable(reader, path, options) as model:
        examples = requests.examples(model.archive, found, method, options.seed)
        golden, notes = _record(reader, model, examples, options, found.guards(path), guessed=False)
    return _recording(path, golden, notes + requests.notes(found))


def record_guessed(reader: Reader, path: Path, method: str | None, options: RecordOptions) -> Recording:
    """With inputs found by trial, for one method or for every public one."""
    with _recordable(reader, path, options) as model:
        plan = guess_plan(reader, model, method=method, evaluate=options.eval, seed=options.seed)
        if plan.main_miss:
            raise _unguessed(path, plan.main_miss)
        golden, notes = _record(
            reader, model, _examples(reader, model, plan.examples, options), options, [], guessed=True
        )
    notes += [make("method-left-out", str(miss)) for miss in plan.missed]
    if evidence.is_blank(golden):
        notes.append(make("outputs-blank", evidence.BLANK))
    return _recording(path, golden, notes)


def _planned(examples: Iterable[Call | Sequence[Call]]) -> list[list[Call]]:
    planned = []
    calls = 0
    for example in examples:
        planned.append([example] if isinstance(example, Call) else list(example))
        calls += len(planned[-1])
        refuse_too_many(calls)
    if not planned or not all(planned):
        raise BcSuiteError("recording needs at least one call in each example")
    return planned


def refuse_too_many(calls: int) -> None:
    if calls > MOST_EXAMPLES:
        message = f"these examples are over the limit of {MOST_EXAMPLES:,} calls in one recording"
        raise BcSuiteError(message, id="limit-exceeded", next_step="Record fewer.")


@contextmanager
def _recordable(reader: Reader, path: Path, options: RecordOptions) -> Iterator[ModelFile]:
    """The model, with the right to store its golden. torch's failures in the block become errors for the user."""
    with open_model(path) as model:
        if is_corpus(Path(os.path.abspath(path)).parent.parent):
            message = f"{path} is a frozen fixture; its golden comes from its writer"
            raise BcSuiteError(message, next_step="Record a copy.")
        with files.claimed(store.golden_path(path)):
            trust.guard_existing(reader, model, force=options.force)
            try:
                yield model
            except Refused as refused:
                raise _explained(refused, model.archive, reader.build.release) from refused
            except WorkerDied as died:
                message = f"nothing was recorded: {died}\n{died.log}".strip()
                raise BcSuiteError(message, id="record-refused", next_step=runs.death(died).next_step) from died
            except MemoryError:
                message = "nothing was recorded: there is not enough memory for these inputs and their results"
                step = "Record smaller inputs, or fewer of them."
                raise BcSuiteError(message, id="record-refused", next_step=step) from None


def _examples(reader: Reader, model: ModelFile, planned: list[list[Call]], options: RecordOptions) -> list[Example]:
    source = Inputs(options.seed, options.input_folder)
    examples = examples_of(model, planned, source, options.seed)
    for warning in dict.fromkeys(source.warnings):
        reader.progress(Step(f"warning: {warning}"))
    return examples


def _record(
    reader: Reader,
    model: ModelFile,
    examples: list[Example],
    options: RecordOptions,
    input_files: list[Path],
    *,
    guessed: bool,
) -> tuple[Golden, list[Finding]]:
    question = trust.ReleaseQuestion(reader, model, examples, gradients=options.grad)
    question.ask_if_likely()
    with _later_than(reader) as later:
        provoking = Provoking(later, retype=guessed, unrepairable=True) if options.provoke else None
        recorded = make_golden(reader, model, examples, options, provoking)
    question.ask_if_met(recorded.golden)

    graph = recorded.seen.graph
    remark = "" if graph else "This release gives no graph."
    snapshot = GraphSnapshot(reader.build.release, reader.build.operator_version, graph, remark)
    store.save(model.path, recorded.golden, snapshot.text(), files.mode_for([model.path, *input_files]))
    return recorded.golden, recorded.notes


def _later_than(reader: Reader) -> Reader:
    """The running torch if it is later, or else the newest at hand. It is started only if it is used."""
    own = envs.own_release()
    if own and releases.order(own) > releases.order(reader.build.release):
        return Reader(replace(reader.settings, torch=None, python=None))
    newest = max([reader.build.release, *(env.release for env in envs.installed())], key=releases.order)
    if newest == reader.build.release:
        return Reader(reader.settings, parent=reader)
    return Reader(replace(reader.settings, torch=newest, python=None))


def _recording(path: Path, golden: Golden, notes: list[Finding]) -> Recording:
    calls = describe_calls(golden)
    device = (golden.conditions and golden.conditions.device) or "cpu"
    stored = store.golden_path(path)
    return Recording(stored, golden.torch, calls, golden.keeps_state, notes, len(golden.requests), device)


def _unguessed(path: Path, miss: Missed) -> BcSuiteError:
    step = None
    if miss.closest is not None:
        command = guess.record_command(str(path), miss.method, miss.closest)
        step = f"Give real inputs in this form: {command} --torch RELEASE"
    return BcSuiteError(f"nothing was recorded: {miss}", id="record-refused", next_step=step)


def _explained(refused: Refused, archive: Archive, release: str) -> BcSuiteError:
    message = f"nothing was recorded: under torch {release}, {refused}"
    if refused.call and not refused.lack:
        given = ", ".join(show(value)[:200] for value in refused.call.inputs)
        message += f"\n  signature: {archive.root.methods.get(refused.call.method)}"
        message += f"\n  given:     {refused.call.method}({given})"
    return BcSuiteError(message, id=refused.id, next_step=_step_after(refused, archive))


def _step_after(refused: Refused, archive: Archive) -> str | None:
    if refused.lack:
        elsewhere = "Record it on a machine with that device, or after bc-suite upgrade --device cpu."
        return refused.lack.finding(elsewhere).next_step
    if refused.call and code.takes_gradients(archive):
        return "It takes gradients itself. If its inputs must require grad, add --grad."
    if refused.call and refused.call.request:
        return (
            "Correct that request, or move it away. If it is right, name the release that runs it today with --torch."
        )
    if refused.call:
        return "If these inputs are right, name the release that runs it today with --torch."
    if archive.quirks:
        return f"It was re-zipped ({'; '.join(archive.quirks)}), which bc-suite upgrade mends."
    if archive.legacy:
        return "Choose a release that loads it, such as --torch 1.10.2."
    return "Choose a release that loads it with --torch."
