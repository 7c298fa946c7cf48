"""The layout of stored JSON."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bc_suite.golden import jsontext

numbers = st.integers() | st.floats(allow_nan=False, allow_infinity=False)
# Long runs, since only what overflows a line is laid out.
runs = st.lists(numbers | st.text(' ,-"\\\n\ta', max_size=6), max_size=4).map(lambda items: items * 20)
values = st.recursive(
    st.none() | st.booleans() | numbers | runs,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)


@given(values)
def test_the_layout_changes_no_value(value):
    assert json.dumps(json.loads(jsontext.dumps(value))) == json.dumps(value)


def test_what_fits_stays_on_a_line_and_numbers_fill_theirs():
    lines = jsontext.dumps({"shape": [2, 100], "values": [-1.5e-07] * 200}).split("\n")
    assert lines[:3] == ["{", ' "shape": [2, 100],', ' "values": [']
    assert all(jsontext.WIDTH - 10 < len(line) <= jsontext.WIDTH for line in lines[3:-3])
    assert lines[-2:] == [" ]", "}"]


def test_a_float_that_json_lacks_is_refused():
    with pytest.raises(ValueError, match="not JSON compliant"):
        jsontext.dumps([float("nan")])
