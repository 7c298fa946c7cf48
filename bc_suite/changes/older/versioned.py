"""The calls that would mean something else in a file of format version 3 or lower."""

from bc_suite.changes.analysis import Analysis
from bc_suite.script import types
from bc_suite.script.source import Operator
from bc_suite.script.traits import Traits


def _may_divide_integers(analysis: Analysis, call: Operator) -> bool:
    """Before version 4, that truncated."""
    operands = call.node.args[:2]
    kinds = [analysis.flow.type_of(operand) for operand in operands]
    if types.FLOAT in kinds or all(kind in (types.INT, types.NUMBER) for kind in kinds):
        return False
    tensors = [operand for operand, kind in zip(operands, kinds, strict=True) if kind == types.TENSOR]
    return all(analysis.traits.of(tensor) & Traits.WHOLE for tensor in tensors)


def _may_infer_integers(analysis: Analysis, call: Operator) -> bool:
    """Before version 5, `full` gave floats unless told otherwise."""
    kinds = {keyword.arg: analysis.flow.type_of(keyword.value) for keyword in call.node.keywords}
    fills_with_float = any(analysis.flow.type_of(value) == types.FLOAT for value in call.node.args[1:2])
    return not fills_with_float and kinds.get("dtype") != types.INT


def first_dependent(analysis: Analysis) -> Operator | None:
    """Versions after 5 only added arguments, which an older release refuses by itself."""
    version = analysis.archive.format_version
    for call in analysis.archive.operators:
        if version >= 4 and call.name in ("aten::div", "aten::div_") and _may_divide_integers(analysis, call):
            return call
        if version >= 5 and call.name == "aten::full" and _may_infer_integers(analysis, call):
            return call
    return None
