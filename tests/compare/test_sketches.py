"""A sketch of a large result passes drift, and no wrong element."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bc_suite.compare import sketches
from bc_suite.compare.deviations import deviations, top_classes
from bc_suite.compare.outputs import Comparison
from bc_suite.golden.record import Tolerance
from bc_suite.golden.values import from_array

RANDOM = np.random.default_rng(0)
HIDDEN = RANDOM.standard_normal((1, 128, 384)).astype("float32")
NOISE = RANDOM.standard_normal(HIDDEN.shape).astype("float32")


def sketch_of(array):
    tensor = from_array(array)
    return sketches.sketched(tensor, top_classes(tensor))


SKETCH = sketch_of(HIDDEN)


def differences(sketch, seen, **stated):
    comparison = Comparison(Tolerance(**stated) if stated else None)
    return [difference.message for difference in comparison.values("output", sketch, from_array(seen))]


def changed(array, position, value):
    copy = array.copy()
    copy.flat[position] = value
    return copy


def test_it_is_small_and_passes_the_same_values_and_their_rounding():
    assert sum(len(part.data) for part in SKETCH.sketch.parts) == 6144
    assert differences(SKETCH, HIDDEN) == differences(SKETCH, HIDDEN + 3e-6 * NOISE) == []


@given(st.integers(0, HIDDEN.size - 1), st.sampled_from([2e-3, -2e-3, 1e30, np.nan, np.inf]))
def test_one_wrong_element_shows_amid_rounding(position, error):
    drifted = HIDDEN + 1e-6 * NOISE
    assert differences(SKETCH, changed(drifted, position, drifted.flat[position] + error))


def test_it_says_where_and_about_how_much():
    seen = changed(HIDDEN, 384 * 5 + 100, HIDDEN.flat[384 * 5 + 100] + 0.5)
    assert "a value from [0, 5, 96] to [0, 5, 191] is off by" in differences(SKETCH, seen)[0]
    ((_, deviation),) = deviations("output", SKETCH, from_array(seen))
    assert 0.1 < deviation.error <= 0.5 and deviation.is_estimate


@pytest.mark.parametrize("column", range(0, 384, 48))
def test_a_wrong_channel_is_not_taken_for_drift(column):
    seen = HIDDEN.copy()
    seen[..., column] += 2e-3
    assert differences(SKETCH, seen)


def test_swapped_neighbours_show():
    assert differences(SKETCH, changed(changed(HIDDEN, 10, HIDDEN.flat[11]), 11, HIDDEN.flat[10]))


def test_a_mask_hides_nothing():
    masked = HIDDEN.copy()
    masked[..., ::3], masked[..., 1::7] = -1e9, -np.inf
    assert differences(sketch_of(masked), changed(masked, 2, masked.flat[2] + 2e-3))


@pytest.mark.parametrize("stated", [{"atol": 0.06}, {"min_cosine": 0.999}])
def test_a_stated_tolerance_applies(stated):
    drifted = HIDDEN + 0.01 * NOISE
    assert differences(SKETCH, drifted) and not differences(SKETCH, drifted, **stated)
    assert differences(SKETCH, HIDDEN + 0.1 * NOISE, **stated)
    assert differences(SKETCH, changed(drifted, 1000, 50), **stated)


@pytest.mark.parametrize("dtype", ["int64", "bool", "complex64", "float16", "float64"])
def test_other_dtypes(dtype):
    array = (HIDDEN * 3).astype(dtype)
    sketch = sketch_of(array)
    assert not differences(sketch, array)
    assert differences(sketch, changed(array, 1000, not array.flat[1000] if dtype == "bool" else 20))


def test_the_top_class_is_kept():
    scores = HIDDEN.reshape(2, -1)
    ((_, deviation),) = deviations("output", sketch_of(scores), from_array(changed(scores, 7, 100)))
    assert (deviation.rows, deviation.tops_changed) == (2, 1)
