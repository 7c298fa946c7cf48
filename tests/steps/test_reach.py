"""Which lines and branches calls reach."""

import pytest

from bc_suite.archive.read import Archive
from bc_suite.golden.record import Conditions, Example, RecordedCall
from bc_suite.steps.reach import measure
from generators.cases import ramp, tensor
from tests.helpers import crafted, saved

TWO_WAYS = """
if bool(x.sum() > 100):
    y = torch.sin(x)
else:
    y = torch.cos(x)
for _ in range(n):
    y = torch.tanh(y)
return y
"""


def reach_of(worker, path, *calls, **conditions):
    """The share, and the operators of the model that did not run."""
    examples = [Example(calls=[RecordedCall(inputs=list(inputs))]) for inputs in calls]
    with Archive.open(path) as archive:
        reach = measure(worker, archive, examples, Conditions(**conditions))
        return reach.share(), {call.name.removeprefix("aten::") for call in archive.operators if not reach.ran(call)}


def check_two_ways(worker, path):
    share, idle = reach_of(worker, path, [ramp(2), 0])
    assert (idle, share.branches, share.of_branches, len(share.unreached)) == ({"sin", "tanh"}, 1, 3, 2)
    assert 0 < share.percent < 100
    share, idle = reach_of(worker, path, [ramp(2), 0], [tensor([200.0]), 1])
    assert (idle, share.percent, share.lines, share.unreached) == (set(), 100, share.of_lines, [])


def test_branches_and_loops(worker, tmp_path):
    check_two_ways(worker, saved(worker, tmp_path / "m.pt", TWO_WAYS, {"x": ramp(2), "n": 1}))


def test_checks_and_what_the_saved_module_rules_out_are_not_counted(worker, tmp_path):
    code = """
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.attend, self.depth = torch.nn.BatchNorm1d(4), torch.nn.MultiheadAttention(4, 2), 2
    def forward(self, x):
        assert x.dim() == 3 and x.size(1) == 4
        if self.training or self.depth > 3:
            x = x.sin()
        y = torch.nn.functional.interpolate(self.norm(x), size=[4])
        return self.attend(y, y, y)[0]
"""
    share, idle = reach_of(worker, saved(worker, tmp_path / "m.pt", code), [ramp(2, 4, 4)], eval=True)
    assert (share.percent, share.unreached) == (100, [])
    assert {"sin", "upsample_nearest2d"} <= idle


def test_an_uncalled_method_counts_and_later_rounds_do_too(worker, tmp_path):
    code = """
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = 0
    def forward(self, x):
        self.calls += 1
        return x.sin() if self.calls > 2 else x
    @torch.jit.export
    def other(self, x):
        return x.cos()
"""
    share, idle = reach_of(worker, saved(worker, tmp_path / "m.pt", code), [ramp(2)])
    assert (idle, share.of_lines - share.lines) == ({"cos"}, 1)


def test_a_call_that_raises_reaches_nothing(worker, tmp_path):
    path = crafted(tmp_path / "m.pt", "y = torch.view(x, [7])\nreturn torch.sin(y)", [("x", "Tensor")])
    share, idle = reach_of(worker, path, [ramp(2)])
    assert (share.percent, idle) == (0, {"view", "sin"})


@pytest.mark.parametrize("container", ["data.pkl", "model.json"])
def test_code_that_torch_would_not_write(container, worker, tmp_path):
    body = 'print("7")\nif n == 1:\n  x = torch.sin(x)\nelif n == 2:\n  x = torch.cos(x)\nreturn x'
    path = crafted(tmp_path / "m.pt", body, [("x", "Tensor"), ("n", "int")], container=container)
    assert "cos" in reach_of(worker, path, [ramp(2), 0])[1]
    assert "cos" not in reach_of(worker, path, [ramp(2), 2])[1]
