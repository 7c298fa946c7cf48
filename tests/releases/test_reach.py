"""Reach under old releases, which print in other ways."""

import pytest

from bc_suite.readers.workers import Worker
from generators.cases import ramp
from tests.helpers import saved
from tests.steps.test_reach import TWO_WAYS, check_two_ways


@pytest.mark.parametrize("name", ["1.0.1", "1.1.0", "1.3.1", "1.6.0"])
def test_branches_and_loops(name, release, tmp_path):
    with Worker(release(name)) as writer:
        check_two_ways(writer, saved(writer, tmp_path / "m.pt", TWO_WAYS, {"x": ramp(2), "n": 1}))
