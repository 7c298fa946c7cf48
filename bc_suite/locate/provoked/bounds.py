"""Whether the code keeps a clamp's lower bound below its upper one, so that crossed ones need not be made up."""

import ast

from bc_suite.model.analysis import Analysis
from bc_suite.script.constants import literal
from bc_suite.script.contents import Contents
from bc_suite.script.flow import Flow, Slot, Value
from bc_suite.script.source import called_name

LOWER_ROLES = ("min", "min_val")
UPPER_ROLES = ("max", "max_val")
_CONVERSIONS = ("float", "int", "Float", "Int", "item", "prim::NumToTensor")
_SIZES = ("size", "len", "numel")


def are_in_order(analysis: Analysis, lower: ast.expr, upper: ast.expr) -> bool:
    low, high = _source(analysis.flow, lower), _source(analysis.flow, upper)
    if _is_never_positive(analysis, low) and _is_never_negative(analysis, high):
        return True
    return _are_extremes(analysis.flow, low, high)


def _source(flow: Flow, value: Value) -> Value:
    """The earliest value that this one is sure to be, but for conversions that keep the order of numbers."""
    seen = set()
    while value not in seen and not (isinstance(value, Slot) and value.exposed):
        seen.add(value)
        earlier = flow.copied_from(value)
        if isinstance(value, ast.Call) and called_name(value) in _CONVERSIONS:
            earlier = list(value.args)
        if earlier is None or len(earlier) != 1:
            break
        (value,) = earlier
    return value


def _is_never_positive(analysis: Analysis, value: Value) -> bool:
    match value:
        case ast.Call(args=[operand]) if called_name(value) == "neg":
            return Contents.NEGATIVE not in analysis.contents.of(operand)
        case ast.expr():
            number = literal(value)
            return isinstance(number, int | float) and number <= 0
    return False


def _is_never_negative(analysis: Analysis, value: Value) -> bool:
    """The last index counts, since no tensor is made up empty."""
    match value:
        case ast.Call(args=[whole, ast.Constant(1)]) if called_name(value) == "sub":
            size = _source(analysis.flow, whole)
            if isinstance(size, ast.Subscript):
                size = _source(analysis.flow, size.value)
            return isinstance(size, ast.Call) and called_name(size) in _SIZES
    return Contents.NEGATIVE not in analysis.contents.of(value)


def _are_extremes(flow: Flow, low: Value, high: Value) -> bool:
    """Whether they are the least and the greatest element of one tensor."""
    match low, high:
        case ast.Call(args=[first]) as least, ast.Call(args=[second]) as greatest:
            is_one_tensor = _source(flow, first) is _source(flow, second)
            return is_one_tensor and (called_name(least), called_name(greatest)) == ("min", "max")
    return False
