"""Twins of any field, not only pin_memory."""

import pytest

from bc_suite.compare import twins
from bc_suite.compare.outputs import Comparison
from bc_suite.golden.corpus import Twin
from bc_suite.readers.observation import Observation, Outcome, Played
from generators.cases import ramp, tensor
from tests.helpers import ids

PLAIN = Outcome(ramp(2))


def seen(arguments, outcome=PLAIN):
    return Observation(graph=f"forward(self):\n  %0: Tensor = ns::f({arguments})\n", examples=[Played([[outcome]])])


def compared(kind, own):
    anchor = seen("size=[2], field=None*, last=1")
    return ids(twins.compare(Twin("anchor", "field", kind), "anchor.pt", anchor, own, Comparison()))


@pytest.mark.parametrize("value", ["False", "0.5", "[1, 2]", '"a, (b"', 'device("cpu")'])
def test_any_spelling_may_be_the_same_as_none_but_no_other_argument_may_differ(value):
    assert compared("same", seen(f"size=[2], field={value}, last=1")) == set()
    assert compared("same", seen(f"size=[2], field={value}, last=2")) == {"twin-graph"}
    assert twins.spelling("field", seen(f"size=[2], field={value}, last=1").graph) == f"field={value}"


def test_a_field_may_show_in_an_input_that_the_call_changes():
    own = seen("size=[2], field=True, last=1", Outcome(ramp(2), mutated={0: tensor([0.0])}))
    assert compared("contrast", own) == set()
    assert compared("same", own) == compared("inert", own) == {"twin-output"}
