"""Tensors written as text, such as `float32[1,512]`, `int64[8]=0..100` or `quint8(0.1,128)[4]`."""

import ast
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bc_suite.findings import BcSuiteError
from bc_suite.golden import values

FORMS = "Write a tensor as float32[1,512], int64[8]=0..100 or bool[4]=1, or give a .npy, .npz or .json file."
# Random numbers show no more in a larger tensor, so one is likelier a slip of the hand.
MOST_MIB = 64

_SPEC = re.compile(
    r"\s*(?:torch\.)?(?P<dtype>\w+)\s*(?:\((?P<quantization>[^)]*)\))?\s*\[(?P<shape>[^\]]*)\]\s*(?:=(?P<fill>.+))?"
)
_ALIASES = {"float": "float32", "double": "float64", "half": "float16", "long": "int64", "int": "int32"}
_DRAWN_AT_ONCE = 1 << 16
_USUAL_SCALE = 1 / 32


class _Quantized(NamedTuple):
    integers: str
    usual_zero_point: int


_QUANTIZED = {"quint8": _Quantized("uint8", 128), "qint8": _Quantized("int8", 0), "qint32": _Quantized("int32", 0)}


@dataclass(frozen=True)
class TensorSpec:
    """A spec cut into its parts, which are still text."""

    text: str
    dtype: str
    shape: str
    fill: str
    quantization: str

    def draw(self, random: np.random.Generator) -> values.Tensor:
        if self.dtype not in {*values.NUMPY_DTYPES, *_QUANTIZED, "bfloat16"}:
            raise BcSuiteError(f"unknown dtype {self.dtype!r} in the input {self.text!r}", next_step=FORMS)
        try:
            with np.errstate(over="raise"):
                return self._tensor(random)
        except (ValueError, SyntaxError, ArithmeticError, TypeError) as error:
            raise BcSuiteError(f"cannot read the input {self.text!r}: {error}", next_step=FORMS) from None

    def _tensor(self, random: np.random.Generator) -> values.Tensor:
        shape = [int(extent) for extent in re.split(r"[,xX]", self.shape) if extent.strip()]
        if any(extent < 0 for extent in shape):
            raise ValueError("each size must be given, as zero or more")
        tensor = values.Tensor(self.dtype, shape, quantization=self._scale_and_zero_point())
        size = math.prod(shape) * tensor.carrier.itemsize
        if size > MOST_MIB << 20:
            raise BcSuiteError(
                f"the input {self.text!r} would fill {math.ceil(size / 2**20):,} MiB; the limit is {MOST_MIB} MiB",
                next_step="Record a smaller input, such as a batch of one. A .npy file may be larger.",
            )
        # Drawn straight into the bytes that the tensor keeps.
        data = bytearray(size)
        elements = np.frombuffer(data, tensor.carrier)
        if tensor.carrier.kind in "biu":
            self._fill_integers(elements, random)
        else:
            self._fill_floats(elements, random)
        if self.dtype == "bfloat16":
            elements.view("uint32")[:] &= np.uint32(0xFFFF0000)
        if elements.size > values.INLINE_ELEMENTS:
            tensor.data = data  # type: ignore[assignment]
        else:
            tensor.values = values.from_array(elements).values
        return tensor

    def _scale_and_zero_point(self) -> tuple[float, int] | None:
        quantized = _QUANTIZED.get(self.dtype)
        if not self.quantization:
            return (_USUAL_SCALE, quantized.usual_zero_point) if quantized else None
        scale, _, zero_point = self.quantization.partition(",")
        if not (quantized and zero_point and 0 < float(scale) < math.inf):
            raise ValueError("a quantized dtype takes a scale above zero and a zero point, as in quint8(0.1,128)[4]")
        return float(scale), _whole(zero_point, quantized.integers, self.dtype)

    def _fill_integers(self, elements: NDArray[Any], random: np.random.Generator) -> None:
        quantized = _QUANTIZED.get(self.dtype)
        integers = quantized.integers if quantized else self.dtype
        low, dots, high = self.fill.partition("..")
        if self.fill and not dots:
            elements[:] = _whole(self.fill, integers, self.dtype)
            return
        if dots:
            bounds = int(low), int(high)
        elif quantized:
            bounds = quantized.usual_zero_point - 128, quantized.usual_zero_point + 128
        else:
            bounds = 0, 2 if self.dtype == "bool" else 10
        elements[:] = random.integers(*bounds, elements.size, np.dtype(integers))

    def _fill_floats(self, elements: NDArray[Any], random: np.random.Generator) -> None:
        low, dots, high = self.fill.partition("..")
        if self.fill and not dots:
            elements[:] = float(self.fill)
            return
        draw: Callable[[int], Any] = random.standard_normal
        if dots:
            draw = partial(random.uniform, float(low), float(high))
        pieces = [elements[start : start + _DRAWN_AT_ONCE] for start in range(0, elements.size, _DRAWN_AT_ONCE)]
        for piece in pieces:
            piece.real = draw(piece.size)
        # Imaginary parts are drawn for a real tensor too: what a seed gives the next input depends on it.
        for piece in pieces:
            imaginary = draw(piece.size)
            if piece.dtype.kind == "c":
                piece.imag = imaginary


def _whole(text: str, integers: str, dtype: str) -> int:
    """The number in `text`, if the NumPy type `integers` holds it exactly."""
    number = ast.literal_eval(text.strip().title())
    least, most = (0, 1) if integers == "bool" else (np.iinfo(integers).min, np.iinfo(integers).max)
    if not least <= number <= most or number != int(number):
        raise ValueError(f"{dtype} cannot hold {text.strip()}")
    return int(number)


def parse(text: str) -> TensorSpec | None:
    """None if the text doesn't have the form of a spec."""
    match = _SPEC.fullmatch(text.strip())
    if not match:
        return None
    dtype = match["dtype"].lower()
    return TensorSpec(
        text, _ALIASES.get(dtype, dtype), match["shape"], match["fill"] or "", match["quantization"] or ""
    )
