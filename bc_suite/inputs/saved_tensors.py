"""What `torch.save` wrote, if that is tensors and plain values. It is read as data, without torch."""

import posixpath
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bc_suite.archive.objects import Global, Instance, Pairs, PickledCall, StoredTensor
from bc_suite.archive.problems import MAX_NESTING
from bc_suite.archive.unpickle import Unpickler
from bc_suite.findings import BcSuiteError
from bc_suite.golden import values
from bc_suite.inputs.named_files import MOST_INPUT_BYTES, over_limit

_PARAMETER = Global("torch._utils", "_rebuild_parameter")
_SAVE_AGAIN = "Save tensors, or a tuple or dict of them, with torch.save under torch 1.6 or later, or with numpy.savez."


def read(path: Path) -> object:
    """With each tensor as an array, or as a `Tensor` if NumPy lacks its dtype."""
    try:
        with zipfile.ZipFile(path) as file:
            _refuse_too_large(path, sum(entry.file_size for entry in file.infolist()))
            (record,) = (name for name in file.namelist() if name.split("/")[1:] == ["data.pkl"])
            storages = posixpath.join(posixpath.dirname(record), "data")
            return _plain(Unpickler(file.read(record), str(path), storages).load(), path, file, 0)
    except OSError as error:
        raise BcSuiteError(f"cannot read {path}: {error.strerror or error}") from None
    except BcSuiteError as error:
        raise BcSuiteError(str(error), next_step=_SAVE_AGAIN) from None
    except Exception:  # zipfile passes on whatever its decompressors raise.
        raise BcSuiteError(f"{path} is damaged, or is not a zip from torch.save", next_step=_SAVE_AGAIN) from None


def _refuse_too_large(path: Path, size: int) -> None:
    if size > MOST_INPUT_BYTES:
        raise over_limit(str(path), size, MOST_INPUT_BYTES, "Record a smaller input, such as a batch of one.")


def _plain(saved: object, path: Path, file: zipfile.ZipFile, depth: int) -> object:
    if depth > MAX_NESTING:
        raise BcSuiteError(f"{path} is nested too deeply")
    match saved:
        case StoredTensor() if saved.storage.dtype.name == "bfloat16":
            upper_halves = _elements(saved, "uint16", path, file).astype("uint32")
            return replace(values.from_array((upper_halves << 16).view("float32")), dtype="bfloat16")
        case StoredTensor() if saved.storage.dtype.name in values.NUMPY_DTYPES and not saved.flags:
            return _elements(saved, saved.storage.dtype.name, path, file)
        case PickledCall(function, arguments) if function == _PARAMETER:
            return _plain(arguments[0], path, file, depth + 1)
        case Pairs(items):
            return {key: _plain(item, path, file, depth + 1) for key, item in items}
        case list() | tuple():
            return type(saved)(_plain(item, path, file, depth + 1) for item in saved)
        case None | bool() | int() | float() | str():
            return saved
        case PickledCall(kind, _) | Instance(kind, _):
            raise BcSuiteError(f"{path} holds an object of {kind}, and pickled objects are never loaded")
    raise BcSuiteError(f"{path} holds {saved}, which cannot be an input")


def _elements(tensor: StoredTensor, dtype: str, path: Path, file: zipfile.ZipFile) -> NDArray[Any]:
    size = np.dtype(dtype).itemsize
    strides = [stride * size for stride in tensor.strides]
    array: NDArray[Any] = np.ndarray(
        tensor.shape, dtype, file.read(tensor.storage.record), tensor.offset * size, strides
    )
    _refuse_too_large(path, array.nbytes)
    return array
