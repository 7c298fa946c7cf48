"""Writing a script that needs only torch, makes one call, and exits 1 unless it gives what is expected.

The call is made by an archive that the script zips in memory: only an archive has a format version, which decides what
old calls mean, and torch 2.16 has no public way to compile one. Text from an archive appears only in string literals.
"""

import base64
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bc_suite.compare.closeness import EXACT, TOLERANCES, Bounds
from bc_suite.golden.drawing import Draw, step_of
from bc_suite.golden.values import Complex, Device, Dict, Float, List, Object, Tensor, Tuple, Value
from bc_suite.locate.lone import CODE_RECORD, LoneCall, operand_name
from bc_suite.locate.operands import SPARSE, View

# Elements that repeat with this period are written once. A prime lines up with no usual extent.
PERIOD = 61
MOST_SPELLED = 128
_MOST_CHECKED = 8

_LOAD = """\
archive = io.BytesIO()
with zipfile.ZipFile(archive, "w") as zipped:
{records}
archive.seek(0)
load = getattr(torch.jit, "load", None) or torch.jit._serialization.load
module = load(archive)
torch._C._set_graph_executor_optimize(False)  # It may replace the call with others.
"""
_RAISES = """\
try:
    {call}
except Exception as error:
    if not any(phrase in " ".join(str(error).lower().split()) for phrase in {phrases}):
        raise
else:
    sys.exit("the call should have raised")
"""
# Each is put in a script that uses it.
SCRIPT_HELPERS = {
    "repeated": """\
def repeated(values, count):
    return values.repeat(count // len(values) + 1)[:count].clone()
""",
    "unpacked": """\
def unpacked(text, count, dtype):
    import base64, ctypes, zlib
    data, tensor = zlib.decompress(base64.b64decode(text)), torch.empty(count, dtype=dtype)
    ctypes.memmove(tensor.data_ptr(), data, len(data))
    return tensor
""",
    "drawn": """\
def drawn(count, seed, low, high, step, among, dtype):
    import random
    draw = random.Random(seed).random
    order = sorted(range(count * (2 if dtype.is_complex else 1)), key=lambda _: draw())
    numbers = [among[at % len(among)] if among else low + (high - low) * (at + 0.5) / len(order) for at in order]
    if step and not among:
        numbers = [number // step * step for number in numbers]
    if dtype.is_complex:
        numbers = [complex(*pair) for pair in zip(numbers[::2], numbers[1::2])]
    return torch.tensor(numbers, dtype=None if dtype is torch.bool else dtype).to(dtype)
""",
    "packed": """\
def packed(name, state):
    weights = torch._C.ScriptObject.__new__(torch._C.ScriptObject)
    weights.__setstate__((state, name))
    return weights
""",
    "gradient": """\
def gradient(operand):
    results = [r for r in (result if isinstance(result, (list, tuple)) else [result]) if r.requires_grad]
    weights = [(torch.arange(r.numel()) % 7 * 2 - 5).reshape(r.shape).to(r.device, r.dtype) for r in results]
    (gradient,) = torch.autograd.grad(results, operand, weights, retain_graph=True, allow_unused=True)
    return torch.zeros_like(operand) if gradient is None else gradient
""",
    "require": """\
def require(what, seen, expected):
    if seen != expected:
        sys.exit("%s is %s, and should be %s" % (what, seen, expected))
""",
    "require_close": """\
def require_close(what, seen, expected, rtol, atol):
    for got, wanted in zip(seen, expected):
        is_same = got == wanted or (got != got and wanted != wanted)
        if not (is_same or abs(got - wanted) <= atol + rtol * abs(wanted) < float("inf")):
            sys.exit("%s has %s, and should have %s" % (what, seen, expected))
""",
}


@dataclass(frozen=True)
class Expectation:
    """What a good torch gives: values by the expression that reaches each, such as `result[0]`, `a1` or `gradient(a0)`.

    Floats may be off by `bounds`, or else by their dtype's usual ones. Of a large tensor only a few elements are
    checked, from the flat index `focus` on. With `raises`, the call must fail, and say one of those phrases.
    With `only_form`, a tensor's strides and `requires_grad` are checked in place of its elements.
    """

    values: Mapping[str, Value] = field(default_factory=dict)
    bounds: Bounds | None = None
    focus: int = 0
    raises: Sequence[str] = ()
    only_form: bool = False


def _number(number: Any) -> str:
    """With the fewest digits that give a NumPy number back."""
    if isinstance(number, complex | np.complexfloating):
        return f"complex({_number(number.real)}, {_number(number.imag)})"
    return str(number) if isinstance(number, int) or np.isfinite(number) else f'float("{number}")'


def spelled_numbers(array: Iterable[Any]) -> str:
    return f"[{', '.join(map(_number, array))}]"


def _flat(array: NDArray[Any], dtype: str) -> str:
    """A tensor of one dimension."""
    if array.size <= MOST_SPELLED:
        return f"torch.tensor({spelled_numbers(array)}, dtype=torch.{dtype})"
    if array.tobytes() == np.resize(array[:PERIOD], array.size).tobytes():
        return f"repeated({_flat(array[:PERIOD], dtype)}, {array.size})"
    text = base64.b64encode(zlib.compress(array.tobytes(), 1)).decode()
    return f'unpacked("{text}", {array.size}, torch.{array.dtype.name}).to(torch.{dtype})'


def _drawn(tensor: Tensor, draw: Draw) -> str:
    low, high = draw.span
    among = spelled_numbers(float(level) if isinstance(level, str) else level for level in draw.among)
    rule = f"{draw.seed}, {low}, {high}, {step_of(tensor.dtype)}, {among}"
    return f"drawn({prod(tensor.shape)}, {rule}, torch.{tensor.dtype})"


def _contiguous_strides(shape: list[int]) -> list[int]:
    return [prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _quantized(integers: str, tensor: Tensor) -> str:
    if tensor.quantization:
        scale, zero_point = tensor.quantization
        spelled_scale = f"float({scale!r})" if isinstance(scale, str) else scale
        return f"torch._make_per_tensor_quantized_tensor({integers}, {spelled_scale}, {zero_point})"
    if tensor.channels:
        scales = _flat(np.array(tensor.channels.scales, dtype=np.float64), "float64")
        zero_points = np.array(tensor.channels.zero_points)
        parts = [integers, scales, _flat(zero_points, zero_points.dtype.name), str(tensor.channels.axis)]
        return f"torch._make_per_channel_quantized_tensor({', '.join(parts)})"
    return integers


class Speller:
    """Writes values as Python. A memory that views lie in gets a line, and a name."""

    def __init__(self) -> None:
        self.memories: dict[str, str] = {}

    def value(self, value: Value) -> str:
        match value:
            case Tensor():
                return self._tensor(value)
            case List(items):
                return f"[{', '.join(map(self.value, items))}]"
            case Tuple(items):
                return f"({''.join(f'{self.value(item)}, ' for item in items)})"
            case Dict(pairs):
                return "{" + ", ".join(f"{self.value(key)}: {self.value(item)}" for key, item in pairs) + "}"
            case Float(text):
                return f"float({text!r})"
            case Complex(real, imaginary):
                return _number(complex(float(real), float(imaginary)))
            case Device(name):
                return f"torch.device({name!r})"
            case Object(name, parts) if name == SPARSE:
                return f"torch.sparse_coo_tensor({', '.join(map(self.value, parts))})"
            case Object(name, [state]):
                return f"packed({name!r}, {self.value(state)})"
        return repr(value)

    def _tensor(self, tensor: Tensor) -> str:
        text = self._view(tensor) if isinstance(tensor, View) else self._whole(tensor)
        text = _quantized(text, tensor)
        return f"{text}.requires_grad_()" if tensor.requires_grad else text

    def _elements(self, tensor: Tensor) -> str:
        if tensor.drawn and prod(tensor.shape) > MOST_SPELLED:
            text = _drawn(tensor, tensor.drawn)
        else:
            text = _flat(tensor.array(), tensor.dtype.removeprefix("q"))
        if tensor.dtype.startswith("q"):
            text += f".to(torch.{tensor.dtype[1:]})"
        return text if tensor.device == "cpu" else f"{text}.to({tensor.device!r})"

    def _whole(self, tensor: Tensor) -> str:
        text = f"{self._elements(tensor)}.reshape({tensor.shape})"
        if tensor.strides:
            text = f"{self._elements(tensor)}.new_empty_strided({tensor.shape}, {tensor.strides}).copy_({text})"
        if tensor.layout != "strided":
            text += f".to_{tensor.layout.removesuffix('_coo').lstrip('_')}()"
        return text

    def _view(self, view: View) -> str:
        name = f"memory{view.memory_number}"
        self.memories[name] = self._elements(view.memory)
        if view.strides == _contiguous_strides(view.shape) and view.memory.shape == [prod(view.shape)]:
            text = f"{name}.view({view.shape})"
        else:
            text = f"{name}.as_strided({view.shape}, {view.strides}, {view.offset})"
        for flag in view.flags:
            text += ".conj()" if flag == "conj" else "._neg_view()"
        return text


def _tensor_checks(expression: str, tensor: Tensor, expected: Expectation) -> list[str]:
    lines = [
        f"seen = {expression}",
        f'require("the dtype", seen.dtype, torch.{tensor.dtype})',
        f'require("the shape", list(seen.shape), {tensor.shape})',
    ]
    if expected.only_form:
        lines.append(f'require("requires_grad", seen.requires_grad, {tensor.requires_grad})')
        if tensor.layout == "strided":
            strides = tensor.strides or _contiguous_strides(tensor.shape)
            matter = [stride for size, stride in zip(tensor.shape, strides, strict=True) if size > 1]
            lines.append(f'require("the strides", [s for n, s in zip(seen.shape, seen.stride()) if n > 1], {matter})')
        return lines
    if not tensor.has_elements or not prod(tensor.shape):
        return lines
    elements = tensor.array()
    seen = "seen.int_repr()" if tensor.dtype.startswith("q") else "seen"
    seen += ".reshape(-1)" if tensor.layout == "strided" else ".to_dense().reshape(-1)"
    if elements.size > MOST_SPELLED:
        elements = elements[expected.focus : expected.focus + _MOST_CHECKED]
        seen += f"[{expected.focus}:{expected.focus + elements.size}]"
    rtol, atol = expected.bounds or TOLERANCES.get(tensor.dtype, EXACT)
    # As Python's numbers, with every digit: the bounds may be less than the last place of a float32.
    lines.append(f"expected = {spelled_numbers(elements.tolist())}")
    lines.append(f"require_close({expression!r}, {seen}.tolist(), expected, rtol={rtol:.3g}, atol={atol:.3g})")
    return lines


def _checks(expected: Expectation) -> list[str]:
    lines = []
    for expression, value in expected.values.items():
        if isinstance(value, Tensor):
            lines += _tensor_checks(expression, value, expected)
        elif isinstance(value, float | Float | Complex):
            rtol, atol = expected.bounds or TOLERANCES["float32"]
            wanted = Speller().value(value)
            lines.append(f"require_close({expression!r}, [{expression}], [{wanted}], rtol={rtol:.3g}, atol={atol:.3g})")
        else:
            lines.append(f"require({expression!r}, {expression}, {Speller().value(value)})")
    return lines


def _loading(call: LoneCall) -> str:
    code = "".join(f"    {line!r}\n" for line in call.code.splitlines(keepends=True))
    records = []
    for name, data in call.records.items():
        records.append(f"    zipped.writestr({name!r}, {'CODE' if name == CODE_RECORD else repr(data)})")
    return f"CODE = (\n{code})\n" + _LOAD.format(records="\n".join(records))


def _calling(call: LoneCall, operands: Sequence[Value], expected: Expectation) -> str:
    speller = Speller()
    spelled = {operand_name(position): speller.value(operand) for position, operand in enumerate(operands)}
    lines = []
    if call.engine:
        lines.append(f"torch.backends.quantized.engine = {call.engine!r}")
    if not call.grad:
        lines.append("torch.set_grad_enabled(False)")
    lines += [f"{name} = {text}" for name, text in (speller.memories | spelled).items()]
    forward = f"module.forward({', '.join(spelled)})"
    if expected.raises:
        lines.append(_RAISES.format(call=forward, phrases=[phrase.lower() for phrase in expected.raises]))
    else:
        lines += [f"result = {forward}", *_checks(expected)]
    return "\n".join(lines) + "\n"


def script(call: LoneCall, operands: Sequence[Value], expected: Expectation, good: str) -> str:
    """`operands` hold their elements. `good` is the release that gave what is expected."""
    heading = f"{call.operator}: exits 0 if it does what it does under torch {good}, and 1 if not."
    calling = _calling(call, operands, expected)
    helpers = [text for name, text in SCRIPT_HELPERS.items() if f"{name}(" in calling]
    imports = f"{heading!r}\nimport io, sys, zipfile\nimport torch\n"
    return "\n".join([imports, *helpers, _loading(call), calling])
