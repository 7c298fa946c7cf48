"""Per-channel quantized tensors as torch 1.3 and 1.4 pickled them."""

import struct
from collections.abc import Iterator

from bc_suite.archive import problems
from bc_suite.archive.objects import DTYPE_BY_NAME, PickledCall, Storage, StoredTensor
from bc_suite.archive.read import Archive
from bc_suite.changes.change import ArchiveChange, Edit, Sample
from bc_suite.changes.draft import Draft

_STRUCT_CODES = {"float64": "d", "int64": "q"}


def _has_lists(value: object) -> bool:
    match value:
        case StoredTensor(quantizer=(_, list(), list(), _)):
            return True
    return False


def _as_tensor(draft: Draft, folder: str, numbers: list[object], dtype: str) -> StoredTensor:
    record = f"{folder}/{folder}_scales{len(draft.records)}"
    try:
        draft.records[record] = struct.pack(f"<{len(numbers)}{_STRUCT_CODES[dtype]}", *numbers)
    except (struct.error, OverflowError):
        raise problems.damaged(f"a quantized tensor in {folder}.pkl has malformed scales") from None
    return StoredTensor(Storage(record, DTYPE_BY_NAME[dtype], "cpu", len(numbers)), 0, (len(numbers),), (1,))


def _repair(draft: Draft) -> None:
    for folder in ("data", "constants"):
        root, tensors = draft.load(folder)
        changed = False
        for tensor in tensors:
            match tensor.quantizer:
                case (scheme, PickledCall(_, (list() as scales,)), PickledCall(_, (list() as zeros,)), axis):
                    stored = _as_tensor(draft, folder, scales, "float64"), _as_tensor(draft, folder, zeros, "int64")
                    tensor.quantizer, changed = (scheme, *stored, axis), True
        if changed:
            draft.store(folder, root)


def spot(archive: Archive) -> Iterator[Edit]:
    if archive.format_version == 1 and (places := [path for path, value in archive.leaves() if _has_lists(value)]):
        yield Edit(places, _repair)


CHANGE = ArchiveChange(
    id="channel-scales",
    effect="load",
    since="1.5",
    explanation="a per-channel quantized tensor's scales and zero points must be tensors, where they used to be lists.",
    spot=spot,
    example=Sample("weight.quantizer[1][0] = 0.", "weight.quantizer[1] = float64["),
    cases=("break-channel-scales",),
)
