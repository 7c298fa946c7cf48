"""The TensorOptions fields that a call spells, with torch's numbers decoded."""

import ast

from bc_suite.archive.objects import DTYPES
from bc_suite.script.source import Operator, operator_name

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


def spelled(operator: Operator) -> dict[str, str]:
    nodes: dict[str, ast.expr] = {}
    if operator.name == "aten::to":  # It alone takes them by position.
        for node in operator.node.args[1:3]:
            nodes |= {"device": node} if _is_device(node) else {"dtype": node} if _is_dtype(node) else {}
    nodes |= {keyword.arg: keyword.value for keyword in operator.node.keywords if keyword.arg in FIELDS and keyword.arg}
    found = {}
    for field, node in nodes.items():
        match node:
            case ast.Constant(int() as number) if type(number) is int and number < len(_NAMES.get(field, ())):
                found[field] = _NAMES[field][number]
            case ast.Call(args=[ast.Constant(str() as name)]) if _is_device(node):
                found[field] = name
            case _:
                found[field] = operator.source.segment(node)
    return found
