"""From an open model and its calls to a golden. Nothing is stored."""

from collections.abc import Sequence

from msgspec.structs import replace

from bc_suite.archive import code, mode, quantization
from bc_suite.changes import training
from bc_suite.findings import BcSuiteError, count, during, make
from bc_suite.golden.record import Conditions, Example
from bc_suite.inputs.conversion import Inputs
from bc_suite.inputs.plan import Call, prepared
from bc_suite.jobs.record import abridging, gradients, warm_up
from bc_suite.jobs.record.options import RecordOptions
from bc_suite.jobs.record.provoking import AddedCalls, Provoking, provoked
from bc_suite.jobs.record.recorder import Recorded, Recorder
from bc_suite.readers.reader import Reader
from bc_suite.steps import placement
from bc_suite.steps.model_file import ModelFile


def examples_of(model: ModelFile, planned: Sequence[Sequence[Call]], source: Inputs, seed: int = 0) -> list[Example]:
    """With their inputs drawn or read. Raises BcSuiteError for a call that doesn't fit the model."""
    examples = []
    for calls in planned:
        made = [prepared(model.archive, call, source) for call in calls]
        examples.append(Example(seed=seed, modes=["grad", "no_grad"], calls=made))
    return examples


def make_golden(
    reader: Reader,
    model: ModelFile,
    examples: list[Example],
    options: RecordOptions,
    provoking: Provoking | None = None,
) -> Recorded:
    """Raises Refused or WorkerDied if torch fails, and BcSuiteError if its results can't be kept.

    With `provoking`, examples are added for the known changes that the given ones don't show.
    """
    recorder = Recorder(reader.worker, reader.second_worker, float64=True)
    # An earlier archive may have left its mark on a worker, and a golden must not bear it.
    recorder.first.stop()
    recorder.second.stop()
    placed = placement.for_recording(reader.torch, model.archive)
    under = _conditions(placed.conditions, model, options)
    if options.grad or code.takes_gradients(model.archive):
        examples = [replace(example, modes=["grad"]) if example.once else example for example in examples]
    if options.grad:
        examples = gradients.marked(recorder.first, model.path, examples, under)
    with during(reader.progress, "provoking known changes"):
        added = provoked(reader, model, examples, under, provoking) if provoking else AddedCalls()
    examples = examples + added.examples
    with during(reader.progress, f"running {count(len(examples), 'example')}"):
        recorded = recorder.record(model.path, examples, tolerance=options.tolerance, conditions=under)
        recorded = warm_up.without_its_marks(recorder, model.path, examples, recorded)
    golden, notes = recorded.golden, recorded.notes
    notes += [*added.notes, *placed.notes]

    wanted = [call for example in examples for call in example.calls]
    for asked, made in zip(wanted, golden.calls, strict=True):
        if asked.first.raises and not made.first.raises:
            raise BcSuiteError(f"{made.method} was expected to raise, and did not", id="record-refused")
    if under.training and mode.reads_mode(model.archive):
        notes.append(make("training-mode", "the module was saved in training mode, and was recorded in it"))
    notes += filter(None, [training.finding(model.archive)])
    if not under.engine_chosen and under.engine != quantization.QNNPACK and quantization.suits_qnnpack(model.archive):
        message = f"it was quantized for qnnpack, and recorded under {under.engine}, which can overflow with it"
        notes.append(make("made-for-qnnpack", message))
    has_said_why = any(note.id == "gradients-left-out" for note in notes)
    if options.grad and not golden.has_gradients and not has_said_why:
        notes.append(make("gradients-left-out", "no output requires grad, so no gradient was recorded"))
    return recorded._replace(golden=abridging.abridged(golden, whole=options.whole_outputs))


def _conditions(usual: Conditions, model: ModelFile, options: RecordOptions) -> Conditions:
    saved = mode.saved_mode(model.archive)
    is_training = None
    if saved is not None:
        is_training = saved != "eval" and not options.eval
    return replace(
        usual, training=is_training, eval=options.eval, gradients=options.grad, inference_mode=options.inference_mode
    )
