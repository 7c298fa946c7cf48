"""Changes are planted in the reference torch, and the same torch without them is the old release."""

from textwrap import dedent

import numpy as np
import pytest

from bc_suite import locate as locating
from tests.helpers import crafted, plant, saved
from tests.locate.recording import operators, program, recorded

NETWORK = """
class Block(Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Linear(6, 6)
        self.norm = nn.LayerNorm(6)

    def forward(self, x):
        return F.relu(self.norm(self.mix(x)), inplace=True)

class Model(Module):
    def __init__(self):
        super().__init__()
        self.first = Block()
        self.second = Block()

    def forward(self, x):
        h = self.first(x)
        for step in range(3):
            h = torch.tanh(h) + torch.cos(h * 0 + step)
        h[:, 0].add_(1)
        return self.second(h)
"""


@pytest.fixture
def network(torch, worker, tmp_path):
    return recorded(torch, saved(worker, tmp_path / "network.pt", NETWORK), "float32[40,6]")


def test_nothing_differs_from_itself(located, network):
    location = located(network)
    assert (location.verdict, location.rounded, locating.findings(location)) == ("pass", 0, [])
    assert location.compared > 20


def test_a_small_change_is_named_and_does_not_spread(located, network, tmp_path):
    location = located(network, plant(tmp_path, "tanh", "return real() * (1 + 2e-5)"))
    (finding,) = locating.findings(location)
    assert (finding.id, finding.operator) == ("call-changed", "aten::tanh")
    assert finding.place.startswith("code/__torch__/case.py:") and "torch.tanh(h" in finding.place
    assert "by as much in float64" in finding.message and "3 of 3 visits" in finding.message
    assert "a0: float32[40,6]" in finding.detail
    old, new = (float(text.split()[0]) for text in (finding.expected, finding.seen))
    assert new / old - 1 == pytest.approx(2e-5, rel=0.02)
    assert len(finding.repro) < 3000


def test_a_change_at_one_visit_of_a_loop(located, network, tmp_path):
    (call,) = located(network, plant(tmp_path, "cos", "return real() + (args[0] == 1) * 1e-3")).changed
    assert (call.place.operator, call.visit, call.failures, call.visits) == ("aten::cos", 2, 1, 3)


def test_a_call_in_shared_code_is_traced_to_its_callers(located, network, tmp_path):
    (call,) = located(network, plant(tmp_path, "relu_", "return real().mul_(2)")).changed
    assert call.place.file == "code/__torch__/torch/nn/functional.py"
    assert [caller.text[:7] for caller in call.callers][-1] == "(first)"
    assert call.repro


def test_a_fault_of_the_float32_kernel_alone(located, network, tmp_path):
    fault = plant(tmp_path, "tanh", "return real() * (1 + 2e-5 * (args[0].dtype == torch.float32))")
    (call,) = located(network, fault).changed
    assert call.place.operator == "aten::tanh" and "not in float64" in call.difference


def test_rounding_is_not_blamed(located, network, tmp_path):
    location = located(network, plant(tmp_path, "tanh", "return 2 / (1 + torch.exp(-2 * args[0])) - 1"))
    assert (location.verdict, location.rounded) == ("pass", 3)


def test_an_ill_conditioned_call_is_not_blamed_for_another_formula(located, torch, tmp_path):
    far_from_zero = (1000 + np.sin(np.arange(600)).reshape(6, 100)).astype("float32")
    path = program(torch, tmp_path, "return torch.mul(torch.var(x, [1], False), 0)", far_from_zero)
    naive = plant(tmp_path, "var.correction", "x = args[0]; return (x * x).mean(1) - x.mean(1) ** 2")
    location = located(path, naive)
    assert (location.verdict, location.rounded) == ("pass", 1)


@pytest.mark.parametrize(
    ("fault", "difference"),
    [
        ("raise RuntimeError('not today')", "the call now raises"),
        ("os.abort()", "the call now crashes or hangs"),
        ("return real().double()", "the result differs in dtype"),
        ("return real()[1:]", "the result differs in shape"),
        ("return real() * float('nan')", "the result differs in 4 of 4 values"),
    ],
)
def test_each_way_to_differ(located, torch, tmp_path, fault, difference):
    path = program(torch, tmp_path, "return torch.cos(torch.sin(torch.add(x, 1)))", "float32[4]")
    (call,) = located(path, plant(tmp_path, "sin", fault)).changed
    assert call.place.operator == "aten::sin" and call.difference.startswith(difference) and call.repro


def test_a_call_that_begins_to_write_to_its_operand(located, torch, tmp_path):
    path = program(torch, tmp_path, "return torch.add(torch.sin(x), x)", "float32[4]")
    (call,) = located(path, plant(tmp_path, "sin", "result = real(); args[0].zero_(); return result")).changed
    assert call.difference.startswith("a0 after the call differs") and call.repro


def test_a_call_that_no_longer_raises(located, torch, tmp_path):
    path = crafted(tmp_path / "model.pt", "return torch.dot(x, torch.slice(x, 0, 1))", [("x", "Tensor")])
    recorded(torch, path, "float32[4]", raises="inconsistent")
    (call,) = located(path, plant(tmp_path, "dot", "return args[0].sum()")).changed
    assert (call.difference, bool(call.repro)) == ("the call no longer raises", True)


def test_a_changed_gradient(located, torch, tmp_path):
    path = program(torch, tmp_path, "return torch.sigmoid(torch.mul(x, 2))", "float32[5]", grad=True)
    (call,) = located(path, plant(tmp_path, "sigmoid_backward", "return real() * 1.01")).changed
    assert call.place.operator == "aten::sigmoid" and call.difference.startswith("the gradient for a0")
    assert call.repro


def test_a_change_under_no_grad_alone(located, torch, tmp_path):
    path = program(torch, tmp_path, "return torch.sin(x)", "float32[4]")
    (call,) = located(path, plant(tmp_path, "sin", "return real() + (not torch.is_grad_enabled())")).changed
    assert call.occasion == "example 1 under no_grad" and call.repro


def test_packed_weights(located, torch, worker, tmp_path):
    source = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.linear = nn.Linear(6, 4)

        def forward(self, x):
            return torch.tanh(self.linear(x))

    def prepare(model):
        return torch.ao.quantization.quantize_dynamic(model)
    """
    path = recorded(torch, saved(worker, tmp_path / "model.pt", source), "float32[2,6]")
    assert located(path).verdict == "pass"
    fault = plant(tmp_path, "linear_dynamic", "return real() * 1.01")
    fault.write_text(fault.read_text().replace("aten", "quantized"))
    (call,) = located(path, fault).changed
    assert call.place.operator == "quantized::linear_dynamic" and "packed(" in call.repro


@pytest.mark.parametrize(
    ("body", "operator", "fault", "why"),
    [
        ("return torch.mul(torch.rand_like(x), 0)", "uniform_", "return real().mul_(0.5)", "draws random numbers"),
        (
            "return torch.zero_(torch.new_empty(x, [4]))",
            "new_empty",
            "return torch.full([4], 7.0)",
            "gives uninitialised memory",
        ),
        (
            "u, s, v = torch.svd(x)\nreturn torch.matmul(torch.mul(u, s), torch.t(v))",
            "_linalg_svd",
            "u, s, v = real(); return -u, s, -v",
            "gives one of several right results",
        ),
    ],
)
def test_results_that_may_be_anything_are_not_blamed(located, torch, tmp_path, body, operator, fault, why):
    location = located(program(torch, tmp_path, body, "float32[3,3]"), plant(tmp_path, operator, fault))
    assert location.verdict == "pass"
    assert [call.why for call in location.arbitrary] == [why]


def test_singular_values_are_still_compared(located, torch, tmp_path):
    path = program(torch, tmp_path, "u, s, v = torch.svd(x)\nreturn torch.mul(u, s)", "float32[3,3]")
    fault = plant(tmp_path, "_linalg_svd", "u, s, v = real(); return -u, s * 1.001, -v")
    assert operators(located(path, fault)) == ["aten::svd"]


def test_a_result_that_the_code_never_reads_is_not_compared(located, torch, tmp_path):
    path = program(torch, tmp_path, "values, unread = torch.sort(x)\nreturn values", "float32[4]")
    fault = plant(tmp_path, "sort.stable", "values, order = real(); return values, order * 0")
    assert located(path, fault).verdict == "pass"


def test_other_strides_are_blamed_only_for_outputs_that_differ(located, torch, tmp_path):
    fault = plant(tmp_path, "sin", "return real().t().contiguous().t()")
    harmless = program(torch, tmp_path, "return torch.sum(torch.sin(x), [0])", "float32[2,3]")
    assert located(harmless, fault).verdict == "pass"
    (tmp_path / "other").mkdir()
    harmed = program(torch, tmp_path / "other", "return torch.view(torch.sin(x), [6])", "float32[2,3]")
    (call,) = located(harmed, fault).changed
    assert (call.place.operator, call.difference) == ("aten::sin", "the result differs in strides")
    assert call.repro


def test_a_copy_that_becomes_a_view(located, torch, tmp_path):
    path = program(torch, tmp_path, "y = torch.neg(x)\nreturn torch.add(torch.zero_(torch.abs(y)), y)", "float32[3]=-2")
    (call,) = located(path, plant(tmp_path, "abs", "return args[0].data")).changed
    assert (call.difference, bool(call.repro)) == ("the result is now a view of an operand", True)


def test_a_call_that_raises_another_error(located, torch, tmp_path):
    path = crafted(tmp_path / "model.pt", "return torch.dot(x, torch.slice(x, 0, 1))", [("x", "Tensor")])
    recorded(torch, path, "float32[4]", raises="inconsistent")
    (call,) = located(path, plant(tmp_path, "dot", "raise RuntimeError('no')")).changed
    assert (call.difference, bool(call.repro)) == ("the call raises another error", True)


def test_tapping_keeps_the_order_of_effects(located, torch, worker, tmp_path):
    source = """
    @script
    def doubled(x):
        return x.mul_(2).clone()

    class Model(Module):
        def forward(self, x):
            y = x.clone()
            later = torch.jit._async.fork(doubled, x.clone())
            print("a model may print", y)
            return torch.stack([doubled(y), y.add_(1).clone(), doubled(y), torch.jit._async.wait(later)])
    """
    location = located(recorded(torch, saved(worker, tmp_path / "model.pt", source), "float32[3]"))
    assert (location.verdict, location.compared) == ("pass", 11)


def test_enums_and_annotated_calls_can_be_tapped(located, torch, worker, tmp_path):
    source = """
    import enum

    class Mode(enum.Enum):
        ON = 1
        OFF = 2

    class Model(Module):
        def __init__(self):
            super().__init__()
            self.mode = Mode.ON

        def forward(self, x):
            numbers: List[float] = x.tolist()
            if self.mode == Mode.ON:
                x = x.sin()
            return x * numbers[0]
    """
    location = located(recorded(torch, saved(worker, tmp_path / "model.pt", source), "float32[3]"))
    assert (location.verdict, location.compared) == ("pass", 2)


def test_a_call_that_spans_lines(located, torch, tmp_path):
    body = dedent("""\
        y = torch.add(x,
          torch.cos(x))
        return torch.sin(y)""")
    (call,) = located(program(torch, tmp_path, body, "float32[4]"), plant(tmp_path, "sin", "return -real()")).changed
    assert call.place.text == "torch.sin(y)"
