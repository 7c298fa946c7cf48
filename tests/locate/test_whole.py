"""Outputs that differ where no call does, and what can't be told."""

import pytest
from msgspec.structs import replace

from bc_suite import Call
from bc_suite import locate as locating
from bc_suite.golden import store
from bc_suite.golden.record import Tolerance
from bc_suite.golden.values import from_array
from bc_suite.jobs.record import RecordOptions, record
from bc_suite.readers.settings import RunSettings
from tests.helpers import crafted, plant, reader_of, saved
from tests.locate.recording import operators, program, recorded

LINEAR = """
class Model(Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)

    def forward(self, x):
        return torch.sin(self.linear(x))
"""


def on_load(folder, body):
    """A module that has `body` done to each model with a `linear`, as it is loaded."""
    path = folder / "loading.py"
    path.write_text(
        "import torch\n"
        "real = torch.jit.load\n"
        "def load(*arguments, **options):\n"
        "    module = real(*arguments, **options)\n"
        "    if hasattr(module, 'linear'):\n"
        f"        {body}\n"
        "    return module\n"
        "torch.jit.load = load\n"
    )
    return path


def only_finding(location):
    (finding,) = locating.findings(location)
    return finding


@pytest.fixture
def linear(torch, worker, tmp_path):
    return recorded(torch, saved(worker, tmp_path / "linear.pt", LINEAR), "float32[2,4]")


def test_the_optimiser(located, linear, tmp_path):
    fault = plant(tmp_path, "sin", "return real() + torch._C._get_graph_executor_optimize()")
    location = located(linear, fault)
    assert (location.verdict, only_finding(location).id) == ("fail", "optimiser-changed")


def test_the_optimiser_of_the_old_torch(located, torch, worker, tmp_path):
    fault = plant(tmp_path, "sin", "return real() + torch._C._get_graph_executor_optimize()")
    old = torch.shared(RunSettings(imports=(fault,)))
    path = saved(worker, tmp_path / "linear.pt", LINEAR)
    with reader_of(torch, imports=(fault,)) as reader:
        record(reader, path, [Call(["float32[2,4]"])], RecordOptions())
    assert "what the old optimiser gave" in only_finding(located(path, old=old)).next_step


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("module.linear.bias.data.zero_()", "loaded with other values for linear.bias"),
        ("raise RuntimeError('no such container')", "it does not load: no such container"),
        ("__import__('os').abort()", "died of SIGABRT"),
    ],
)
def test_the_loader(located, linear, tmp_path, fault, said):
    location = located(linear, on_load(tmp_path, fault))
    finding = only_finding(location)
    assert (location.verdict, finding.id) == ("fail", "loader-changed") and said in finding.message


def test_a_difference_with_no_cause_is_not_green(located, torch, tmp_path):
    path = program(torch, tmp_path, "return torch.sin(torch.sin(x))", "float32[4]")
    # It is wrong only for a tensor that it made itself, and so never when it is called alone.
    fault = plant(tmp_path, "sin", "result = real() + hasattr(args[0], 'own'); result.own = True; return result")
    location = located(path, fault)
    assert (location.verdict, only_finding(location).id) == ("unchecked", "not-located")


def test_harmless_strides_are_not_blamed_for_rounding_that_adds_up(located, torch, tmp_path):
    body = "y = torch.sum(torch.sin(torch.abs(x)), [0])\nreturn torch.cos(torch.mul(y, 1000000))"
    path = crafted(tmp_path / "model.pt", body, [("x", "Tensor")])
    recorded(torch, path, "float32[2,30]", tolerance=Tolerance(rtol=1e-4))
    strides = plant(tmp_path, "abs", "return real().t().contiguous().t()", "strides")
    rounding = plant(tmp_path, "sin", "return torch.nextafter(real(), args[0])", "rounding")
    location = located(path, strides, rounding)
    assert location.verdict == "unchecked" and "may add up" in only_finding(location).message
    assert "differs in strides" in only_finding(location).detail


def test_no_call_is_blamed_if_none_can_be_loaded(located, linear, tmp_path):
    (tmp_path / "refusing.py").write_text("import torch\ntorch.jit.load = lambda *_, **__: torch.ones(-1)\n")
    assert only_finding(located(linear, tmp_path / "refusing.py")).id == "loader-changed"


def test_other_random_numbers_are_named_but_not_blamed(located, torch, tmp_path):
    path = program(torch, tmp_path, "return torch.rand_like(x)", "float32[4]")
    location = located(path, plant(tmp_path, "uniform_", "return real().mul_(0.5)"))
    assert location.verdict == "unchecked"
    assert "torch.rand_like(x): it draws random numbers" in only_finding(location).detail


def test_an_old_torch_that_does_not_give_the_golden(located, torch, tmp_path):
    path = program(torch, tmp_path, "return torch.sin(x)", "float32[4]")
    golden = store.load(path)
    for call in golden.calls:
        call.results = [replace(call.first, output=from_array(call.first.output.array() + 1))]
    store.save(path, golden)
    location = located(path)
    assert location.verdict == "unchecked" and "does not give the golden's results" in only_finding(location).message


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("return torch.sin(x) if torch.gt(torch.dim(x), 0) else x", "conditional expression"),
        ("return torch.to_dense(torch.to_mkldnn(torch.sin(x)))", "can't save"),
        ("return torch.to_dense(torch.to_sparse_csr(x))", "a compressed sparse tensor"),
    ],
)
def test_a_call_that_cannot_be_made_alone_is_never_green(located, torch, tmp_path, body, why):
    location = located(program(torch, tmp_path, body, "float32[2,2]"))
    assert location.verdict == "unchecked" and why in only_finding(location).detail


def test_the_other_calls_are_still_compared(located, torch, tmp_path):
    path = program(torch, tmp_path, "return torch.sin(torch.to_dense(torch.to_mkldnn(torch.cos(x))))", "float32[2,2]")
    location = located(path, plant(tmp_path, "sin", "return -real()"))
    assert (operators(location), location.compared) == (["aten::sin"], 3)
    assert [finding.id for finding in locating.findings(location)] == ["call-changed", "calls-not-compared"]


def test_sparse_operands(located, torch, tmp_path):
    path = program(torch, tmp_path, "return torch.to_dense(torch.mul(torch.to_sparse(x), 2))", "float32[2,2]")
    assert (located(path).verdict, located(path).compared) == ("pass", 3)
