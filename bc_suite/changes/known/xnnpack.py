"""Layers packed for XNNPACK by optimize_for_mobile. What is saved of one is its plain weights and settings."""

import ast
import json
import re
from collections.abc import Iterator
from functools import partial

from bc_suite.archive import rebuild
from bc_suite.archive.objects import Instance
from bc_suite.archive.read import Archive
from bc_suite.changes import helpers
from bc_suite.changes.change import ArchiveChange, Edit, Sample
from bc_suite.changes.draft import Draft, Unrepairable
from bc_suite.releases import Minor
from bc_suite.script import edit
from bc_suite.script.source import dotted

_PACKAGE = "__torch__.torch.classes.xnnpack"
_WEIGHTS, _BOUNDS = "Tensor, Optional[Tensor]", "Optional[number], Optional[number]"
_LINEAR = f"Tuple[{_WEIGHTS}, {_BOUNDS}]"
_CONV = f"Tuple[{_WEIGHTS}, List[int], List[int], List[int], int, {_BOUNDS}]"
_TRANSPOSED = f"Tuple[{_WEIGHTS}, List[int], List[int], List[int], List[int], int, {_BOUNDS}]"
# Each class becomes the tuple that it was saved as.
_STATES = {
    f"{_PACKAGE}.LinearOpContext": _LINEAR,
    f"{_PACKAGE}.Conv2dOpContext": _CONV,
    f"{_PACKAGE}.TransposeConv2dOpContext": _TRANSPOSED,
}
_CLASS = re.compile(rf"{re.escape(_PACKAGE)}\.\w+")
_OPTIONAL_BOUNDS = "output_min: Optional[number]=None, output_max: Optional[number]=None"
_HELPERS = f"""
def bounded(x: Tensor, low: Optional[number], high: Optional[number], for_nan: str) -> Tensor:
  lowest, highest = -inf if low is None else float(low), inf if high is None else float(high)
  clamped = x if low is None and high is None else torch.clamp(x, low, high)
  return clamped if for_nan == "nan" else torch.nan_to_num(clamped, lowest if for_nan == "low" else highest, inf, -inf)
def kernel_for(weight: Tensor, stride: List[int], padding: List[int], groups: int) -> int:
  if weight.size(0) != groups or weight.size(1) != 1:
    return 0
  area = weight.size(2) * weight.size(3)
  if area == 1 and max(stride) == 1 and max(padding) == 0:
    return 2
  return 1 if area in [4, 9, 25] else 0
def dense_like_input(result: Tensor, x: Tensor) -> Tensor:
  return result.contiguous() if x.is_contiguous() else result
def linear_clamp_prepack(W: Tensor, B: Optional[Tensor]=None, {_OPTIONAL_BOUNDS}) -> {_LINEAR}:
  return (W, B, output_min, output_max)
def linear_clamp_run(x: Tensor, layer: {_LINEAR}, for_nan: str) -> Tensor:
  weight, bias, low, high = layer
  return H.bounded(torch.linear(x, weight, bias), low, high, for_nan)
def conv2d_clamp_prepack(W: Tensor, B: Optional[Tensor], stride: List[int], padding: List[int], dilation: List[int], \
groups: int, {_OPTIONAL_BOUNDS}) -> {_CONV}:
  return (W, B, stride, padding, dilation, groups, output_min, output_max)
def conv2d_clamp_run(x: Tensor, layer: {_CONV}, for_nan: List[str]) -> Tensor:
  weight, bias, stride, padding, dilation, groups, low, high = layer
  result = torch.conv2d(x, weight.contiguous(), bias, stride, padding, dilation, groups)
  return H.bounded(H.dense_like_input(result, x), low, high, for_nan[H.kernel_for(weight, stride, padding, groups)])
def conv2d_transpose_clamp_prepack(W: Tensor, B: Optional[Tensor], stride: List[int], padding: List[int], \
output_padding: List[int], dilation: List[int], groups: int, {_OPTIONAL_BOUNDS}) -> {_TRANSPOSED}:
  return (W, B, stride, padding, output_padding, dilation, groups, output_min, output_max)
def conv2d_transpose_clamp_run(x: Tensor, layer: {_TRANSPOSED}, for_nan: str) -> Tensor:
  weight, bias, stride, padding, output_padding, dilation, groups, low, high = layer
  result = torch.conv_transpose2d(x, weight.contiguous(), bias, stride, padding, output_padding, groups, dilation)
  return H.bounded(H.dense_like_input(result, x), low, high, for_nan)
"""
_OPERATORS = {name for name in helpers.definitions(_HELPERS) if "_clamp_" in name}


def _for_nan(operator: str, release: Minor) -> str:
    """What XNNPACK's x86-64 kernels made of a NaN: the layer's lower bound, its upper one, or a NaN.

    A convolution has three kernels: the general one, a depthwise one, and one that only scales each channel.
    """
    if operator == "conv2d_transpose_clamp_run":
        return json.dumps("high")
    if release < (1, 10):
        linear, convolutions = "high", ["high", "low", "low"]
    elif release < (2, 3):
        linear, convolutions = "low", ["low", "low", "low"]
    else:
        linear, convolutions = "high", ["nan", "nan", "low"]
    return json.dumps(convolutions if operator == "conv2d_clamp_run" else linear)


def _state_type(name: str) -> str:
    if name not in _STATES:
        raise Unrepairable(f"{name} is not a class that torch is known to have had")
    return _STATES[name]


def _in_code(release: Minor, node: ast.expr, render: edit.Render) -> str | None:
    match node:
        case ast.Call(ast.Attribute(namespace, name)) if dotted(namespace) == "ops.prepacked":
            if name not in _OPERATORS:
                raise Unrepairable(f"prepacked::{name} has no equivalent")
            keywords = [f"{keyword.arg}={render(keyword.value)}" for keyword in node.keywords]
            if name.endswith("_run"):
                keywords.append(f"for_nan={_for_nan(name, release)}")
            return f"H.{name}({', '.join([*map(render, node.args), *keywords])})"
        case ast.Attribute(package, name) if dotted(package) == _PACKAGE:
            return _state_type(f"{_PACKAGE}.{name}")
    return None


def _in_data(value: object) -> object:
    match value:
        case Instance(kind, tuple() as state) if str(kind) in _STATES:
            return state
    return rebuild.retagged(value, lambda tag: _CLASS.sub(lambda name: _state_type(name[0]), tag))


def _repair(draft: Draft) -> None:
    for source in list(draft.sources.values()):
        if source.name == helpers.file_of(_PACKAGE):
            draft.set_source(source.name, None)
        elif "ops.prepacked." in source.text or _PACKAGE in source.text:
            draft.rewrite(source, partial(_in_code, draft.meaning))
    for folder in ("data", "constants"):
        if _PACKAGE.encode() in draft.read(f"{folder}.pkl"):
            draft.store(folder, rebuild.replaced(draft.load(folder).root, _in_data))


def spot(archive: Archive) -> Iterator[Edit]:
    calls = [f"{call.place}  {call.text[:160]}" for call in archive.operators if call.name.startswith("prepacked::")]
    stored = sorted(str(name) for name in archive.globals if name.module == _PACKAGE)
    if calls or stored:
        yield Edit(calls or stored, _repair)


CHANGE = ArchiveChange(
    id="xnnpack",
    effect="load",
    since="2.13",
    explanation="builds of torch no longer include XNNPACK, which weights packed by optimize_for_mobile need.",
    spot=spot,
    example=Sample("ops.prepacked.linear_clamp_run(", "H.linear_clamp_run("),
    cases=("break-xnnpack",),
    helpers=_HELPERS,
)
