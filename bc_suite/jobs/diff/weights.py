"""What differs between the values in two archives' tensors."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bc_suite.archive.objects import StoredTensor
from bc_suite.archive.read import Archive
from bc_suite.findings import Finding

# Larger records are compared by their hash alone.
_MOST_BYTES_COMPARED = 256 << 20
# Through these, code can see the part of a record that lies outside its tensor.
_READS_STORAGE = {"aten::as_strided", "aten::as_strided_", "aten::resize_", "aten::set_", "aten::storage_offset"}


class _Stored(NamedTuple):
    """A tensor and the archive that has its bytes."""

    archive: Archive
    tensor: StoredTensor

    @property
    def digest(self) -> str:
        return self.archive.container.digest(self.tensor.storage.record)

    @property
    def is_comparable(self) -> bool:
        """Whether its elements can be laid out in memory one by one."""
        size = max(self.archive.container.size(self.tensor.storage.record), math.prod(self.tensor.shape))
        return size <= _MOST_BYTES_COMPARED and self.tensor.storage.dtype.per_byte == 1

    def elements(self) -> NDArray[Any]:
        """As unsigned integers, if numpy lacks the dtype."""
        tensor, kind = self.tensor, self.tensor.storage.dtype
        data = self.archive.container.read(tensor.storage.record, _MOST_BYTES_COMPARED)
        dtype = np.dtype(kind.name if kind.name in np.sctypeDict else f"u{kind.size}")
        strides = [step * kind.size for step in tensor.strides]
        return np.ndarray(tensor.shape, dtype, data, tensor.offset * kind.size, strides)


def _unequal(old: NDArray[Any], new: NDArray[Any]) -> NDArray[np.bool_]:
    """Any NaN equals any other. 0.0 and -0.0 differ, as their reciprocals do."""
    if old.dtype.kind == "c":
        return _unequal(old.real, new.real) | _unequal(old.imag, new.imag)
    if old.dtype.kind != "f":
        return np.asarray(old != new)
    differ = (old != new) | (np.signbit(old) != np.signbit(new))
    both_nan = np.isnan(old) & np.isnan(new)
    return np.asarray(differ & ~both_nan)


def _difference(old: _Stored, new: _Stored, *, whole_records: bool) -> str | None:
    dtype = old.tensor.storage.dtype
    if (old.tensor.shape, dtype) != (new.tensor.shape, new.tensor.storage.dtype):
        return None  # The structure differs.
    if not old.tensor.bytes_needed or not new.tensor.bytes_needed:
        return None
    same_view = (old.tensor.offset, old.tensor.strides) == (new.tensor.offset, new.tensor.strides)
    if same_view and old.digest == new.digest:
        return None
    if not old.is_comparable or not new.is_comparable:
        return "the bytes differ"
    before, after = old.elements(), new.elements()
    unequal = _unequal(before, after)
    if not unequal.any():
        return "the memory around it differs, and the code can reach that" if whole_records else None
    message = f"{int(unequal.sum()):,} of {unequal.size:,} values differ"
    if dtype.name not in np.sctypeDict:
        return message
    with np.errstate(all="ignore"):
        distances = np.abs(before[unequal].astype(complex) - after[unequal])
        return f"{message}, by at most {distances.max():.3g}"


def weight_differences(
    left: Archive, old_tensors: dict[str, StoredTensor], right: Archive, new_tensors: dict[str, StoredTensor]
) -> Iterator[Finding]:
    whole_records = any(operator.name in _READS_STORAGE for operator in left.operators)
    for path, old in old_tensors.items():
        if path not in new_tensors:
            continue
        message = _difference(_Stored(left, old), _Stored(right, new_tensors[path]), whole_records=whole_records)
        if message:
            yield Finding("weights-differ", "warning", message, place=path)
