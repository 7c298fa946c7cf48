"""A failing fixture's script exits 0 under a good torch and 1 under the one that failed it."""

import subprocess
import sys

import pytest

from bc_suite.archive.read import Archive
from bc_suite.compare.difference import Difference
from bc_suite.findings import errors
from bc_suite.golden import store
from bc_suite.golden.values import Tensor
from bc_suite.jobs.check import Checker, select
from bc_suite.jobs.check.repro import calls, records, requirements
from bc_suite.jobs.check.repro.script import Script
from bc_suite.readers.observation import Outcome
from bc_suite.readers.stand_in import StandIn
from bc_suite.steps.trial import Trial
from tests.helpers import check, plant
from tests.jobs.check.builds import interpreter, refusing, status
from tests.jobs.check.test_pinning import PINNED, pinning

CLAMP = "1.10.2/op-clamp.pt"


def failure(torch, name, module, id, **options):
    _, results = check(torch, name, imports=[module], **options)
    return next(finding for finding in errors(results[name].findings) if finding.id == id)


def test_the_report_names_the_call_and_the_script_needs_only_torch(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fault = plant(tmp_path, "clamp.Tensor", "return real() + 1")
    report = cli("check", CLAMP, "--import", fault).out
    assert "in clamp_Tensor(float32[2,2,3], float32[2,1,3]), which calls aten::clamp.Tensor" in report
    assert " of 16 calls: clamp_Tensor, clamp_Tensor_2, clamp_Tensor_3\n" in report and "add --repro" in report
    run = cli("check", CLAMP, "--import", fault, "--repro")
    assert run.code == 1 and len(run.out.splitlines()) < 50 and "clamp_out" not in run.out
    (tmp_path / "repro.py").write_text(run.out)
    assert subprocess.run([sys.executable, "-I", "-O", "repro.py"]).returncode == 0
    assert subprocess.run([interpreter(fault), "repro.py"]).returncode == 1


@pytest.mark.parametrize(
    ("name", "operator", "body", "id"),
    [
        (CLAMP, "clamp.Tensor", "raise RuntimeError('gone')", "run-error"),
        (CLAMP, "clamp.Tensor_out", "real(); return kwargs['out'].add_(1)", "output-values"),
        ("crafted/eye-fields.pt", "eye", "return real().half()", "output-dtype"),
        ("crafted/eye-fields.pt", "eye", "return real().t()", "output-strides"),
        ("1.0.1/eye.pt", "eye.m_out", "return real().mul_(2)", "output-values"),
        ("1.0.1/net-conv.pt", "threshold", "return real() + 1", "output-values"),
        ("1.0.1/error-index-out-of-range.pt", "index.Tensor", "return args[0]", "error-missing"),
        ("1.0.1/error-index-out-of-range.pt", "index.Tensor", "raise RuntimeError('other')", "error-changed"),
        ("op-tanh", "tanh_backward", "return real() * 1.01", "gradient-values"),
        ("op-tanh", "tanh_backward", "raise RuntimeError('gone')", "gradient-values"),
    ],
)
def test_each_kind_of_failure(name, operator, body, id, torch, corpus, tmp_path):
    if name in corpus.index.cases:
        *_, name = corpus.index.cases[name].fixtures
    fault = plant(tmp_path, operator, body)
    script = failure(torch, name, fault, id).repro
    assert (status(torch, script, tmp_path), status(torch, script, tmp_path, fault)) == (0, 1)


def test_a_fault_in_loading(torch, tmp_path):
    fault = refusing(tmp_path, "torch.clamp")
    script = failure(torch, CLAMP, fault, "load-error").repro
    assert (status(torch, script, tmp_path), status(torch, script, tmp_path, fault)) == (0, 1)


@pytest.mark.parametrize("doubled", ["1 / 0", "2 * self.module.run_method(name, inputs)"])
def test_a_fault_in_the_lite_interpreter(doubled, torch, tmp_path):
    fault = tmp_path / "lite.py"
    fault.write_text(
        "import torch\n"
        "class Wrong:\n"
        "    def __init__(self, module): self.module = module\n"
        f"    def run_method(self, name, inputs): return {doubled}\n"
        "    def forward(self, inputs): return self.run_method('forward', inputs)\n"
        "for name in ('_load_for_lite_interpreter', '_load_for_lite_interpreter_from_buffer'):\n"
        "    setattr(torch._C, name, lambda *given, real=getattr(torch._C, name): Wrong(real(*given)))\n"
    )
    *_, mobile = [fixture.name for fixture in select([], "mobile-eye and not pin")]
    script = failure(torch, mobile, fault, "bytecode-error").repro
    assert (status(torch, script, tmp_path), status(torch, script, tmp_path, fault)) == (0, 1)


@pytest.mark.parametrize("spoil", ["1 / 0", "next(module.parameters()).data.add_(1)"])
def test_a_fault_in_saving(spoil, torch, tmp_path):
    fault = tmp_path / "saving.py"
    fault.write_text(
        f"import torch\nreal = torch.jit.save\ntorch.jit.save = lambda module, file: ({spoil}, real(module, file))\n"
    )
    script = failure(torch, "1.6.0/net-conv.pt", fault, "round-trip-error", round_trip=True).repro
    assert (status(torch, script, tmp_path), status(torch, script, tmp_path, fault)) == (0, 1)


def test_a_fault_that_shows_only_once_a_call_is_repeated(torch, tmp_path):
    fault = plant(tmp_path, "threshold", "kernel.calls = getattr(kernel, 'calls', 0) + 1; return real() * kernel.calls")
    script = failure(torch, "1.0.1/net-conv.pt", fault, "output-values").repro
    assert (status(torch, script, tmp_path), status(torch, script, tmp_path, fault)) == (0, 1)


def test_a_crash_is_traced_to_its_call_and_exits_with_1(torch, tmp_path):
    fault = plant(tmp_path, "clamp.Tensor", "os.kill(os.getpid(), 9)")
    crash = failure(torch, CLAMP, fault, "crash")
    assert "in clamp_Tensor(float32[" in crash.message
    (tmp_path / "repro.py").write_text(crash.repro)
    statuses = [
        subprocess.run([python, tmp_path / "repro.py"]).returncode for python in (torch.python, interpreter(fault))
    ]
    assert statuses == [0, 1]


def test_a_result_that_is_not_pinned(torch, tmp_path):
    if torch.build.accelerator:
        pytest.skip("this machine has an accelerator")
    fault = pinning(tmp_path, "False")
    script = failure(torch, PINNED, fault, "twin-output").repro
    beside = StandIn().beside
    assert status(torch, script, tmp_path, beside=beside) == 0
    assert status(torch, script, tmp_path, fault, beside=beside) == 1
    assert status(torch, script, tmp_path) == 2


def test_a_pass_and_a_known_break_have_no_script(cli):
    names = ["1.6.0/eye.pt", "1.6.0/break-floor-divide.pt", "1.0.1/eye.pt"]
    run = cli("check", *names, "--format", "json")
    assert [run.results[name]["verdict"] for name in names] == ["pass", "known-break", "known-break"]
    assert '"repro"' not in run.out
    run = cli("check", *names, "--repro")
    assert (run.code, run.out) == (0, "") and "no failure" in run.err


def scripts_of_last_call(worker, fixture):
    """One for each part of its result, as if that had differed."""
    golden = store.load(fixture.path)
    example = calls.plays(golden)[-1]
    call = example.calls[-1]
    with Archive.open(fixture.path) as archive:
        carried = records.without_debug(records.whole(archive))
    script = Script(fixture.name, carried, Trial(worker, fixture.path, golden).conditions)
    for subject, part in requirements.parts(call, call.first).items():
        ids = ["output-structure"]
        if isinstance(part.value, Tensor):
            ids += ["output-dtype", "output-layout", "output-device", "output-names", "output-requires-grad"]
            ids += ["output-values"] if part.value.has_elements or part.value.digest else []
            ids += ["output-strides"] if part.value.layout == "strided" else []
            ids += ["output-quantization"] if part.value.dtype.startswith("q") else []
        if subject.startswith("input"):
            ids = [id for id in ids if id == "output-values"]
        for id in ["gradient-values"] if subject.startswith("the gradient") else ids:
            difference = Difference(id, subject, "")
            failed = calls.FailedCall(example, 0, len(example.calls) - 1, call.first, Outcome(), difference)
            yield f"{fixture.name} {subject} {id}", script.for_call(failed, golden.tolerance)


def test_a_script_asks_no_strides_of_an_empty_result():
    requirement = requirements._of_property("output-strides", Tensor("float32", [2, 3, 0]))
    assert requirement == requirements._of_property("output-strides", Tensor("float32", [1]))


def test_a_good_torch_passes_the_scripts_of_fixtures_of_every_kind(torch, worker, tmp_path):
    newest = {fixture.case: fixture for fixture in select([]) if not fixture.name.startswith("crafted/")}
    fixtures = list(newest.values())[::40]
    results = {result.archive: result for result in Checker().check_all(worker, fixtures)}
    sound = [fixture for fixture in fixtures if results[fixture.name].verdict == "pass"]
    sound = [fixture for fixture in sound if "outputs" in results[fixture.name].compared]
    scripts = dict(pair for fixture in sound for pair in scripts_of_last_call(worker, fixture))
    assert len(scripts) > 100
    failing = [name for name, script in scripts.items() if status(torch, script, tmp_path, beside=lambda _: worker)]
    assert not failing, "\n".join(failing)
