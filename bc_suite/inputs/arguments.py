"""Which parameter each part of a saved request is for."""

import re
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from bc_suite.findings import BcSuiteError
from bc_suite.golden.values import Tensor
from bc_suite.inputs import saved_tensors
from bc_suite.inputs.binding import Wanted, bind
from bc_suite.inputs.named_files import InputFile
from bc_suite.inputs.request_folder import SavedRequest
from bc_suite.script import types

_RENAME = "Name each input after its parameter, or number them from 0."
_DATATYPES = {
    "BOOL": "bool", "FP16": "float16", "FP32": "float32", "FP64": "float64",
    **{f"{sign}INT{bits}": f"{sign.lower()}int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)},
}  # fmt: skip


class _ServedInput(msgspec.Struct):
    """An input in the body of an HTTP request to Triton or KServe."""

    name: str
    shape: list[int]
    datatype: str
    data: list[object]

    def array(self) -> NDArray[np.generic]:
        if self.datatype not in _DATATYPES:
            raise ValueError(f"{self.name} is of {self.datatype}, which no tensor holds")
        return np.array(self.data, _DATATYPES[self.datatype]).reshape(self.shape)


def of(request: SavedRequest, parameters: list[Wanted]) -> list[object]:
    """The call's inputs in order, as they were saved."""
    if request.parts:
        return _by_name(request.path, _parts(request), parameters)
    saved = _read(request.path)
    if isinstance(saved, dict) and _is_served(saved):
        return _by_name(request.path, _served(request.path, saved["inputs"]), parameters)
    if isinstance(saved, dict):
        return _by_name(request.path, saved, parameters)
    if isinstance(saved, list | tuple) and _lists_arguments(saved, parameters):
        return list(saved)
    return [saved]


def _read(path: Path) -> object:
    if path.exists() and not path.is_file():
        raise BcSuiteError(f"{path} is not a regular file")
    if path.suffix.lower() in (".pt", ".pth"):
        return saved_tensors.read(path)
    return InputFile(path).read()


def _parts(request: SavedRequest) -> dict[object, object]:
    parts: dict[object, object] = {}
    for path in request.parts:
        if path.stem in parts:
            raise BcSuiteError(f"{request.path} has two files for {path.stem!r}", next_step="Remove one.")
        parts[path.stem] = _read(path)
    return parts


def _is_served(saved: dict[object, object]) -> bool:
    inputs = saved.get("inputs")
    return isinstance(inputs, list) and any(isinstance(item, dict) and "datatype" in item for item in inputs)


def _served(path: Path, inputs: object) -> dict[object, object]:
    try:
        return {each.name: each.array() for each in msgspec.convert(inputs, list[_ServedInput])}
    except (ValueError, TypeError, OverflowError, msgspec.ValidationError) as error:
        raise BcSuiteError(f"{path} is not a whole inference request: {error}") from None


def _required(parameters: list[Wanted]) -> int:
    return sum(parameter.default is None for parameter in parameters)


def _lists_arguments(saved: list[object] | tuple[object, ...], parameters: list[Wanted]) -> bool:
    """For a method that can do with one input, a list is that input if it can be."""
    if _required(parameters) != 1:
        return True
    return parameters[0].type == types.TENSOR and bool(saved) and isinstance(saved[0], np.ndarray | Tensor | str)


def _by_name(path: Path, saved: dict[object, object], parameters: list[Wanted]) -> list[object]:
    named = {str(key): value for key, value in saved.items()}
    served = {parameter.served_as: parameter.name for parameter in parameters if parameter.served_as}
    if named.keys() <= served.keys():
        named = {served[name]: value for name, value in named.items()}
    names = {parameter.name for parameter in parameters}
    if named.keys() <= names:
        return bind(str(path), named, parameters, _RENAME)
    if parameters and parameters[0].type.required.name == "Dict" and parameters[0].name not in named:
        return [saved]
    in_order = _numbered(named)
    if in_order and names.isdisjoint(named):
        return in_order
    # Only an .npz keeps the order in which its author gave the inputs.
    is_ordered = len(named) == 1 or path.suffix.lower() == ".npz"
    return bind(str(path), named, parameters, _RENAME, is_ordered=is_ordered)


def _numbered(named: dict[str, object]) -> list[object] | None:
    """The values in order, if names such as `0`, `arr_1` or `INPUT__2` count them from 0 or from 1."""
    by_number = {}
    for name, value in named.items():
        numbers = re.findall(r"[0-9]{1,4}", name)
        if not numbers:
            return None
        by_number[int(numbers[-1])] = value
    first = min(by_number)
    if first > 1 or sorted(by_number) != list(range(first, first + len(named))):
        return None
    return [by_number[number] for number in sorted(by_number)]
