"""The shortcut past the comparison, which must let through nothing that the comparison would find."""

import pytest
from msgspec.structs import replace

from bc_suite.compare import runs
from bc_suite.compare.identity import is_identical_outcome
from bc_suite.compare.outputs import Comparison
from bc_suite.golden.record import Expected, RecordedCall
from bc_suite.golden.values import List, Tuple
from bc_suite.readers.observation import Outcome
from generators.cases import ramp, tensor

X, OTHER = ramp(2), tensor([5, 6])
EXPECTED = Expected(output=Tuple([X, 1, None]), mutated={0: X}, gradients={"input 1": X})
SEEN = Outcome(EXPECTED.output, EXPECTED.mutated, gradients=EXPECTED.gradients)


def test_the_same_outcome_needs_no_closer_look():
    assert is_identical_outcome(EXPECTED, SEEN)


@pytest.mark.parametrize(
    "change",
    [
        {"output": List([X, 1, None])},
        {"output": Tuple([X, 1])},
        {"output": Tuple([X, True, None])},
        {"output": Tuple([X, 1.0, None])},
        {"output": Tuple([X, 2, None])},
        {"output": Tuple([OTHER, 1, None])},
        {"output": Tuple([replace(X, shares=[0]), 1, None])},
        {"mutated": {}},
        {"mutated": {0: OTHER}},
        {"mutated": {0: X, 1: X}},
        {"gradients": {"input 1": OTHER}},
        {"gradients": {"input 1": None}},
        {"gradients": {}, "gradient_error": "no derivative"},
    ],
)
def test_any_other_outcome_is_a_difference(change):
    call = RecordedCall(inputs=[OTHER, OTHER])
    assert list(runs.outcome(call, EXPECTED, replace(SEEN, **change), Comparison()))
