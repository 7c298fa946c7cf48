"""Models whose results alone would not tell what they need: a mode, an engine, a class."""

import pytest

import bc_suite
from bc_suite.golden import store
from generators.cases import ramp
from tests.helpers import check, crafted, ids, plant, saved

X = [("x", "Tensor")]
RETURNS_CLASS = """
@torch.jit.script
class Span:
    def __init__(self, start: torch.Tensor, length: int):
        self.start = start
        self.length = length
{more}
class Model(torch.nn.Module):
    def forward(self, x):
        return [Span(x.min(), x.numel())]
"""
QUANTIZED = """
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.quantized.Linear(4, 2)
        self.layer.set_weight_bias(torch.quantize_per_tensor(torch.ones(2, 4), 0.01, 0, torch.qint8), None)
    def forward(self, x):
        return self.layer(torch.quantize_per_tensor(x, 0.03, {zero_point}, torch.quint8)).dequantize()
"""


def test_fixed_dropout_is_a_question_with_two_answers_that_work(models, out, migrated):
    path = crafted(models / "m.pt", "return torch.dropout(x, 0.5, True)", X)
    row = migrated()["m.pt"]
    assert (row.outcome, ids(row.findings, "warning")) == ("unverified", {"fixed-dropout"})

    def answered(value):
        (out / "migrate.toml").write_text(f'format = 1\n[models."m.pt"]\neval = {value}\n')
        return migrated()["m.pt"]

    row = answered("false")
    assert row.outcome == "safe" and "random" in row.caveats[-1] and (out / "m.pt").read_bytes() == path.read_bytes()
    row = answered("true")
    assert (row.outcome, row.cause) == ("repaired", "fixed-dropout") and "random" not in str(row.caveats)
    call = store.load(out / "m.pt").calls[0]
    assert call.first.output.array().tolist() == call.inputs[0].array().tolist()
    assert bc_suite.check(out).exit_code == 0


@pytest.mark.parametrize(
    ("call", "is_random"),
    [
        ("torch.feature_dropout(x, 0.5, True)", True),
        ("torch.rrelu(x, 0.1, 0.3, True)", True),
        ("torch.scaled_dot_product_attention(x, x, x, None, 0.1)", True),
        ("torch.dropout(x, 0., True)", False),
        ("torch.dropout(x, 0.5, False)", False),
    ],
)
def test_record_warns_of_each_layer_that_stays_random(call, is_random, tmp_path):
    recording = bc_suite.record(crafted(tmp_path / "m.pt", f"return {call}", X), [bc_suite.Call(["float32[2,3,3]"])])
    assert ("fixed-dropout" in ids(recording.findings, "warning")) is is_random


@pytest.mark.parametrize(("zero_point", "conditions"), [(125, ["engine qnnpack"]), (60, [])])
def test_a_model_for_qnnpack_is_recorded_under_it(zero_point, conditions, worker, models, migrated):
    saved(worker, models / "m.pt", QUANTIZED.format(zero_point=zero_point), {"x": ramp(1, 4)})
    row = migrated()["m.pt"]
    assert (row.outcome, row.conditions, "qnnpack" in (row.next_step or "")) == ("safe", conditions, bool(conditions))


def test_an_engine_that_the_user_chose_is_named_as_the_cause(cli, tmp_path):
    path = crafted(
        tmp_path / "m.pt", "return torch.tanh(torch.dequantize(torch.quantize_per_tensor(x, 0.1, 9, 13)))", X
    )
    planted = plant(tmp_path, "tanh", "return real() + (torch.backends.quantized.engine != 'qnnpack')")
    assert cli("record", path, "-i", "float32[3]", "--engine", "qnnpack", "--import", planted).code == 0
    run = cli("check", path, "--engine", "x86", "--import", planted)
    assert run.code == 1 and "quantized-engine" in run.out and "--atol" not in run.out


def test_the_fields_of_a_returned_class_are_compared(torch, worker, models, out, migrated):
    saved(worker, models / "a.pt", RETURNS_CLASS.format(more=""), {"x": ramp(3)})
    worker.stop()
    saved(worker, models / "b.pt", RETURNS_CLASS.format(more="        self.end = start + length"), {"x": ramp(3)})
    row = migrated()["a.pt"]
    assert (row.outcome, row.conditions) == ("safe", ["Span defined in Python"]) and "start, length" in row.next_step
    (span,) = store.load(out / "b.pt").calls[0].first.output.items
    assert len(span.parts) == 3
    assert check(torch, out)[0].exit_code == 0
    changed = plant(models, "min", "return real() + 1")
    assert ids(check(torch, out / "a.pt", imports=[changed])[0].results[0].findings) >= {"output-values"}
