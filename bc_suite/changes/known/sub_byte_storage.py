"""Tensors of 4 and 2 bits, whose records hold several elements in a byte."""

import dataclasses
from collections.abc import Iterator

from bc_suite.archive.objects import StoredTensor
from bc_suite.archive.read import Archive
from bc_suite.changes.change import ArchiveChange, Edit, Sample
from bc_suite.changes.draft import Draft


def _is_short(value: object) -> bool:
    return isinstance(value, StoredTensor) and value.storage.dtype.per_byte > 1 and value.extent > value.storage.length


def _repair(draft: Draft) -> None:
    for folder in ("data", "constants"):
        root, tensors = draft.load(folder)
        lengths: dict[str, int] = {}
        for tensor in filter(_is_short, tensors):
            lengths[tensor.storage.record] = max(tensor.extent, lengths.get(tensor.storage.record, 0))
        if not lengths:
            continue
        for record, length in lengths.items():
            draft.pad(record, length)
        for tensor in tensors:
            if length := lengths.get(tensor.storage.record, 0):
                tensor.storage = dataclasses.replace(tensor.storage, length=length)
        draft.store(folder, root)


def spot(archive: Archive) -> Iterator[Edit]:
    if any(map(_is_short, archive.tensors)):
        yield Edit([f"{path}  {value}" for path, value in archive.leaves() if _is_short(value)], _repair)


CHANGE = ArchiveChange(
    id="sub-byte-storage",
    effect="load",
    since="2.13",
    explanation="the loader wants a whole byte for each element of a 4- or 2-bit tensor.",
    spot=spot,
    example=Sample("weight = quint4x2[3,4] in 6 bytes", "weight = quint4x2[3,4] in 12 bytes"),
    cases=("break-sub-byte-storage",),
)
