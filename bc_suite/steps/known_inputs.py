"""What recorded calls tell the search for known changes: the dtype of each tensor parameter."""

from bc_suite.golden.record import Example
from bc_suite.golden.values import Tensor
from bc_suite.model.analysis import KnownInput


def known_inputs(examples: list[Example]) -> set[KnownInput]:
    inputs = set()
    for example in examples:
        for call in example.calls:
            for position, value in enumerate(call.inputs):
                if isinstance(value, Tensor):
                    inputs.add(KnownInput(call.method, position, value.dtype))
    return inputs
