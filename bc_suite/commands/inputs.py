"""Turning what a user gives as an input into a value, guided by the parameter's declared type."""

import ast
import json
import math
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bc_suite.archive.problems import MAX_NESTING
from bc_suite.files import read_text
from bc_suite.findings import BcSuiteError
from bc_suite.golden import values
from bc_suite.golden.values import NUMPY_DTYPES, Value

_SPEC = re.compile(r"\s*(?:torch\.)?(\w+)\s*\[([^\]]*)\]\s*(?:=\s*(\S+))?\s*")
_ALIASES = {"float": "float32", "double": "float64", "half": "float16", "long": "int64", "int": "int32"}
_MOST_ELEMENTS = 1 << 28
_FORMS = "Write a tensor as float32[1,512], int64[8]=0..100 or bool[4]=1, or give a .npy, .npz or .json file."
_ANY = ast.Name("Any")


def read_json(path: Path) -> object:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise BcSuiteError(f"{path}:{error.lineno}: not JSON: {error.msg}") from None
    except RecursionError:
        raise BcSuiteError(f"{path} is nested too deeply") from None


def read_arrays(path: Path) -> NDArray[Any] | dict[str, NDArray[Any]]:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            return dict(loaded)
    except OSError as error:
        raise BcSuiteError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, EOFError, zipfile.BadZipFile, MemoryError):
        raise BcSuiteError(f"{path} is not a NumPy file of plain arrays (pickled objects are never loaded)") from None


def _parts(kind: ast.expr) -> tuple[str, list[ast.expr]]:
    """`Dict[str, int]` as ("Dict", [str, int])."""
    if isinstance(kind, ast.Subscript):
        return getattr(kind.value, "id", "Any"), kind.slice.elts if isinstance(kind.slice, ast.Tuple) else [kind.slice]
    return getattr(kind, "id", "Any"), []


class Inputs:
    """Random tensors are drawn in turn from one seeded stream. Files are looked for in `folder`."""

    def __init__(self, seed: int, folder: Path = Path()) -> None:
        self._random = np.random.default_rng(seed)
        self.folder = folder

    def convert(self, given: object, kind: ast.expr | None = None, depth: int = 0) -> Value:
        if depth > MAX_NESTING:
            raise BcSuiteError("an input is nested too deeply")
        name, inner = _parts(kind or _ANY)
        if name == "Optional":
            is_none = given is None or (depth == 0 and isinstance(given, str) and given in ("None", "null"))
            return None if is_none else self.convert(given, inner[0], depth)
        if isinstance(given, Path):
            return self.convert(self._file(str(given)), kind, depth + 1)
        if isinstance(given, str) and name not in ("str", "Device"):
            given = self._parsed(given, nested=depth > 0 and name in ("Any", "Union"))
        if hasattr(given, "detach"):
            return _from_torch(given)
        match given:
            case values.Tensor():
                return given
            case np.generic() if name != "Tensor":
                return self.convert(given.item(), kind, depth + 1)
            case np.ndarray() | np.generic():
                return _tensor(np.asarray(given))
            case list() | tuple() | int() | float() if name == "Tensor":
                return _tensor(_array_of(given))
            case Mapping():
                key, item = inner if name == "Dict" else (ast.Name("str"), _ANY)
                return values.Dict(
                    [(self.convert(k, key, depth + 1), self.convert(v, item, depth + 1)) for k, v in given.items()]
                )
            case list() | tuple():
                kinds = (
                    inner
                    if name == "Tuple" and len(inner) == len(given)
                    else [inner[0] if name == "List" else _ANY] * len(given)
                )
                items = [self.convert(item, each, depth + 1) for item, each in zip(given, kinds, strict=True)]
                is_tuple = name == "Tuple" or (
                    name != "List" and (isinstance(given, tuple) or isinstance(kind, ast.Attribute))
                )
                return values.Tuple(items) if is_tuple else values.List(items)
        return _scalar(given, name, quoted=depth == 0)

    def _file(self, name: str) -> object:
        if name.endswith(".json"):
            return read_json(self.folder / name)
        path, _, key = name.rpartition(":") if ".npz:" in name else (name, "", "")
        arrays = read_arrays(self.folder / path)
        if key and key not in arrays:
            raise BcSuiteError(f"{path} has no array {key!r}, only {', '.join(arrays)}")
        return arrays[key] if key else arrays

    def _parsed(self, text: str, *, nested: bool) -> object:
        if re.search(r"\.(npy|npz(:\w+)?|json)$", text):
            return self._file(text.removeprefix("@"))
        if spec := _SPEC.fullmatch(text):
            return self._tensor_from(text, _ALIASES.get(spec[1], spec[1]), spec[2], spec[3])
        for parse in () if nested else (json.loads, ast.literal_eval, float):
            try:
                return parse(text)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
        if not nested and re.search(r"[\[{(]", text):
            raise BcSuiteError(f"cannot read the input {text!r}", next_step=_FORMS)
        return text

    def _tensor_from(self, text: str, dtype: str, extents: str, fill: str | None) -> values.Tensor:
        if dtype not in NUMPY_DTYPES | {"bfloat16"}:
            raise BcSuiteError(f"unknown dtype {dtype!r} in the input {text!r}", next_step=_FORMS)
        carrier = np.dtype("float32" if dtype == "bfloat16" else dtype)
        try:
            shape = [int(extent) for extent in re.split(r"[,x]", extents) if extent.strip()]
            if math.prod(shape) > _MOST_ELEMENTS:
                raise BcSuiteError(f"the input {text!r} has more than {_MOST_ELEMENTS:,} elements")
            low, dots, high = (fill or "").partition("..")
            array: NDArray[Any]
            if fill and not dots:
                array = np.full(
                    shape, ast.literal_eval(fill.title()) if carrier.kind in "biu" else float(fill), carrier
                )
            elif carrier.kind in "biu":
                array = self._random.integers(
                    *((int(low), int(high)) if dots else (0, 2 if dtype == "bool" else 10)), shape, carrier
                )
            else:
                draws = (
                    self._random.uniform(float(low), float(high), [2, *shape])
                    if dots
                    else self._random.standard_normal([2, *shape])
                )
                array = draws[0] + 1j * draws[1] if carrier.kind == "c" else draws[0]
        except (ValueError, SyntaxError, OverflowError, TypeError) as error:
            raise BcSuiteError(f"cannot read the input {text!r}: {error}", next_step=_FORMS) from None
        array = np.asarray(array, carrier)
        if dtype == "bfloat16":
            array = np.asarray(array.view("uint32") & np.uint32(0xFFFF0000)).view("float32")
        return replace(values.from_array(array), dtype=dtype)


def _array_of(given: object) -> NDArray[Any]:
    try:
        array = np.array(given)
    except ValueError:
        raise BcSuiteError("a nested list that is not rectangular cannot be a tensor") from None
    return array.astype("float32") if array.dtype == np.float64 else array


def _tensor(array: NDArray[Any]) -> values.Tensor:
    if array.dtype.name not in NUMPY_DTYPES:
        raise BcSuiteError(f"an array of {array.dtype} cannot be a tensor", next_step=_FORMS)
    return values.from_array(array)


def _from_torch(tensor: Any) -> values.Tensor:
    dtype, plain = str(tensor.dtype).removeprefix("torch."), tensor.detach().cpu()
    found = _tensor((plain if dtype in NUMPY_DTYPES else plain.float()).numpy())
    overlaps = 0 in tensor.stride()
    strides = None if tensor.is_contiguous() or overlaps else list(tensor.stride())
    return replace(found, dtype=dtype, strides=strides, requires_grad=tensor.requires_grad)


def _scalar(given: object, name: str, *, quoted: bool) -> Value:
    match given:
        case str() if name == "Device":
            return values.Device(given)
        case str():
            return given[1:-1] if quoted and len(given) > 1 and given[0] == given[-1] == '"' else given
        case None | bool():
            return given
        case int() if name != "float" and -(2**63) <= given < 2**63:
            return given
        case float() if not math.isfinite(given):
            return values.Float(repr(given))  # type: ignore[arg-type]
        case float() | int() if name != "int" or isinstance(given, float):
            return float(given)
        case complex():
            return values.Complex(given.real, given.imag)
    raise BcSuiteError(f"{given!r:.80} cannot be an input")
