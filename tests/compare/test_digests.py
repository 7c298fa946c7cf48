"""That a digest shows one wrong element, and lets rounding pass."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from bc_suite.compare.digests import digested
from bc_suite.compare.outputs import Comparison
from bc_suite.golden.drawing import Draw
from bc_suite.golden.values import drawn, from_array

COUNT = 66_001


def elements(dtype, scale=1):
    return drawn(Draw(span=(-6.5, 7.9)), dtype, [COUNT]).array() * scale


def differences(expected, seen):
    return list(Comparison().values("output", digested(from_array(expected)), from_array(seen)))


@settings(max_examples=20)
@given(st.integers(0, COUNT - 1), st.sampled_from(["float32", "complex64"]), st.sampled_from([1e-6, 1, 1e6]))
def test_one_element_that_is_off_by_a_hundredth_shows_with_its_place(at, dtype, scale):
    expected = elements(dtype, scale)
    seen = expected.copy()
    seen[at] += 0.01 * (scale + abs(seen[at]))
    (difference,) = differences(expected, seen)
    first, _, last = difference.message.partition("values ")[2].replace(",", "").split()[:3]
    assert difference.id == "output-values" and int(first) <= at <= int(last)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_few_steps_of_rounding_in_every_element_pass(dtype):
    expected = elements(dtype)
    noise = np.random.default_rng(0).integers(-8, 9, COUNT) * np.finfo(dtype).eps
    assert not differences(expected, (expected * (1 + noise)).astype(dtype))


def test_float64_that_was_computed_in_float32_shows():
    expected = elements("float64")
    assert differences(expected, expected.astype("float32").astype("float64"))


def test_two_elements_that_change_places_show():
    expected = elements("float32")
    assert differences(expected, expected[[1, 0, *range(2, COUNT)]])


@pytest.mark.parametrize(("was", "now"), [(np.nan, 0), (np.nan, np.inf), (np.inf, -np.inf), (1e30, np.inf)])
def test_a_value_that_is_not_finite_is_told_from_every_other(was, now):
    expected, seen = elements("float32"), elements("float32")
    expected[5], seen[5] = was, now
    assert differences(expected, seen) and not differences(expected, expected * np.float32(1.0000001))


def test_integers_are_exact_beyond_what_a_float_holds():
    expected = np.full(20, 2**62)
    assert differences(expected, expected + (np.arange(20) == 7)) and not differences(expected, expected.copy())


def test_a_result_that_stops_sharing_its_inputs_memory_differs():
    copy = from_array(np.ones(2))
    (difference,) = Comparison().values("output", replace(copy, shares=[0]), copy)
    assert (difference.id, difference.expected, difference.seen) == ("output-aliasing", "input 0", "none")


def test_a_result_that_lacks_the_elements_of_its_shape_differs():
    whole = from_array(np.ones((3, 3)))
    (difference,) = Comparison().values("output", whole, replace(whole, values=[]))
    assert difference.id == "output-values"
