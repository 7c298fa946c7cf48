"""Saying what a file really is. torch answers nearly all of these with one message about a central directory."""

import re
from collections.abc import Callable, Collection
from typing import IO

from bc_suite.archive.problems import Checkpoint, OnnxModel, TorchExport, damaged, foreign
from bc_suite.findings import BcSuiteError

HEAD_BYTES = 512
_CHECKPOINT_STEP = "It holds weights, not code: open it with torch.load and the model's Python source."
_EXPORT_STEP = "To hold it to an old model's golden: bc-suite check OLD.pt --replacement FILE"
# How far into a checkpoint to look for an archive inside it.
_MOST_BYTES_SEARCHED = 256 << 20
_CHUNK = 1 << 20

_ONNX = rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a\x42]"
_PICKLE = rb"\x80[\x02-\x05]"
_PICKLED_CHECKPOINT = _PICKLE + rb"(\x95.{8})?\x8a\nl\xfc\x9cF"
# The formats that can have an archive among their values, each with what opens it.
_LOADERS = {_PICKLE: "pickle.load", _PICKLED_CHECKPOINT: "torch.load"}
# How a file starts, what it then is, and the next step.
_SIGNATURES: list[tuple[bytes, str, str | None]] = [
    (rb"(\xef\xbb\xbf)?version https://git-lfs", "a Git LFS pointer", "Fetch the real file with `git lfs pull`."),
    (rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|!--|\?xml)", "an HTML page", "Download the raw file instead."),
    (rb"\x1f\x8b", "a gzip file", "Decompress it first."),
    (rb"BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd", "a compressed file (bzip2, xz or zstd)", "Decompress it first."),
    (rb"PYTORCH1", "the pre-1.0 container (PYTORCH1), which no release of torch reads", "Export the model again."),
    (rb".{4}PTMF", "a mobile flatbuffer", "Use the zip archive that it was converted from."),
    (rb".{4}ET\d\d", "an ExecuTorch flatbuffer", None),
    (_PICKLED_CHECKPOINT, "a torch.save checkpoint (pickle format)", _CHECKPOINT_STEP),
    (rb".{4}\x00{4}\{\s*[\"}]", "a safetensors file", None),
    (_PICKLE, "a Python pickle", None),
    (rb"\x93NUMPY", "a NumPy array", None),
    (rb"GGUF", "a GGUF model", None),
    (rb"\x89HDF", "an HDF5 file", None),
    (rb".{257}ustar", "a tar file", "Unpack it first."),
]


def _holds_torchscript(file: IO[bytes]) -> bool:
    """Whether a pickle or checkpoint has an archive among its values. The names of that zip's records show through."""
    file.seek(0)
    window = b""
    while file.tell() < _MOST_BYTES_SEARCHED and (chunk := file.read(_CHUNK)):
        window = window[-HEAD_BYTES:] + chunk
        if b"/code/__torch__" in window:
            return True
    return False


def _wrapper(what: str, loader: str, kind: type[BcSuiteError] = BcSuiteError) -> BcSuiteError:
    step = f"Open it with {loader}, write the entry that holds the archive's bytes to a file, and give that file."
    return foreign(f"it is {what} with a TorchScript archive inside it", step, kind)


def by_signature(file: IO[bytes]) -> BcSuiteError | None:
    """The error for a file, unless it starts as a zip does."""
    head = file.read(HEAD_BYTES)
    if not head:
        return foreign("the file is empty", "Copy or download it again.")
    if head.startswith(b"PK") or head == b"P":
        return None
    if re.match(_ONNX, head):
        return foreign("it is an ONNX model", _EXPORT_STEP, OnnxModel)
    for pattern, what, next_step in _SIGNATURES:
        if not re.match(pattern, head, re.DOTALL):
            continue
        if pattern in _LOADERS and _holds_torchscript(file):
            return _wrapper(what, _LOADERS[pattern])
        return foreign(f"it is {what}", next_step)
    if all(byte >= 32 or byte in b"\t\r\n" for byte in head):
        return foreign("it is a text file")
    return foreign("it is not a zip file, nor any model format known here")


def as_package(names: Collection[str]) -> BcSuiteError | None:
    """The error for a zip that torch.package wrote. Its TorchScript looks like a damaged archive."""
    if not any(re.fullmatch(r"[^/]+/(\.data/)?extern_modules", name) for name in names):
        return None
    step = "Open it with torch.package.PackageImporter(FILE).load_pickle(PACKAGE, RESOURCE)"
    if any("/.data/ts_code/" in name for name in names):
        step += ", save the scripted module with torch.jit.save, and give that file."
        return foreign("it is a torch.package file that holds TorchScript", step)
    return foreign("it is a torch.package file", f"{step}. It holds Python source.")


def refuse_without_weights(code: bytes) -> None:
    """torch saves the constants that optimize_for_inference converts as calls with no value. No release loads those."""
    if re.search(rb'^[^"\n]*\bops\.prim\.ConstantMKLDNNTensor\(\)', code, re.MULTILINE):
        raise damaged(
            "it was saved after torch.jit.optimize_for_inference, and torch never wrote the weights that this converts",
            "Export the model again without that call, and make it after loading.",
        )


def _is_failed_save(names: Collection[str], head: Callable[[str], bytes]) -> bool:
    """When torch.jit.save raises, it leaves a well-formed zip of what it had written so far."""
    for name in names:
        is_data = name.rpartition("/")[2] == "data.pkl"
        if is_data and head(name).startswith(b"\x80\x02c__torch__"):
            return True
    return False


def by_entries(names: Collection[str], head: Callable[[str], bytes], file: IO[bytes]) -> BcSuiteError:
    """The error for a zip that has neither `model.json` nor `data.pkl` with `constants.pkl`. `head` starts an entry."""
    leaves = {name.rpartition("/")[2] for name in names}
    if "archive_format" in leaves or any(leaf.startswith("serialized_exported_program") for leaf in leaves):
        return foreign("it is a torch.export program (.pt2)", _EXPORT_STEP, TorchExport)
    if any(re.search(r"(^|/)code/.*\.py$", name) for name in names):
        missing = "constants.pkl" if "data.pkl" in leaves else "data.pkl or model.json"
        return damaged(f"it has code but no {missing}")
    if _is_failed_save(names, head):
        return damaged("it has a module's weights but no code, as a failed save leaves it", "Export the model again.")
    if "data.pkl" in leaves:
        if _holds_torchscript(file):
            return _wrapper("a torch.save checkpoint", "torch.load", Checkpoint)
        return foreign("it is a torch.save checkpoint (zip format)", _CHECKPOINT_STEP, Checkpoint)
    if leaves and all(leaf.endswith(".npy") for leaf in leaves):
        return foreign("it is a NumPy .npz file")
    for name in names:
        if name.endswith((".pt", ".pth", ".ptl", ".jit")):
            return foreign(f"it is a zip that holds {name}", "Unzip it first.")
    return foreign("it is a zip file with no model in it")


def looks_like_torchscript(head: bytes) -> bool:
    """Whether a file that can't be opened still starts as one of torch's own would."""
    # Its tensors are numbered. A .pt2 file starts with `data/weights/`.
    first_record = rb"(version|data\.pkl|data/\d|code/)"
    return bool(re.match(rb"PYTORCH1|.{4}PTMF|PK\x03\x04.{26}[^/]+/" + first_record, head, re.DOTALL))
