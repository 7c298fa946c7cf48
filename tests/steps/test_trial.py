"""Which differences a trial lets pass, and by which rule. Each runs under a real torch with one kernel replaced."""

import numpy as np
import pytest
from msgspec.structs import replace

from bc_suite.golden import store, values
from bc_suite.golden.record import Conditions, Example, RecordedCall, Tolerance
from bc_suite.jobs.record.recorder import Recorder
from bc_suite.readers.workers import Worker
from bc_suite.steps.trial import Trial
from tests.helpers import crafted, plant, saved

X = [("x", "Tensor")]
NORMAL = values.from_array(np.random.default_rng(0).standard_normal((8, 40)).astype("float32"))
# Kernels for tanh.
LAST_BIT = "return torch.nextafter(real(), (args[0] * 1e5).sin() * 9)"
SLIGHTLY_LARGE = "return real() * (1 + 2e-5)"
# Its outputs are large, and some nearly cancel.
AMPLIFIED = "return torch.mul(torch.sub(torch.tanh(x), x), 1e6)"


def only_in(dtype, factor):
    return f"return real() * ({factor} if args[0].dtype == torch.{dtype} else 1)"


@pytest.fixture
def recorded(worker):
    def record(path, given=NORMAL, *, float64=True, calls=1, **options):
        example = Example(modes=["grad", "no_grad"], calls=[RecordedCall(inputs=[given])] * calls)
        return Recorder(worker, worker, float64=float64).record(path, [example], **options).golden

    return record


@pytest.fixture
def judged(torch, tmp_path):
    def judge(path, golden, kernel, *, operator="tanh", tolerance=None):
        setup = replace(torch.setup, imports=(str(plant(tmp_path, operator, kernel)),))
        with Worker(torch, setup) as planted:
            trial = Trial(planted, path, golden, tolerance)
            return trial.judge(trial.observe())

    return judge


@pytest.fixture
def model(tmp_path):
    return lambda body: crafted(tmp_path / "model.pt", body, X)


def test_identical_results_need_no_rule(model, recorded, judged):
    path = model(AMPLIFIED)
    assert judged(path, recorded(path), "return real()") == ([], set())


def test_rounding_passes_however_large(model, recorded, judged):
    path = model(AMPLIFIED)
    assert judged(path, recorded(path), LAST_BIT) == ([], {"float64"})
    [difference] = judged(path, recorded(path, float64=False), LAST_BIT).differences
    assert difference.rule == "tolerance" and "beyond the usual tolerance" in difference.message


@pytest.mark.parametrize("error", [2e-5, 1e-7])
def test_what_survives_in_float64_fails_however_small(error, model, recorded, judged):
    path, kernel = model("return torch.tanh(x)"), f"return real() * (1 + {error})"
    [difference] = judged(path, recorded(path), kernel).differences
    assert (difference.rule, difference.needs) == ("float64", None) and "not rounding" in difference.message
    assert judged(path, recorded(path, float64=False), kernel) == ([], {"tolerance"})


@pytest.mark.parametrize("factor", ["1.001", "1.00002", "float('nan')"])
def test_a_fault_in_float32_alone_fails(factor, model, recorded, judged):
    path = model(AMPLIFIED)
    [difference] = judged(path, recorded(path), only_in("float32", factor)).differences
    assert difference.rule == "float64" and "float32 itself is at fault" in difference.message


def test_the_rounding_of_large_values_excuses_no_fault_in_small_ones(model, recorded, judged):
    path = model("return torch.cat([torch.tanh(x), torch.mul(torch.sin(x), 1e6)])")
    assert judged(path, recorded(path), only_in("float32", 1.01)).differences


def test_a_float64_sum_of_float32_terms_may_round_but_not_change(model, recorded, judged):
    path = model("return torch.sum(torch.tanh(x), [-1], False, dtype=7)")
    golden = recorded(path)
    assert judged(path, golden, LAST_BIT) == ([], {"float64"})
    assert judged(path, golden, SLIGHTLY_LARGE).differences
    assert judged(path, golden, only_in("float32", 1.001)).differences


def test_a_model_that_is_all_float64_keeps_its_tolerance(model, recorded, judged):
    path = model("return torch.tanh(torch.to(x, 7))")
    golden = recorded(path)
    assert not golden.has_float64 and judged(path, golden, LAST_BIT) == ([], {"tolerance"})


def test_a_fault_in_float64_alone_does_not_count(model, recorded, judged):
    path = model("return torch.tanh(x)")
    kernel = "return real() * 2 if args[0].dtype == torch.float64 else torch.nextafter(real(), args[0])"
    assert judged(path, recorded(path), kernel).differences == []


def test_ill_conditioned_results_are_measured_too(model, recorded, judged):
    path = model("return torch.layer_norm(torch.tanh(torch.add(torch.mul(x, 1e-3), 1)), [40], None, None, 0.)")
    golden = recorded(path)
    assert judged(path, golden, LAST_BIT) == ([], {"float64"})
    assert judged(path, golden, "return real() + 1e-6 * args[0].sin().mul(1e4).sin()").differences


def test_a_torch_that_fails_in_float64_is_held_to_the_tolerance(model, recorded, judged):
    path = model("return torch.tanh(x)")
    kernel = "return os._exit(1) if args[0].dtype == torch.float64 else real() * {}"
    assert judged(path, recorded(path), kernel.format(1.00002)) == ([], {"tolerance"})
    assert judged(path, recorded(path), kernel.format(1.001)).differences


def test_a_stated_tolerance_is_final(model, recorded, judged):
    path = model("return torch.tanh(x)")
    golden = recorded(path)
    assert judged(path, golden, SLIGHTLY_LARGE, tolerance=Tolerance(atol=1e-3)) == ([], {"stated-tolerance"})
    assert judged(path, golden, LAST_BIT, tolerance=Tolerance(rtol=0, atol=0)).differences
    assert not recorded(path, tolerance=Tolerance(atol=1e-3)).has_float64


@pytest.mark.parametrize(
    "narrowed",
    [
        "torch.to(x, 6)",
        "torch.softmax(x, 1, 6)",
        "torch.mul(torch.arange(40, dtype=6), 0.01)",
        "torch.linspace(0, 1, 40)",
        "torch.tensor([0.1, 0.2, 0.3])",
        "torch.true_divide(torch.arange(6), 7)",
        "torch.to(x, 6 if torch.dim(x) == 2 else 7)",
        "torch.to(x, ops.prim.dtype(x))",
        "x if torch.eq(ops.prim.dtype(x), 6) else torch.neg(x)",
    ],
)
def test_casts_and_factories_are_widened(narrowed, model, recorded, judged):
    # Back in the input's dtype, so that a part that stayed in float32 would not show in the result's.
    path = model(f"return torch.type_as(torch.tanh({narrowed}), x)")
    assert judged(path, recorded(path), LAST_BIT) == ([], {"float64"})


HOLDS_TENSORS = """
class Model(Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Linear(40, 4)
        self.register_buffer("total", torch.full([4], 0.1))
        self.plain = torch.full([4], 0.3)
        self.listed = [torch.full([4], 0.7)]

    def forward(self, x):
        self.total.add_(torch.tanh(self.total) * 1e-5)
        return torch.tanh(self.inner(x)) + self.total + torch.tanh(self.plain) + torch.tanh(self.listed[0])
"""


@pytest.mark.parametrize("how", ["script", "trace"])
def test_state_and_constants_are_widened(how, worker, tmp_path, recorded, judged):
    path = saved(worker, tmp_path / "model.pt", HOLDS_TENSORS, {"x": NORMAL}, how=how)
    golden = recorded(path, calls=2)
    assert len(golden.calls[0].results) == 3, "state that moves by less than the tolerance is state"
    assert judged(path, golden, LAST_BIT) == ([], {"float64"})
    assert judged(path, golden, SLIGHTLY_LARGE).differences


def test_gradients_are_measured(model, recorded, judged):
    path = model(AMPLIFIED)
    golden = recorded(path, replace(NORMAL, requires_grad=True), conditions=Conditions(gradients=True))
    assert judged(path, golden, LAST_BIT) == ([], {"float64"})
    [difference] = judged(path, golden, SLIGHTLY_LARGE, operator="tanh_backward").differences
    assert (difference.id, difference.rule) == ("gradient-values", "float64")


@pytest.mark.parametrize(
    "body",
    [
        "return torch.add(x, torch.randn_like(x), alpha=1e-6)",
        "return torch.to(torch.tanh(torch.to(x, 15)), 6)",
        "return torch.type_as(torch.tanh(torch.to(x, torch.add(torch.dim(x), 4))), x)",
        "return torch.type_as(torch.dequantize(torch.quantize_per_tensor(torch.to(x, 6), 0.1, 0, 12)), x)",
        "return torch.mul(x, torch.element_size(x))",
    ],
)
def test_what_cannot_be_widened_faithfully_is_recorded_without_float64(body, model, recorded):
    assert not recorded(model(body)).has_float64


@pytest.mark.parametrize("size", [4, 400])
def test_float64_results_are_stored(size, model, recorded, judged):
    path = model("return torch.tanh(x)")
    store.save(path, recorded(path, values.from_array(np.linspace(0.1, 1, 4 * size, dtype="float32"))))
    golden = store.load(path)
    assert golden.format == 3
    assert judged(path, golden, LAST_BIT) == ([], {"float64"})
    store.save(path, recorded(path, float64=False))
    assert store.load(path).format == 2


@pytest.mark.parametrize("float64", [True, False])
@pytest.mark.parametrize("kernel", ["return real() * 2", only_in("float32", 2), "return real() * 0"])
def test_a_small_output_cannot_double_or_vanish(kernel, float64, model, recorded, judged):
    path = model("return torch.mul(torch.tanh(x), 1e-6)")
    assert judged(path, recorded(path, float64=float64), kernel).differences


@pytest.mark.parametrize("float64", [True, False])
def test_noise_around_zero_passes(float64, model, recorded, judged):
    path = model("return torch.mul(torch.sub(torch.tanh(x), torch.div(torch.sinh(x), torch.cosh(x))), x)")
    golden = recorded(path, float64=float64)
    assert judged(path, golden, LAST_BIT).differences == []
    assert judged(path, golden, "return real() * 1.001").differences
