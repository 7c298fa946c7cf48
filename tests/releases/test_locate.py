"""`locate` between real releases. Each repro is run in a process of its own, under both."""

import numpy as np
import pytest

from bc_suite import locate as locating
from bc_suite.archive.read import LEGACY, Archive
from bc_suite.golden import store
from bc_suite.readers.workers import Worker
from tests.helpers import saved
from tests.locate.recording import exit_status, operators, program, recorded

NETWORK = """
class Model(Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 16, 3)
        self.norm = nn.BatchNorm2d(16)
        self.head = nn.Linear(16, 8)

    def forward(self, x, k):
        h = F.gelu(self.norm(self.conv(x))).mean([2, 3])
        h = F.layer_norm(self.head(h) + 300, [8]).softmax(-1)
        for shift in [20, 0]:
            h = h + torch.floor_divide(k + shift, 4)
        return h
"""


def between(old, new, path):
    with Archive.open(path) as archive:
        return locating.locate(archive, path, store.load(path), old, new)


def test_one_changed_call_in_a_network(release, tmp_path):
    old, new = release("1.12"), release("2.16")
    with Worker(old) as worker:
        path = saved(worker, tmp_path / "net.pt", NETWORK)
    unchanged = between(old, new, recorded(old, path, "float32[2,3,16,16]", np.arange(8), provoke=False))
    assert unchanged.verdict == "pass" and unchanged.rounded

    recorded(old, path, "float32[2,3,16,16]", np.arange(8) - 7, force=True, provoke=False)
    (call,) = between(old, new, path).changed
    assert (call.place.operator, call.visit) == ("aten::floor_divide", 2)
    assert (exit_status(old, call.repro, tmp_path), exit_status(new, call.repro, tmp_path)) == (0, 1)


@pytest.mark.parametrize(
    ("body", "operator", "difference"),
    [
        ("values, _ = torch.symeig(x)\nreturn values", "aten::symeig", "the call no longer loads"),
        (
            "m = torch.gt(x, 0)\nreturn torch.index_put_(m, [m], torch.lt(torch.index(x, [m]), 1))",
            "aten::index_put_",
            "the call now raises",
        ),
        (
            "return torch.max_pool2d(torch.unsqueeze(x, 0), [1, 1], [2, 2], [0, 0], [1, 1], True)",
            "aten::max_pool2d",
            "the result differs in shape",
        ),
    ],
)
def test_calls_of_an_older_release(release, torch, tmp_path, body, operator, difference):
    old = release("1.6")
    (call,) = between(old, torch, program(old, tmp_path, body, "float32[4,4]")).changed
    assert (call.place.operator, call.difference, bool(call.repro)) == (operator, difference, True)


def test_writing_to_a_view_of_a_parameter(release, torch, tmp_path):
    source = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.table = nn.Parameter(torch.zeros(2, 2))

        def forward(self, x):
            self.table[0].zero_()
            return (x * self.table).relu_()
    """
    old = release("1.6")
    with Worker(old) as worker:
        path = saved(worker, tmp_path / "model.pt", source)
    assert operators(between(old, torch, recorded(old, path, "float32[2]"))) == ["aten::zero_"]


def test_a_dropped_container_is_the_loader(release, torch, tmp_path):
    old = release("1.6")
    location = between(old, torch, program(old, tmp_path, "return torch.sin(x)", "float32[4]", container=LEGACY))
    (finding,) = locating.findings(location)
    assert (finding.id, location.compared) == ("loader-changed", 1) and "Legacy model format" in finding.message
