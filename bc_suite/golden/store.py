"""The files beside an archive: its golden, the golden's large tensors, and its graph snapshot."""

import hashlib
import re
from pathlib import Path

import msgspec
from msgspec.structs import replace

from bc_suite.files import read_text, write_files
from bc_suite.findings import BcSuiteError
from bc_suite.golden import jsontext
from bc_suite.golden.record import FORMAT, Golden, SideFile
from bc_suite.golden.values import Tensor, from_array

GOLDEN_SUFFIX = ".golden.json"
_ID = "bad-golden"


class _Versioned(msgspec.Struct):
    format: int
    side_file: SideFile | None = None


def golden_path(archive: Path) -> Path:
    return archive.with_name(archive.name.removesuffix(".pt") + GOLDEN_SUFFIX)


def graph_path(archive: Path) -> Path:
    return archive.with_name(archive.name.removesuffix(".pt") + ".ir")


def sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            digest = hashlib.sha256()
            while chunk := file.read(1 << 16):
                digest.update(chunk)
            return digest.hexdigest()
    except OSError as error:
        raise BcSuiteError(f"cannot read {path}: {error.strerror}", id="unreadable-file") from None


def _malformed(path: Path, cause: object) -> BcSuiteError:
    step = "Restore it, or record it again under the torch that you trust."
    return BcSuiteError(f"the golden {path.name} is malformed: {cause}", id=_ID, next_step=step)


def load(archive: Path) -> Golden:
    path = golden_path(archive)
    text = read_text(path, id=_ID)
    try:
        version = msgspec.json.decode(text, type=_Versioned).format
        if version > FORMAT:
            message = f"the golden {path.name} has format {version}, newer than this bc-suite reads ({FORMAT})"
            raise BcSuiteError(message, id=_ID, next_step="Upgrade bc-suite.")
        golden = msgspec.json.decode(text, type=Golden)
        side = _read_side_file(path, golden.side_file) if golden.side_file else b""
        for tensor in golden.tensors:
            _fill(tensor, side)
    except (ValueError, OverflowError, RecursionError, msgspec.DecodeError) as error:
        raise _malformed(path, error) from None
    calls = golden.calls
    if version < 1 or not (calls or golden.rejected):
        raise _malformed(path, "it records nothing" if version > 0 else f"there is no format {version}")
    if any(example.modes not in (["grad"], ["no_grad"], ["grad", "no_grad"]) for example in golden.examples):
        raise _malformed(path, "an example's modes must be grad, no_grad, or both in that order")
    results = [call.results for call in calls] + [call.no_grad_results for call in calls if call.no_grad_results]
    if not golden.needs_accelerator and any(len(each) not in (1, golden.rounds) or not each[0] for each in results):
        raise _malformed(path, f"each call needs 1 or {golden.rounds} results")
    return golden


def _read_side_file(path: Path, side: SideFile) -> bytes:
    if not path.with_name(side.name).is_file():
        raise _malformed(path, f"its side file {side.name} is missing")
    if sha256(path.with_name(side.name)) != side.sha256:
        raise _malformed(path, f"its side file {side.name} has been altered")
    return path.with_name(side.name).read_bytes()


def _fill(tensor: Tensor, side: bytes) -> None:
    """Gives it its elements from the side file. Raises ValueError if it is malformed."""
    if tensor.stored_at:
        start, length = tensor.stored_at
        tensor.data, tensor.stored_at = side[start : start + length], None
    if tensor.strides is not None and len(tensor.strides) != len(tensor.shape):
        raise ValueError(f"strides {tensor.strides} for the shape {tensor.shape}")
    if tensor.has_elements:
        tensor.array()


def _old_side_file(path: Path) -> SideFile | None:
    try:
        return msgspec.json.decode(read_text(path), type=_Versioned).side_file
    except (BcSuiteError, msgspec.DecodeError, RecursionError):
        return None


def companions(archive: Path) -> list[Path]:
    """The files that belong to an archive, whether or not they exist."""
    golden = golden_path(archive)
    side = _old_side_file(golden)
    return [golden, graph_path(archive), *([golden.with_name(side.name)] if side else [])]


def save(archive: Path, golden: Golden, graph: str | None = None) -> None:
    """Stores a golden and, if given, the text of its graph snapshot. The golden appears last."""
    path = golden_path(archive)
    side = bytearray()
    starts: dict[bytes, int] = {}

    def stored(tensor: Tensor) -> Tensor:
        if tensor.data is None:
            return replace(tensor, values=from_array(tensor.array()).values) if tensor.values else tensor
        content = hashlib.sha256(tensor.data).digest()
        if content not in starts:
            starts[content] = len(side)
            side.extend(tensor.data)
        return replace(tensor, data=None, stored_at=(starts[content], len(tensor.data)))

    golden = golden.with_tensors(stored)
    golden.format, golden.side_file, old = FORMAT, None, _old_side_file(path)
    # JSON can't hold the bytes of a name that isn't UTF-8.
    prefix = re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:X}", path.name.removesuffix("json"))
    files: dict[Path, str | bytes] = {} if graph is None else {graph_path(archive): graph}
    if side:
        # Named by content, so that the old golden stays whole until the new one replaces it.
        digest = hashlib.sha256(side).hexdigest()
        golden.side_file = SideFile(name=f"{prefix}{digest[:8]}.bin", sha256=digest)
        files[path.with_name(golden.side_file.name)] = bytes(side)
    files[path] = jsontext.dumps(msgspec.to_builtins(golden)) + "\n"
    write_files(files)
    if old and old.name.startswith(prefix) and path.with_name(old.name) not in files:
        path.with_name(old.name).unlink(missing_ok=True)
