"""A tolerance follows the size of the output, and is suggested only for drift."""

import numpy as np
import pytest

from bc_suite.compare import runs
from bc_suite.compare.outputs import Comparison
from bc_suite.golden import values
from bc_suite.golden.record import Tolerance

NORMAL = np.random.default_rng(0).standard_normal(50)


def differences(expected, seen, tolerance=None, dtype="float32"):
    left, right = (values.from_array(np.array(numbers, dtype)) for numbers in (expected, seen))
    return list(Comparison(tolerance).values("output", left, right))


@pytest.mark.parametrize(
    ("size", "dtype"), [(1e-4, "float32"), (1e-6, "float32"), (1e-20, "float32"), (1e-10, "float64"), (2e-4, "float16")]
)
def test_a_small_output_may_drift_but_not_double_or_vanish(size, dtype):
    small = NORMAL * size
    assert differences(small, small * 2, dtype=dtype)
    assert differences(small, small * 0, dtype=dtype)
    assert not differences(small, small + size * 1e-4, dtype=dtype)


def test_a_small_output_counts_beside_a_large_one_and_as_a_python_float():
    large = values.from_array(NORMAL.astype("float32"))
    [difference] = Comparison().values("output", values.Tuple([large, 1e-6]), values.Tuple([large, 2e-6]))
    assert difference.subject == "output[1]"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_what_cancellation_leaves_is_no_small_output(dtype):
    numbers = NORMAL.astype(dtype)
    one_way, another = numbers / 3 * 3 - numbers, (numbers + 1) - 1 - numbers
    assert one_way.any() and (one_way != another).any()
    assert not differences(one_way, another, dtype=dtype)
    assert not differences(one_way * 0, another, dtype=dtype)
    assert differences(one_way, another + 1e-3, dtype=dtype)


def test_a_stated_atol_is_final():
    small = NORMAL * 1e-6
    assert not differences(small, small * 2, Tolerance(atol=3e-5))
    assert differences(small, small + 1e-10, Tolerance(rtol=0, atol=1e-11))


def test_the_suggested_tolerance_accepts_every_difference():
    pairs = [(NORMAL, NORMAL + 1e-3), (NORMAL, NORMAL - 5e-3)]
    tolerance = runs.suggested_tolerance([difference for pair in pairs for difference in differences(*pair)])
    assert tolerance.atol < 6e-3
    assert not any(differences(*pair, tolerance) for pair in pairs)


@pytest.mark.parametrize("seen", [[-1, -1], [np.nan, -1], [np.inf, -1], [0, -2]])
def test_no_tolerance_is_suggested_for_more_than_drift(seen):
    drift_and_more = differences([0, -1], [0, -1.001]) + differences([0, -1], seen)
    assert runs.suggested_tolerance(drift_and_more) is None
    assert [finding.next_step for finding in runs.as_findings(drift_and_more, advise=True)] == [None, None]


def test_the_worst_value_is_found_beyond_the_first_million():
    expected = np.ones((3, 1 << 19))
    seen = expected.copy()
    seen[0, 1], seen[2, 7] = 1.01, 1.02
    [difference] = differences(expected, seen)
    assert "2 of 1,572,864 values differ; the worst at [2, 7] is off by 0.02" in difference.message
    assert difference.needs.atol == 0.02
