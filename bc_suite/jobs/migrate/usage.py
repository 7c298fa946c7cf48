"""What a model needs of those who run it, where its results alone would not tell: its mode, its engine, its classes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from bc_suite import linediff
from bc_suite.archive import bytecode, code, quantization, repack, write
from bc_suite.archive.read import Archive
from bc_suite.changes import training
from bc_suite.findings import Finding
from bc_suite.golden import store
from bc_suite.golden.record import Golden
from bc_suite.jobs.migrate.results import Migrated
from bc_suite.jobs.migrate.setbacks import Setback
from bc_suite.jobs.migrate.task import Task
from bc_suite.readers.workers import Torch
from bc_suite.script.source import Source
from bc_suite.steps.model_file import ModelFile, open_model


@dataclass(frozen=True)
class _TurnedOff(ModelFile):
    """A copy of `source` whose code is `edited` to give what it would after `eval()`. It stands for the source."""

    source: Archive
    edited: dict[str, Source]


def question(task: Task, model: ModelFile) -> Setback | None:
    """Random results are what the file gives today, and seldom what its owner wants."""
    doubt = training.finding(model.archive)
    if doubt is None or task.wishes.eval is not None or _has_golden(task):
        return None
    step = task.in_manifest("add eval = true to have it turned off in the new file, or eval = false to keep it.")
    return Setback(doubt.message, step, question=doubt)


@contextmanager
def opened_as_wished(task: Task, torch: Torch) -> Iterator[ModelFile]:
    """The source, or a copy with its dropout turned off. A golden beside it holds the results that its owner wants."""
    with open_model(task.source) as source:
        archive = source.archive
        if not task.wishes.eval or _has_golden(task) or training.finding(archive) is None:
            yield source
            return
        edited = training.turned_off(archive)
        with torch.scratch_file() as path:
            with path.open("wb") as file:
                write.write(file, write.plain_root(archive.container), repack.with_code(archive, edited))
            with open_model(path) as copy:
                yield _TurnedOff(copy.path, copy.archive, copy.sha256, archive, edited)


def explained(row: Migrated, task: Task, model: ModelFile, golden: Golden) -> Migrated:
    """The row of a model that was written, with what it needs."""
    if isinstance(model, _TurnedOff):
        row = _as_repaired(row, model)
    still_random = training.finding(model.archive)
    if still_random:
        row = replace(row, caveats=[*row.caveats, still_random.message])
    if quantization.suits_qnnpack(model.archive):
        row = _with_engine(row, task, golden)
    for name, fields in code.returned_classes(model.archive).items():
        row = _with_class(row, name, fields)
    return row


def _has_golden(task: Task) -> bool:
    return store.golden_path(task.source).exists()


def _as_repaired(row: Migrated, model: _TurnedOff) -> Migrated:
    message = "training mode was turned off in each call that had it fixed, so that it gives what it would after eval()"
    diff = []
    for name, source in model.edited.items():
        before = model.source.sources[name].text.splitlines()
        diff += linediff.unified(before, source.text.splitlines(), (name, name), context=1)
    has_bytecode = bytecode.RECORD in model.source.container
    return replace(
        row,
        outcome="repaired",
        cause=", ".join(filter(None, ["fixed-dropout", row.cause])),
        caveats=[*row.caveats, "its mobile bytecode was dropped"] if has_bytecode else row.caveats,
        repairs=[Finding("fixed-dropout", "note", message), *row.repairs],
        diff="\n".join([*diff, row.diff]).rstrip(),
    )


def _with_engine(row: Migrated, task: Task, golden: Golden) -> Migrated:
    if golden.conditions and golden.conditions.engine == quantization.QNNPACK:
        step = (
            'Set torch.backends.quantized.engine = "qnnpack" before you load it: it was quantized for that engine, '
            "and the default one overflows with it on some processors."
        )
        return _with_step(row, step)
    row = replace(row, caveats=[*row.caveats, "it was quantized for qnnpack, and compared under another engine"])
    return _with_step(row, task.in_manifest('set engine = "qnnpack", if production does.'))


def _with_class(row: Migrated, name: str, fields: list[str]) -> Migrated:
    package, _, short_name = name.removeprefix("__torch__.").rpartition(".")
    holds = f", with the fields {', '.join(fields)}" if fields else ""
    step = (
        f"In Python, script the class {short_name} in the module {package or '__main__'}{holds}, before the first "
        "call: torch can't return one otherwise. C++ needs nothing."
    )
    return _with_step(replace(row, conditions=[*row.conditions, f"{short_name} defined in Python"]), step)


def _with_step(row: Migrated, step: str) -> Migrated:
    return replace(row, next_step=" ".join(filter(None, [step, row.next_step])))
