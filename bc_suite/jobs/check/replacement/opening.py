"""Recognising a replacement by its content, and opening it in a worker."""

import zipfile
import zlib
from pathlib import Path

from bc_suite.archive.problems import OnnxModel, TorchExport
from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError
from bc_suite.golden.record import RecordedCall
from bc_suite.jobs.check.replacement.adapter import Adapter
from bc_suite.jobs.check.replacement.exported import ProgramAdapter
from bc_suite.jobs.check.replacement.onnx import OnnxAdapter
from bc_suite.jobs.check.replacement.scripted import ScriptAdapter
from bc_suite.readers import messages
from bc_suite.readers.exports import Interface, OpenExport
from bc_suite.readers.workers import Worker

_COPY_AGAIN = "Copy or export it again."


def unusable(path: Path, why: str, next_step: str | None) -> BcSuiteError:
    return BcSuiteError(f"{path}: {why}", id="replacement-unusable", next_step=next_step)


def open_replacement(worker: Worker, path: Path, old: Archive, calls: list[RecordedCall]) -> Adapter:
    """Raises BcSuiteError if it can't be used, and WorkerDied."""
    try:
        with Archive.open(path) as new:
            new.verify()
            return ScriptAdapter(old, calls, new, f"torch {worker.torch.build.version}")
    except TorchExport:
        pass
    except OnnxModel:
        return OnnxAdapter(old, calls, _opened(worker, path, is_onnx=True))
    except BcSuiteError as error:
        step = error.next_step
        if error.id == "not-torchscript":
            step = " ".join(filter(None, [step, "A replacement is TorchScript, a .pt2 file or ONNX."]))
        raise unusable(path, str(error), step) from None
    _verify_zip(path)
    return ProgramAdapter(old, calls, _opened(worker, path, is_onnx=False))


def _verify_zip(path: Path) -> None:
    """torch checks no CRC, and a flipped bit would pass for a changed weight."""
    try:
        with zipfile.ZipFile(path) as archive:
            broken = archive.testzip()
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise unusable(path, f"it is damaged: {error}", _COPY_AGAIN) from None
    if broken:
        raise unusable(path, f"it is damaged: the record {broken} fails its CRC check", _COPY_AGAIN)


def _opened(worker: Worker, path: Path, *, is_onnx: bool) -> Interface:
    torch = worker.torch
    if torch.settings.device not in (None, "cpu"):
        raise unusable(path, "a .pt2 or ONNX file is run only on the CPU", "Leave out --device.")
    if not str(path).isprintable():
        raise unusable(path, "its name is not text that a worker can be given", "Rename it.")
    request = OpenExport(str(path), is_onnx)
    interface = worker.ask(request)
    if interface.error is None:
        worker.on_restart.append(request)
        return interface
    if interface.lacks_runtime:
        step = "pip install 'bc-suite[onnx]'"
        if torch.settings.names_a_torch:
            step += ", and leave out --torch and --python: torch computes nothing for an ONNX file."
        raise unusable(path, f"it is ONNX, and {torch.python} has no onnxruntime", step)
    reason = messages.reason(interface.error)
    if is_onnx:
        step = "If its weights were written to a file beside it, keep that there under its name. Or export it again."
        raise unusable(path, f"onnxruntime does not load it: {reason}", step)
    step = "Name the release that exported it with --torch, and its custom operators and types with --import."
    raise unusable(path, f"torch {torch.build.version} does not load it: {reason}", step)
