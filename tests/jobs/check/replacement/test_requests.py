"""A golden of a folder of requests."""

import numpy as np
import pytest

from bc_suite.jobs.record import RecordOptions, record_requests
from tests.helpers import ids

ONE = "rand(2, 4)"


@pytest.fixture(scope="module")
def served(shop, tmp_path_factory):
    """Every fiftieth request, and none of the first, takes the model's other branch. Request 7 has another shape."""
    folder, draw = tmp_path_factory.mktemp("requests"), np.random.default_rng(0)
    for number in range(1, 201):
        request = draw.normal(size=(3 if number == 7 else 2, 4)) + (20 if number % 50 == 0 else 0)
        np.save(folder / f"{number}.npy", request.astype("float32"))
    old = shop.old("Branching()")
    record_requests(shop.recorder, old, folder, "forward", RecordOptions(provoke=False))
    return old


def test_all_of_them_count_towards_the_reach(shop, served):
    result = shop.check(served, shop.new("legacy-script", "Branching()", ONE, input_names=["x"]))
    assert result.verdict == "pass" and "200 recorded calls, reaching 100%" in result.findings[-1].message


@pytest.mark.parametrize("form", ["trace", "pt2", "legacy"])
def test_the_figures_name_those_that_differ(shop, served, form):
    result = shop.check(served, shop.new(form, "FirstBranch()", ONE, input_names=["x"]))
    assert (result.verdict, result.figures.unit, result.figures.calls) == ("fail", "request", 200)
    assert result.figures.differing == ["50.npy", "100.npy", "150.npy", "200.npy"]


def test_one_that_is_refused_is_named(shop, served):
    result = shop.check(served, shop.new("legacy-script", "Branching()", ONE, static=True))
    assert (result.verdict, ids(result.findings)) == ("unchecked", {"call-refused"})
    assert "request 7.npy" in result.findings[0].message and "199 recorded calls; 1 more" in result.findings[1].message
