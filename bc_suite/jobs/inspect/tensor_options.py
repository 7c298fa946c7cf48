"""The TensorOptions fields that a call spells, with torch's numbers decoded."""

import ast

from bc_suite.archive.objects import DTYPES
from bc_suite.script.source import Invocation, operator_name

FIELDS = ("dtype", "layout", "device", "pin_memory", "memory_format")
_NAMES = {
    "dtype": [dtype.name for dtype in DTYPES],
    "layout": ["strided", "sparse_coo", "sparse_csr", "mkldnn", "sparse_csc", "sparse_bsr", "sparse_bsc", "jagged"],
    "memory_format": ["contiguous_format", "preserve_format", "channels_last", "channels_last_3d"],
}


def _is_device(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and operator_name(node) in ("aten::device", "prim::device")


def _is_dtype(node: ast.expr) -> bool:
    is_number = isinstance(node, ast.Constant) and type(node.value) is int
    return is_number or (isinstance(node, ast.Call) and operator_name(node) == "prim::dtype")


def _arguments(operator: Invocation) -> dict[str, ast.expr]:
    """What the call passes for each field that it gives."""
    arguments = {}
    if operator.name == "aten::to":  # It alone takes them by position.
        for argument in operator.node.args[1:3]:
            if _is_device(argument):
                arguments["device"] = argument
            elif _is_dtype(argument):
                arguments["dtype"] = argument
    for keyword in operator.node.keywords:
        if keyword.arg in FIELDS:
            arguments[keyword.arg] = keyword.value
    return arguments


def spelled(operator: Invocation) -> dict[str, str]:
    texts = {}
    for field, argument in _arguments(operator).items():
        names = _NAMES.get(field, [])
        match argument:
            case ast.Constant(number) if type(number) is int and number < len(names):
                texts[field] = names[number]
            case ast.Call(args=[ast.Constant(str() as device)]) if _is_device(argument):
                texts[field] = device
            case _:
                texts[field] = operator.source.segment(argument)
    return texts
