"""The calls that would mean something else in a file of format version 3 or lower."""

import math

from bc_suite.archive.read import Archive
from bc_suite.model.analysis import analyse
from bc_suite.script import types
from bc_suite.script.flow import Flow
from bc_suite.script.source import Invocation
from bc_suite.script.trait_finder import TraitFinder
from bc_suite.script.traits import Traits

# The format version that changed each operator.
_CHANGED_AT = {"aten::div": 4, "aten::div_": 4, "aten::full": 5}


def _may_divide_integers(call: Invocation, flow: Flow, traits: TraitFinder) -> bool:
    """Before version 4, that truncated."""
    operands = call.node.args[:2]
    operand_types = set(map(flow.type_of, operands))
    if types.FLOAT in operand_types or operand_types <= {types.INT, types.NUMBER}:
        return False
    tensors = [operand for operand in operands if flow.type_of(operand) == types.TENSOR]
    return all(traits.of(tensor) & Traits.WHOLE for tensor in tensors)


def _may_infer_integers(call: Invocation, flow: Flow) -> bool:
    """Before version 5, `full` gave floats unless told otherwise."""
    given = flow.argument_types(call.node)
    fills_with_float = given.positional[1:2] == (types.FLOAT,)
    return not fills_with_float and ("dtype", types.INT) not in given.keywords


def first_dependent(archive: Archive) -> Invocation | None:
    """Versions after 5 only added arguments, which an older release refuses by itself."""
    calls = [call for call in archive.operators if archive.format_version >= _CHANGED_AT.get(call.name, math.inf)]
    if not calls:
        return None
    analysis = analyse(archive)
    traits = analysis.traits()
    for call in calls:
        if call.name == "aten::full":
            if _may_infer_integers(call, analysis.flow):
                return call
        elif _may_divide_integers(call, analysis.flow, traits):
            return call
    return None
