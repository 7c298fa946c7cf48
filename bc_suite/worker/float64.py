"""A loaded module made to compute in float64 wherever it would in float32.

If any part would stay narrow, its rounding would look like a real change. So whatever can't be shown to be widened
raises, and the host does without.
"""

from __future__ import annotations

import enum
from functools import lru_cache, partial
from typing import Any, Iterator

import torch

from . import build, gpu

# By the numbers that stand for dtypes in a graph.
_WIDER = {6: 7, 9: 10}
_NEED_NO_WIDENING = frozenset((None, 0, 1, 2, 3, 4, 7, 10, 11))
_NARROW_BY_NAME = ("quantiz", "fbgemm", "mkldnn", "_cast_Float", "_cast_Half", "autocast")
_HIDE_THEIR_CODE = ("prim::CallFunction", "prim::CallMethod", "prim::fork", "prim::awaitable", "prim::PythonOp")
_FOLLOW_TENSORS = ("prim::dtype", "aten::result_type", "aten::get_default_dtype", "prim::Uninitialized")
_PASS_DTYPES_ON = (
    "prim::unchecked_cast", "prim::unchecked_unwrap_optional", "aten::_unwrap_optional", "aten::promote_types",
)  # fmt: skip


class Narrow(Exception):
    """Something would not be computed in float64."""


class Widened:
    """Stands for a module. Each method is widened when it is first called, so one that can't be spoils no other."""

    def __init__(self, module: Any) -> None:
        if module._forward_hooks or module._forward_pre_hooks:
            raise Narrow("it has hooks")
        self._module = module
        self._widened: set[str] = set()

    def __call__(self, *inputs: Any) -> Any:
        return self._call("forward", *inputs)

    def __getattr__(self, name: str) -> Any:
        if name in self._module._c._method_names():
            return partial(self._call, name)
        return getattr(self._module, name)

    def _call(self, name: str, *inputs: Any) -> Any:
        torch.set_default_dtype(torch.float64)
        method = self._module._c._get_method(name)
        if name not in self._widened:
            with build.optimiser(on=True):
                _widen_method(self._module, method.graph)
            self._widened.add(name)
        generator_before = gpu.generator_state()
        output = method(*inputs)
        if not torch.equal(generator_before, gpu.generator_state()):
            raise Narrow("it draws random numbers, which differ by dtype")
        return output


def _widen_method(module: Any, graph: Any) -> None:
    """The graph is the method's own, so it must not have run yet."""
    torch._C._jit_pass_inline(graph)
    attributes = set()
    for node in list(_nodes(graph)):
        kind = node.kind()
        if not kind.startswith(("aten::", "prim::")) or kind in _HIDE_THEIR_CODE or _is_narrow(kind):
            raise Narrow(f"it calls {kind}")
        if kind == "prim::GetAttr":
            attributes.add(node.s("name"))
        elif kind == "prim::Constant":
            _widen_constant(node)
        elif kind in ("aten::eq", "aten::ne"):
            _widen_dtype_test(graph, node)
        else:
            for position in _dtype_positions(kind, len(list(node.inputs()))):
                _widen_dtype(graph, node, position)
    for part in module.modules():
        for name in attributes:
            if part._c.hasattr(name):
                _widen_value(part._c.getattr(name))


def _is_narrow(kind: str) -> bool:
    return any(word in kind for word in _NARROW_BY_NAME)


def _nodes(block: Any) -> Iterator[Any]:
    for node in block.nodes():
        yield node
        for inner in node.blocks():
            yield from _nodes(inner)


def _widen_value(value: Any) -> None:
    """In place, so that whatever shares a tensor goes on sharing it."""
    if isinstance(value, torch.Tensor):
        if value.dtype == torch.float32:
            value.data = value.data.to(torch.float64)
        elif value.dtype == torch.complex64:
            value.data = value.data.to(torch.complex128)
        elif value.dtype.is_floating_point and value.dtype != torch.float64:
            raise Narrow(f"it holds a tensor of {value.dtype}")
    elif isinstance(value, (list, tuple)):
        for item in value:
            _widen_value(item)
    elif isinstance(value, dict):
        _widen_value(list(value.values()))
    elif not isinstance(value, (torch._C.ScriptObject, enum.Enum)) and hasattr(value, "__dict__"):
        _widen_value(vars(value))


def _widen_constant(node: Any) -> None:
    kind = node.kindOf("value") if node.hasAttribute("value") else None
    if kind in ("t", "ival"):
        _widen_value(node.output().toIValue())
    if kind == "t":
        # Its type names its dtype, and the optimiser would believe that.
        node.output().setType(torch._C.TensorType.get())


@lru_cache(maxsize=None)
def _dtype_positions(kind: str, inputs: int) -> set[int]:
    """Where an overload with so many arguments takes a dtype. Before 1.8 a node can't say which overload it is."""
    positions = set()
    for schema in torch._C._jit_get_schemas_for_operator(kind):
        if len(schema.arguments) == inputs:
            positions |= {at for at, argument in enumerate(schema.arguments) if argument.name.endswith("dtype")}
    return positions


def _widen_dtype(graph: Any, node: Any, position: int) -> None:
    """Follows one input of a node back to the constants that it may be, and widens those."""
    value = list(node.inputs())[position]
    source = value.node()
    if str(value.type()) not in ("int", "int?", "Optional[int]") or source.kind() in _FOLLOW_TENSORS:
        return
    if source.kind() in _PASS_DTYPES_ON:
        for at in range(len(list(source.inputs()))):
            _widen_dtype(graph, source, at)
    elif source.kind() == "prim::If":
        for branch in source.blocks():
            _widen_dtype(graph, branch.returnNode(), value.offset())
    elif source.kind() != "prim::Constant":
        raise Narrow("it works out a dtype as it runs")
    elif value.toIValue() in _WIDER:
        _replace_constant(graph, node, position, _WIDER[value.toIValue()])
    elif value.toIValue() not in _NEED_NO_WIDENING:
        raise Narrow("it computes in a type narrower than float32")


def _widen_dtype_test(graph: Any, node: Any) -> None:
    """So that `x.dtype == torch.float32` takes the branch that it would."""
    operands = list(node.inputs())
    if not any(operand.node().kind() == "prim::dtype" for operand in operands):
        return
    for position, operand in enumerate(operands):
        if operand.toIValue() in _WIDER:
            _replace_constant(graph, node, position, _WIDER[operand.toIValue()])


def _replace_constant(graph: Any, node: Any, position: int, number: int) -> None:
    """For this use alone: the same constant may be a size elsewhere."""
    constant = graph.prependNode(graph.create("prim::Constant").i_("value", number))
    node.replaceInput(position, constant.output().setType(torch._C.IntType.get()))
