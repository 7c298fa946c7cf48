"""Old releases print in other ways, and hand classes over in other ways."""

import pytest

from bc_suite.jobs.record import RecordOptions, record_guessed
from bc_suite.readers.workers import Worker
from generators.cases import ramp
from tests.helpers import check, reader_of, saved
from tests.jobs.migrate.test_usage import RETURNS_CLASS
from tests.steps.test_reach import TWO_WAYS, check_two_ways


@pytest.mark.parametrize("name", ["1.0.1", "1.1.0", "1.3.1", "1.6.0"])
def test_branches_and_loops(name, release, tmp_path):
    with Worker(release(name)) as writer:
        check_two_ways(writer, saved(writer, tmp_path / "m.pt", TWO_WAYS, {"x": ramp(2), "n": 1}))


RETURNS_ENUM = """
import enum
class Side(enum.Enum):
    LEFT = "left"
    RIGHT = "right"
class Model(torch.nn.Module):
    def forward(self, x) -> Side:
        return Side.LEFT if bool(x.sum() > 0) else Side.RIGHT
"""


@pytest.mark.parametrize(("name", "code"), [("1.6.0", RETURNS_CLASS.format(more="")), ("1.12.1", RETURNS_ENUM)])
@pytest.mark.outside_ci
def test_a_returned_class_is_recorded_by_an_old_release(name, code, release, torch, tmp_path):
    with Worker(release(name)) as writer:
        path = saved(writer, tmp_path / "m.pt", code, {"x": ramp(3)})
    with reader_of(release(name)) as reader:
        record_guessed(reader, path, None, RecordOptions())
    assert check(torch, path)[0].exit_code == 0
