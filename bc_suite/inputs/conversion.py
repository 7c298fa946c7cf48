"""Turning what a user gives as an input into a value, guided by the parameter's declared type."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bc_suite.archive.problems import MAX_NESTING
from bc_suite.findings import BcSuiteError, count
from bc_suite.golden import values
from bc_suite.golden.values import NUMPY_DTYPES, Value
from bc_suite.inputs import named_files, tensor_specs
from bc_suite.inputs.named_files import InputFile
from bc_suite.inputs.tensor_specs import FORMS
from bc_suite.script import types
from bc_suite.script.types import Type

_MOST_DIMENSIONS = 6


class Inputs:
    """Converts the inputs of one recording, drawing its random tensors in turn from one seeded stream.

    Files are looked for in `folder`. `warnings` gathers doubts about what the user meant.
    """

    def __init__(self, seed: int, folder: Path = Path()) -> None:
        self._random = np.random.default_rng(seed)
        self.folder = folder
        self.warnings: list[str] = []
        self._bytes = 0

    def admit(self, inputs: list[Value]) -> None:
        """Counts a call's inputs towards the recording's limit."""
        for tensor in values.tensors_in(*inputs):
            self._bytes += math.prod(tensor.shape) * tensor.carrier.itemsize
        if self._bytes > named_files.MOST_INPUT_BYTES:
            step = "Record smaller inputs, or fewer of them."
            raise named_files.over_limit("the inputs so far", self._bytes, named_files.MOST_INPUT_BYTES, step)

    def convert(self, given: object, declared: Type = types.UNKNOWN, depth: int = 0) -> Value:
        if depth > MAX_NESTING:
            raise BcSuiteError("an input is nested too deeply")
        if declared.name == "Optional":
            if _means_none(given, declared.required, depth):
                return None
            return self.convert(given, declared.required, depth)
        file = InputFile.named_by(given, self.folder)
        if file and isinstance(given, Path):
            return self.convert(file.read(), declared, depth + 1)
        if isinstance(given, str) and declared.name not in ("str", "Device"):
            given = self._parsed(given, may_be_text=depth > 0 and _takes_text(declared))
        if hasattr(given, "detach"):
            return _from_torch(given)
        match given:
            case str() if not _takes_text(declared):
                raise _not_text(given, declared.name)
            case values.Tensor():
                return given
            case np.generic() if declared != types.TENSOR:
                return self.convert(given.item(), declared, depth + 1)
            case np.ndarray(size=1) if declared.name in ("int", "float", "bool"):
                return self.convert(given.item(), declared, depth + 1)
            case np.ndarray() | np.generic():
                return _tensor(np.asarray(given))
            case list() | tuple() | int() | float() if declared == types.TENSOR:
                return self._literal_tensor(given)
            case Mapping():
                return self._dict(given, declared, depth + 1)
            case list() | tuple():
                return self._sequence(given, declared, depth + 1)
        return _scalar(given, declared.name, quoted=depth == 0)

    def _dict(self, given: Mapping[object, object], declared: Type, depth: int) -> Value:
        key_type, item_type = types.STR, types.UNKNOWN
        if declared.name == "Dict":
            key_type, item_type = declared.items
        pairs = []
        for key, item in given.items():
            pairs.append((self.convert(key, key_type, depth), self.convert(item, item_type, depth)))
        return values.Dict(pairs)

    def _sequence(self, given: Sequence[object], declared: Type, depth: int) -> Value:
        if declared.name == "List":
            return values.List([self.convert(item, declared.item(), depth) for item in given])
        is_tuple = declared.name == "Tuple" or declared == types.EMPTY_TUPLE
        items = []
        for index, item in enumerate(given):
            item_type = declared.item(index) if is_tuple else types.UNKNOWN
            items.append(self.convert(item, item_type, depth))
        # The only class that can be written as a list is a named tuple.
        if is_tuple or _is_class(declared) or isinstance(given, tuple):
            return values.Tuple(items)
        return values.List(items)

    def _literal_tensor(self, given: object) -> values.Tensor:
        array = _array_of(given)
        if array.ndim == 1 and 1 <= array.size <= _MOST_DIMENSIONS and array.dtype.kind == "i" and array.min() > 0:
            numbers = ",".join(map(str, array))
            self.warnings.append(
                f"[{numbers}] is taken as a tensor of {count(array.size, 'value')}; "
                f"for a tensor of that shape, write float32[{numbers}]"
            )
        return _tensor(array)

    def _parsed(self, text: str, *, may_be_text: bool) -> object:
        file = InputFile.named_by(text, self.folder)
        if file:
            return file.read()
        spec = tensor_specs.parse(text)
        if spec:
            return spec.draw(self._random)
        if may_be_text:
            return text
        with suppress(ValueError):
            return named_files.literal(text)
        if re.search(r"[\[{(]", text):
            raise BcSuiteError(f"cannot read the input {text!r}", next_step=FORMS)
        return text


def _is_class(declared: Type) -> bool:
    return "." in declared.name


def _takes_text(declared: Type) -> bool:
    return declared.name in ("Any", "Union", "str", "Device") or declared == types.UNKNOWN or _is_class(declared)


def _means_none(given: object, held: Type, depth: int) -> bool:
    """TOML has no null, so the word counts inside a value too, except where it could be text."""
    if isinstance(given, str) and given in ("None", "null"):
        return depth == 0 or not _takes_text(held)
    return given is None


def _not_text(text: str, kind: str) -> BcSuiteError:
    if kind != "Tensor":
        step = "Write a number, true or false, or JSON such as [1, 2]; or give a .json file."
    elif re.fullmatch(r"\d+(\s*[xX*\u00d7 ]\s*\d+)+", text):
        step = f"Did you mean float32[{','.join(re.findall('[0-9]+', text))}]? {FORMS}"
    else:
        step = FORMS
    return BcSuiteError(f"the input {text!r:.80} is text, where the method takes {kind}", next_step=step)


def _array_of(given: object) -> NDArray[Any]:
    try:
        array = np.array(given)
    except ValueError:
        raise BcSuiteError("a nested list that is not rectangular cannot be a tensor") from None
    return array.astype("float32") if array.dtype == np.float64 else array


def _tensor(array: NDArray[Any]) -> values.Tensor:
    if array.dtype.name not in NUMPY_DTYPES:
        raise BcSuiteError(f"an array of {array.dtype} cannot be a tensor", next_step=FORMS)
    return values.from_array(array)


def _from_torch(tensor: Any) -> values.Tensor:
    dtype, plain = str(tensor.dtype).removeprefix("torch."), tensor.detach().cpu()
    if tensor.is_quantized:
        if "tensor" not in str(tensor.qscheme()):
            raise BcSuiteError("a tensor that is quantized by channel cannot be an input")
        integers = _tensor(plain.int_repr().long().numpy())
        converted = replace(integers, quantization=(tensor.q_scale(), tensor.q_zero_point()))
    else:
        converted = _tensor((plain if dtype in NUMPY_DTYPES else plain.float()).numpy())
    overlaps = 0 in tensor.stride()
    strides = None if tensor.is_contiguous() or overlaps else list(tensor.stride())
    return replace(converted, dtype=dtype, strides=strides, requires_grad=tensor.requires_grad)


def _scalar(given: object, name: str, *, quoted: bool) -> Value:
    match given:
        case str() if name == "Device":
            return values.Device(given)
        case str():
            has_quotes = quoted and len(given) > 1 and given[0] == given[-1] == '"'
            return given[1:-1] if has_quotes else given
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
