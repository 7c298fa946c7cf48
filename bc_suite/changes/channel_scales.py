"""Per-channel quantized tensors as torch 1.3 and 1.4 pickled them. This change lies in the data, not in a call."""

import struct
from collections.abc import Iterator

from bc_suite.archive import problems, repickle
from bc_suite.archive.objects import DTYPE_BY_NAME, Call, Storage, Tensor
from bc_suite.archive.read import Archive
from bc_suite.archive.unpickle import Unpickler
from bc_suite.findings import Finding
from bc_suite.releases import Minor

ID = "channel-scales"
SINCE: Minor = (1, 5)
_MESSAGE = (
    "Since torch 1.5 this does not load: a per-channel quantized tensor's scales and zero points must be tensors, "
    "where they used to be lists."
)


def _has_lists(value: object) -> bool:
    match value:
        case Tensor(quantizer=(_, list(), list(), _)):
            return True
    return False


def spot(archive: Archive) -> Iterator[Finding]:
    if archive.format_version == 1 and (found := [name for name, value in archive.leaves() if _has_lists(value)]):
        yield Finding(ID, "error", _MESSAGE, place=found[0], detail="\n".join(f"also {n}" for n in found[1:]) or None)


def rewritten(data: bytes, folder: str) -> dict[str, bytes]:
    """The records that replace the pickle `data`: itself, and one for each list."""
    reader = Unpickler(data, f"{folder}.pkl", folder, keep_tags=True)
    root = reader.load()
    records: dict[str, bytes] = {}

    def stored(numbers: list[object], dtype: str, code: str) -> Tensor:
        name = f"{folder}/{folder}_scales{len(records)}"
        try:
            records[name] = struct.pack(f"<{len(numbers)}{code}", *numbers)
        except (struct.error, OverflowError):
            raise problems.damaged(f"a quantized tensor in {folder}.pkl has malformed scales") from None
        return Tensor(Storage(name, DTYPE_BY_NAME[dtype], "cpu", len(numbers)), 0, (len(numbers),), (1,))

    for tensor in reader.tensors:
        match tensor.quantizer:
            case (scheme, Call(_, (list() as scales,)), Call(_, (list() as zeros,)), axis):
                tensor.quantizer = (scheme, stored(scales, "float64", "d"), stored(zeros, "int64", "q"), axis)
    return records | {f"{folder}.pkl": repickle.dumps(root)} if records else {}
