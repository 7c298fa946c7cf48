"""The files beside an archive: its golden, the golden's large tensors, and its graph snapshot."""

import os
import re
import shlex
from math import ceil, prod
from pathlib import Path

import msgspec
from msgspec.structs import replace

from bc_suite import files
from bc_suite.findings import BcSuiteError
from bc_suite.golden import drawing, jsontext, packing, versioned
from bc_suite.golden.record import FORMAT, Example, Golden, RecordedCall, SideFile
from bc_suite.golden.values import STRETCH, Tensor, TensorSketch, from_array, tensors_in

GOLDEN_SUFFIX = ".golden.json"
_ID = "bad-golden"
_MODES = (["grad"], ["no_grad"], ["grad", "no_grad"])


class _AnyGolden(versioned.Versioned):
    side_file: SideFile | None = None


class _ExampleHead(msgspec.Struct):
    requests: str | None = None


class _ExampleHeads(msgspec.Struct):
    examples: list[_ExampleHead] = []


def golden_path(archive: Path) -> Path:
    return archive.with_name(archive.name.removesuffix(".pt") + GOLDEN_SUFFIX)


def graph_path(archive: Path) -> Path:
    return archive.with_name(archive.name.removesuffix(".pt") + ".ir")


def companions(archive: Path) -> list[Path]:
    """The files that belong to an archive, whether or not they exist."""
    paths = [golden_path(archive), graph_path(archive)]
    side_file = _stored_side_file(archive)
    if side_file:
        paths.append(archive.with_name(side_file.name))
    return paths


def request_folder(archive: Path) -> Path | None:
    """That of the golden beside an archive, if it can be read and has one."""
    try:
        heads = msgspec.json.decode(files.read_text(golden_path(archive)), type=_ExampleHeads)
        ways = [example.requests for example in heads.examples if example.requests is not None]
        return followed(archive.parent, ways[0]) if ways else None
    except (BcSuiteError, ValueError, msgspec.DecodeError, RecursionError):
        return None


def followed(start: Path, way: str) -> Path:
    """Where a relative path leads: with its links kept, unless `..` leads out of one."""
    plain, real = os.path.abspath(start / way), os.path.realpath(start / way)
    return Path(plain if os.path.realpath(plain) == real else real)


def _way_to(folder: str, start: Path) -> str:
    """Through links if that leads there: a link to the data moves with the project, and its target does not."""
    way = os.path.relpath(folder, start)
    if os.path.realpath(start / way) != os.path.realpath(folder):
        way = os.path.relpath(os.path.realpath(folder), os.path.realpath(start))
    if re.search("[\udc80-\udcff]", way):
        raise BcSuiteError(f"a golden can't name {folder}, which is not UTF-8", next_step="Rename that folder.")
    return way


def load_for(archive: Path, archive_sha256: str, if_altered: str | None = None) -> Golden:
    """The golden, provided that it was recorded from these very bytes. `if_altered` is the next step if not."""
    golden = load(archive)
    if golden.sha256 != archive_sha256:
        message = f"the file is not the one that {golden_path(archive).name} was recorded from: its SHA-256 differs"
        command = f"bc-suite record {shlex.quote(str(archive))} --torch RELEASE --input ... --force"
        step = if_altered or f"If the new file is meant, record it under the torch that you trust: {command}"
        raise BcSuiteError(message, id="fixture-altered", next_step=step)
    return golden


def load(archive: Path) -> Golden:
    """Its requests, if it has any, have no inputs yet."""
    path = golden_path(archive)
    text = files.read_text(path, id=_ID)
    try:
        golden = versioned.decode(packing.unpacked(text), Golden, FORMAT)
        side = _read_side_file(path, golden.side_file) if golden.side_file else b""
        _validate(golden)
        for call in golden.calls:
            _fill_inputs(call, side)
            _fill_results(call, side, golden)
        for example in golden.examples:
            example.requests = example.requests and str(followed(archive.parent, example.requests))
    except versioned.NewerFormat as newer:
        raise BcSuiteError(f"the golden {path.name} has {newer}", id=_ID, next_step="Upgrade bc-suite.") from None
    except (ValueError, OverflowError, RecursionError, msgspec.DecodeError) as error:
        step = "Restore it, or record it again under the torch that you trust."
        raise BcSuiteError(f"the golden {path.name} is malformed: {error}", id=_ID, next_step=step) from None
    return golden


def _read_side_file(golden: Path, side_file: SideFile) -> bytes:
    path = golden.with_name(side_file.name)
    if not path.is_file():
        raise ValueError(f"its side file {side_file.name} is missing")
    if files.sha256(path) != side_file.sha256:
        raise ValueError(f"its side file {side_file.name} has been altered")
    return path.read_bytes()


def _fill(tensor: Tensor, side: bytes) -> None:
    """Gives it its elements from the side file, or by their rule. Raises ValueError if it is malformed."""
    if tensor.stored_at:
        start, length = tensor.stored_at
        tensor.data, tensor.stored_at = side[start : start + length], None
    if tensor.strides is not None and len(tensor.strides) != len(tensor.shape):
        raise ValueError(f"strides {tensor.strides} for the shape {tensor.shape}")
    if tensor.drawn:
        tensor.data = drawing.elements(tensor.drawn, tensor.dtype, tensor.carrier, prod(tensor.shape))
    elif tensor.has_elements:
        tensor.array()
    if tensor.digest and tensor.digest.sums:
        numbers = prod(tensor.shape) * (2 if "complex" in tensor.dtype else 1)
        if len(tensor.digest.sums) != ceil(numbers / STRETCH):
            raise ValueError(f"{len(tensor.digest.sums)} sums in the digest of {tensor}")
    if tensor.float64:
        _fill(tensor.float64, side)
    for part in tensor.sketch.parts if tensor.sketch else ():
        _fill(part, side)


def _validate_sketch(tensor: Tensor, sketch: TensorSketch) -> None:
    elements = prod(tensor.shape)
    if not all(part.has_elements for part in sketch.parts) or sketch.sample.dtype != tensor.dtype:
        raise ValueError(f"the sketch of {tensor} lacks its values")
    if sketch.peak >= elements or not 0 < prod(sketch.sample.shape) <= elements or not prod(sketch.sums.shape):
        raise ValueError(f"the sketch of {tensor} does not fit it")


def _validate(golden: Golden) -> None:
    """Raises ValueError for a golden that would let a wrong result pass."""
    if golden.format < 1:
        raise ValueError(f"there is no format {golden.format}")
    if not (golden.calls or golden.rejected):
        raise ValueError("it records nothing")
    if any(example.modes not in _MODES for example in golden.examples):
        raise ValueError("an example's modes must be grad, no_grad, or both in that order")
    if any(bool(call.request) != bool(example.requests) for example in golden.examples for call in example.calls):
        raise ValueError("each call must name its request if its example names their folder, and only then")


def _fill_inputs(call: RecordedCall, side: bytes) -> None:
    for tensor in tensors_in(*call.inputs):
        _fill(tensor, side)
        if not tensor.has_elements and tensor.device != "meta":
            raise ValueError(f"an input of {call.method}, {tensor}, has no values")


def _fill_results(call: RecordedCall, side: bytes, golden: Golden) -> None:
    """Raises ValueError for results that would let a wrong one pass."""
    tensors = call.result_tensors
    for tensor in tensors:
        _fill(tensor, side)
    if golden.needs_accelerator:
        return
    for results in (call.results, call.no_grad_results or call.results):
        if len(results) not in (1, golden.rounds) or results[0] is None:
            raise ValueError(f"each call needs 1 or {golden.rounds} results")
    if call.metadata_only:
        return
    for tensor in tensors:
        if not (tensor.digest or tensor.has_elements or tensor.sketch) and tensor.device != "meta":
            raise ValueError(f"a result of {call.method}, {tensor}, has no values")
        if tensor.sketch:
            _validate_sketch(tensor, tensor.sketch)


def _stored_side_file(archive: Path) -> SideFile | None:
    try:
        return msgspec.json.decode(files.read_text(golden_path(archive)), type=_AnyGolden).side_file
    except (BcSuiteError, msgspec.DecodeError, RecursionError):
        return None


class _SideData:
    """The large tensors of a golden, each distinct one once."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []
        self._starts: dict[str, int] = {}
        self._length = 0

    def stored(self, tensor: Tensor) -> Tensor:
        """The tensor as the JSON file has it."""
        if tensor.drawn:
            return replace(tensor, data=None)
        if tensor.values:
            shortest = from_array(tensor.array())
            tensor = replace(tensor, values=shortest.values, data=shortest.data)
        if tensor.data is None:
            return tensor
        digest = files.sha256(tensor.data)
        if digest not in self._starts:
            self._starts[digest] = self._length
            self._length += len(tensor.data)
            self.pieces.append(tensor.data)
        return replace(tensor, data=None, stored_at=(self._starts[digest], len(tensor.data)))


def _side_file_name(archive: Path, digest: str) -> str:
    """By content, so that the old golden stays whole until the new one replaces it."""
    stem = golden_path(archive).name.removesuffix(".json")
    # JSON can't hold the bytes of a name that isn't UTF-8.
    spelled = re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:X}", stem)
    return f"{spelled}.{digest[:8]}.bin"


def _by_reference(example: Example, start: Path) -> Example:
    if example.requests is None:
        return example
    calls = [replace(call, inputs=[]) for call in example.calls]
    return replace(example, requests=_way_to(example.requests, start), calls=calls)


def as_files(archive: Path, golden: Golden, graph: str | None = None) -> dict[Path, files.Content]:
    """What holds a golden and the text of its graph snapshot, in the order in which the files should appear."""
    contents: dict[Path, files.Content] = {}
    if graph is not None:
        contents[graph_path(archive)] = graph
    side_data = _SideData()
    golden = replace(golden, examples=[_by_reference(example, archive.parent) for example in golden.examples])
    golden = replace(golden.with_tensors(side_data.stored), format=golden.least_format, side_file=None)
    if side_data.pieces:
        data = b"".join(side_data.pieces)
        digest = files.sha256(data)
        golden.side_file = SideFile(name=_side_file_name(archive, digest), sha256=digest)
        contents[archive.with_name(golden.side_file.name)] = data
    # Nobody reads seeds and digests, so such a call takes one line, and half the bytes.
    text = jsontext.dumps(msgspec.to_builtins(golden), dense=golden.is_abridged) + "\n"
    is_packed = golden.writer and golden.is_abridged and not golden.side_file
    contents[golden_path(archive)] = packing.packed(text, golden.format) if is_packed else text
    return contents


def replace_files(archive: Path, contents: dict[Path, files.Content], mode: int = files.PUBLIC) -> None:
    """Writes files that include an archive's golden, and removes the side file of the golden that it replaces."""
    old = _stored_side_file(archive)
    files.write_files(contents, mode)
    if old is None or old.name != _side_file_name(archive, old.sha256):
        return
    path = archive.with_name(old.name)
    if path not in contents and path.is_file() and files.sha256(path) == old.sha256:
        path.unlink()


def save(archive: Path, golden: Golden, graph: str | None = None, mode: int = files.PUBLIC) -> None:
    replace_files(archive, as_files(archive, golden, graph), mode)
