"""Guesses that are aimed at unreached code. Each model calls `sin` only behind a test that a plain guess fails."""

import textwrap

import pytest

from bc_suite.jobs.record import RecordOptions, record_guessed
from bc_suite.steps.model_file import open_model
from bc_suite.steps.reach import measure
from tests.helpers import reader_of, saved

MODEL = """
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.calls, self.mode, self.limit = 0, 0, 417.5
        self.layer, self.words = torch.nn.Linear(6, 3), torch.nn.Embedding(300, 2)
        self.register_buffer("total", torch.zeros(1))
    def forward(self, {parameters}):
{before}
        if {test}:
            return {result}.sin()
        return {result}
{others}
"""
SETTER = "    @torch.jit.export\n    def set_mode(self, mode: int):\n        self.mode = mode"


def model(test, parameters="x", before="pass", result="x", others=""):
    before = textwrap.indent(before, " " * 8)
    return MODEL.format(test=test, parameters=parameters, before=before, result=result, others=others)


def recorded(torch, worker, path, code):
    saved(worker, path, code)
    with reader_of(torch) as reader:
        record_guessed(reader, path, None, RecordOptions())
    with open_model(path) as opened:
        golden = opened.own_golden()
        return golden, measure(worker, opened.archive, golden.examples, golden.conditions, rounds=1).share()


HIDDEN = {
    "threshold": model("bool(x.min() > 250)"),
    "window": model("0.61 < float(x.mean()) < 0.7"),
    "saved-threshold": model("float(x.mean()) > self.limit and float(x.max()) < 2 * self.limit"),
    "after-a-layer": model("bool(self.layer(x).abs().max() > 300)"),
    "silence": model("bool(x.abs().sum() == 0)"),
    "nan": model("bool(x.isnan().any())"),
    "token": model("bool((x == 271).all())", result="self.words(x)"),
    "length": model("x.size(1) == 37", "x, y", result="(x + y)"),
    "elements": model("x.numel() > 70000"),
    "rank": model("x.dim() == 5"),
    "dtype": model("x.dtype == torch.uint8"),
    "derived-number": model("3 * n + 1 == 40", "x, n: int"),
    "two-flags-and-a-value": model("a and b and bool(x.max() < -30)", "x, a: bool = False, b: bool = False"),
    "text": model('mode == "slow" and k > 70', 'x, mode: str = "fast", k: int = 1'),
    "second-optional": model(
        "a is None and b is not None", "x, a: Optional[torch.Tensor] = None, b: Optional[torch.Tensor] = None"
    ),
    "none": model("a is None", "x, a: Optional[int]"),
    "list-length": model("len(xs) == 6", "xs: List[torch.Tensor]", result="xs[0]"),
    "key": model('"extra" in d', "d: Dict[str, torch.Tensor]", result='d["x"]'),
    "later-call": model("self.calls > 20", before="self.calls += 1"),
    "buffer": model("bool(self.total > 9)", before="self.total.add_(1)"),
    "other-method": model("self.mode == 19", others=SETTER),
}


@pytest.mark.parametrize("name", HIDDEN)
def test_a_hidden_call_is_reached(name, torch, worker, tmp_path):
    golden, share = recorded(torch, worker, tmp_path / "m.pt", HIDDEN[name])
    assert share.unreached == [] and len(golden.examples) < 10


def test_what_stays_unreached_is_counted(torch, worker, tmp_path):
    code = model("int(x.sum() * 1000) % 99991 == 54321")
    _, share = recorded(torch, worker, tmp_path / "m.pt", code)
    assert share.percent < 100 and len(share.unreached) == 1


def test_a_method_that_needs_another_is_called_after_it(torch, worker, tmp_path):
    reader = "    @torch.jit.export\n    def mean(self):\n        assert self.calls > 0\n        return self.total / 2"
    golden, _ = recorded(torch, worker, tmp_path / "m.pt", model("False", before="self.calls += 1", others=reader))
    assert [call.method for call in golden.examples[-1].calls] == ["forward", "mean"]
