"""A model is checked as it is deployed. Each test breaks torch in one path that a plain call never takes."""

import json
import re

import pytest

from bc_suite.archive.craft import Method, craft
from bc_suite.findings import BcSuiteError
from bc_suite.golden import store
from bc_suite.golden.record import Tolerance
from bc_suite.jobs.check import CheckOptions, check_subjects, select
from bc_suite.jobs.record import Call, RecordOptions, record
from bc_suite.known_breaks import Break, KnownBreaks
from bc_suite.readers.requests import Job
from bc_suite.report import checks, machine, terminal
from tests.helpers import check, crafted, edited, ids, plant, reader_of, saved

X = [("x", "Tensor")]
NET = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.layer, self.drop = torch.nn.Linear(3, 2), torch.nn.Dropout(0.5)
        def forward(self, x):
            return self.drop(torch.tanh(self.layer(x)))
    """


def recorded(torch, path, *inputs, method="forward", settings=(), **options):
    with reader_of(torch, **dict(settings)) as reader:
        return record(reader, path, [Call(inputs, method=method)], RecordOptions(force=True, **options))


def checked(torch, path, settings=(), **options):
    with reader_of(torch, **dict(settings)) as reader:
        return check_subjects(reader, select([path]), CheckOptions(**options)).results[0]


def planted(folder, operator, body):
    return {"imports": (plant(folder, operator, body),)}


def text(report, verbose=False):
    return "\n".join(map(terminal.plain, checks.lines(report, verbose=verbose)))


def test_a_break_under_no_grad_alone(torch, tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.tanh(x)", X)
    recorded(torch, path, "float32[3]")
    result = checked(torch, path, planted(tmp_path, "tanh", "return real() + (not torch.is_grad_enabled())"))
    assert result.verdict == "fail" and result.findings[0].message.endswith("(under no_grad)")


@pytest.mark.parametrize(("raising", "kept"), [("", "no_grad"), ("not ", "grad")])
def test_a_mode_in_which_the_recorder_raises_is_left_out(raising, kept, torch, tmp_path):
    test = "torch.is_grad_enabled()" if not raising else "torch.__not__(torch.is_grad_enabled())"
    path = crafted(tmp_path / "m.pt", f'if {test}:\n  ops.prim.RaiseException("not so")\nreturn x', X)
    assert ids(recorded(torch, path, "float32[3]").findings, "note") == {"mode-left-out"}
    result = checked(torch, path)
    assert store.load(path).examples[0].modes == [kept] and result.verdict == "pass"
    assert ("runs under no_grad" in result.not_compared) == (kept == "grad")


def test_results_that_depend_on_the_mode_are_kept_for_each(torch, tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.is_grad_enabled()", returns="bool")
    recorded(torch, path)
    (call,) = store.load(path).calls
    assert (call.results[0].output, call.no_grad_results[0].output) == (True, False)
    assert checked(torch, path).verdict == "pass"


def test_eval_is_suggested_recorded_and_reproduced(torch, worker, tmp_path):
    path = saved(worker, tmp_path / "m.pt", NET + "\n        def eval(self): return self")  # Saved in training mode.
    assert ids(recorded(torch, path, "float32[64,3]").findings, "warning") == {"training-mode"}
    assert store.load(path).conditions.training and 0 in store.load(path).calls[0].first.output.values
    assert recorded(torch, path, "float32[64,3]", eval=True).findings == []
    assert 0 not in store.load(path).calls[0].first.output.values
    result = checked(torch, path)
    assert (result.verdict, result.conditions) == ("pass", ["eval()"])


@pytest.mark.parametrize("body", ["return real() * 1.01", "return real().flip(0)", "raise RuntimeError('planted')"])
def test_a_wrong_gradient_under_a_right_output(body, torch, worker, tmp_path):
    path, broken = saved(worker, tmp_path / "m.pt", NET), planted(tmp_path, "tanh_backward", body)
    recorded(torch, path, "float32[4,3]", eval=True)
    result = checked(torch, path, broken)
    assert result.verdict == "pass" and result.not_compared == ["gradients"]
    recorded(torch, path, "float32[4,3]", eval=True, grad=True)
    assert set(store.load(path).calls[0].first.gradients) == {
        "input 0",
        "parameter layer.weight",
        "parameter layer.bias",
    }
    assert "gradients" in checked(torch, path).compared
    assert ids(checked(torch, path, broken).findings) == {"gradient-values"}


def test_a_model_that_takes_gradients_itself(torch, worker, tmp_path):
    source = """
        class Model(Module):
            def forward(self, x):
                energy = torch.tanh(x).sum()
                return energy, torch.autograd.grad([energy], [x])[0]
        """
    path = saved(worker, tmp_path / "m.pt", source)
    with pytest.raises(BcSuiteError) as refused:
        recorded(torch, path, "float32[3]")
    assert "--grad" in refused.value.next_step
    notes = recorded(torch, path, "float32[3]", grad=True).findings
    assert ids(notes, "note") == {"mode-left-out", "gradients-left-out"} and checked(torch, path).verdict == "pass"
    assert ids(checked(torch, path, planted(tmp_path, "tanh_backward", "return -real()")).findings) == {"output-values"}


def test_an_input_that_is_written_to_does_not_require_grad(torch, tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.mul(torch.relu_(x), y)", [*X, ("y", "Tensor")])
    recorded(torch, path, "float32[9]", "float32[9]", grad=True)
    assert list(store.load(path).calls[0].first.gradients) == ["input 1"]


def made(worker, folder, code):
    """The file that `code` writes to `path`."""
    (folder / "make.py").write_text("import torch\ndef make(path):\n" + "".join(f"    {line}\n" for line in code))
    worker.run(Job(str(folder / "make.py"), "make", {"path": str(folder / "m.pt")}), type(None))
    return folder / "m.pt"


def test_bytecode_is_run_and_compared(torch, worker, tmp_path):
    path = made(worker, tmp_path, ["torch.jit.trace(torch.nn.Tanh(), torch.ones(2))._save_for_lite_interpreter(path)"])
    assert "bytecode (it was only loaded)" in checked(torch, path).not_compared
    recorded(torch, path, "float32[3]")
    assert checked(torch, path).compared == ["graph", "outputs", "bytecode"]
    for operator, cause in ((b"aten::sinh", "values differ"), (b"aten::nope", "refuses its bytecode")):
        changed = tmp_path / "changed.ptl"
        changed.write_bytes(edited(path, "bytecode.pkl", lambda data, to=operator: data.replace(b"aten::tanh", to)))
        recorded(torch, changed, "float32[3]")
        (finding,) = checked(torch, changed).findings
        assert finding.id == "bytecode-error" and cause in finding.message


def test_another_default_engine_is_named_as_the_cause(torch, tmp_path):
    path = crafted(
        tmp_path / "m.pt", "return torch.tanh(torch.dequantize(torch.quantize_per_tensor(x, 0.5, 0, 12)))", X
    )
    (tmp_path / "older.py").write_text("import torch\ntorch.backends.quantized.engine = 'qnnpack'")
    recorded(torch, path, "float32[3]", settings={"imports": (tmp_path / "older.py",)})
    by_engine = planted(tmp_path, "tanh", "return real() + (torch.backends.quantized.engine != 'qnnpack')")
    result = checked(torch, path, by_engine)
    assert ids(result.findings) == {"output-values", "quantized-engine"}
    assert 'torch.backends.quantized.engine = "qnnpack"' in result.findings[-1].next_step
    result = checked(torch, path, by_engine | {"engine": "qnnpack"})
    assert (result.verdict, result.conditions) == ("pass", ["engine qnnpack"])
    assert ids(checked(torch, path, planted(tmp_path, "tanh", "return real() + 1")).findings) == {"output-values"}


def test_a_chosen_engine_is_reproduced(torch, tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.tanh(x)", X)
    by_engine = planted(tmp_path, "tanh", "return real() + (torch.backends.quantized.engine != 'qnnpack')")
    recorded(torch, path, "float32[3]", settings=by_engine | {"engine": "qnnpack"})
    assert checked(torch, path, by_engine).verdict == "pass"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"engine": "nope"}, "no quantized engine"), ({"device": "cuda:99"}, "no device"), ({"device": "tpu"}, "not a")],
)
def test_a_condition_that_cannot_be_had(settings, cause, torch, tmp_path):
    with pytest.raises(BcSuiteError, match=cause):
        checked(torch, crafted(tmp_path / "m.pt", "return x", X), settings)


def test_deprecations_are_passed_on_for_each_file(torch, tmp_path):
    for name in "ab":
        path = crafted(tmp_path / f"{name}.pt", "return torch.quantize_per_tensor(x, 0.5, 0, 12)", X)
        recorded(torch, path, "float32[3]")
    assert [ids(result.findings, "note") for result in check(torch, tmp_path)[0].results] == [{"deprecated"}] * 2


def test_the_suggested_tolerance_accepts_every_example_and_no_more(torch, tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.neg(x)", X)
    with reader_of(torch) as reader:
        # In float32, a second run in float64 would show this to be no drift.
        record(reader, path, [Call(["float64[8]=0..1"]), Call(["float64[8]=0..50"])], RecordOptions())
    drift = planted(tmp_path, "neg", "return real() * 1.002")
    (finding,) = checked(torch, path, drift).findings
    assert "cosine similarity 1.000000" in finding.message
    rtol, atol = map(float, re.search(r"--rtol (\S+) --atol (\S+)", finding.next_step).groups())
    assert checked(torch, path, drift, tolerance=Tolerance(rtol=rtol, atol=atol)).verdict == "pass"
    assert checked(torch, path, drift, tolerance=Tolerance(rtol=rtol, atol=atol * 0.8)).verdict == "fail"


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("return real() + 0.02 * torch.sin(torch.arange(64.0))", "pass"),
        ("return real() * 2", "fail"),
        ("return real().index_fill(0, torch.tensor([7]), 0.5)", "fail"),
    ],
)
def test_a_least_cosine_forgives_noise_but_not_scale_or_one_bad_item(body, verdict, torch, tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.neg(x)", X)
    recorded(torch, path, "float32[200,64]", tolerance=Tolerance(min_cosine=0.99))
    assert checked(torch, path, planted(tmp_path, "neg", body)).verdict == verdict


def test_requires_grad_alone_is_a_warning_unless_it_is_declared(torch, tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.neg(x)", X)
    recorded(torch, path, "float32[2]")
    golden = json.loads(store.golden_path(path).read_text())
    golden["examples"][0]["calls"][0]["results"][0]["output"]["requires_grad"] = True
    store.golden_path(path).write_text(json.dumps(golden))
    result = checked(torch, path)
    assert (result.verdict, ids(result.findings, "warning")) == ("pass", {"output-requires-grad"})
    declared = KnownBreaks((Break(cases=["m"], finding="output-requires-grad", reason="Known."),))
    assert checked(torch, path, known_breaks=declared).verdict == "known-break"


def test_methods_that_never_ran_are_named(torch, tmp_path):
    methods = [Method("return (self).inner(x, )", X), *(Method("return x", X, name=n) for n in ("inner", "other"))]
    (path := tmp_path / "m.pt").write_bytes(craft(methods))
    recorded(torch, path, "float32[2]")
    report, _ = check(torch, path)
    assert "Not compared: method other, gradients" in text(report)
    assert 'value="method other, gradients"' in machine.as_junit("check", machine.check_items(report), [])


def test_many_files_give_a_table_and_details_only_for_failures(torch, tmp_path):
    for name in "abc":
        crafted(tmp_path / f"{name}.pt", "return x", X)
    crafted(tmp_path / "d.pt", "return torch.no_such_operator(x)", X)
    report, _ = check(torch, tmp_path)
    assert text(report).startswith("verdict") and "[load-error]" in text(report)
    assert text(report).count("[no-golden] on 3 archives") == 1 and "error [no-golden]" not in text(report)
    assert text(report, verbose=True).count("error [no-golden]") == 3


@pytest.mark.parametrize("damage", ["[each.data.zero_() for each in module.parameters()]", "1 / 0"])
def test_a_broken_save_shows_only_in_a_round_trip(damage, torch, small_corpus, tmp_path):
    broken = tmp_path / "broken_save.py"
    broken.write_text(
        f"import torch\nreal = torch.jit.save\ntorch.jit.save = lambda module, f: ({damage}, real(module, f))"
    )
    folder = small_corpus("<net-conv>")
    assert check(torch, folder, imports=[broken])[0].exit_code == 0
    assert check(torch, folder, round_trip=True)[0].exit_code == 0
    report, _ = check(torch, folder, imports=[broken], round_trip=True)
    assert {frozenset(ids(result.findings)) for result in report.results} == {frozenset({"round-trip-error"})}
