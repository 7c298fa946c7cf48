"""Faults in what runs after loading, and in errors and special values: `check` names the call, and has a script."""

import pytest

from tests.helpers import check, plant
from tests.jobs.check.builds import status
from tests.jobs.check.test_repro import failure

SKIPS_PRESERVED = """
real = torch._C._freeze_module
torch._C._freeze_module = lambda module, preserved: real(module, [name for name in preserved if name != "gain"])
"""
TAKES_SUB_FOR_ADD = """
real = torch._C._jit_pass_optimize_for_inference
def optimize(module, methods):
    for name in methods:
        torch._C._jit_pass_custom_pattern_based_rewrite_graph(
            "graph(%a, %b, %c):\\n  %r = aten::sub(%a, %b, %c)\\n  return (%r)",
            "graph(%a, %b, %c):\\n  %r = aten::add(%a, %b, %c)\\n  return (%r)",
            module._get_method(name).graph,
        )
    real(module, methods)
torch._C._jit_pass_optimize_for_inference = optimize
"""
CANNOT_FREEZE = """
def freeze(*arguments):
    raise RuntimeError("no can do")
torch._C._freeze_module = freeze
"""
LOADS_TEXT_ONLY = """
real = torch._C.import_ir_module_from_buffer
def load(unit, data, device, files, *others):
    module = real(unit, data, device, files, *others)
    files.update({name: content.split(b"\\0")[0] for name, content in files.items()})
    return module
torch._C.import_ir_module_from_buffer = load
"""
SAVES_NO_EMPTY_FILE = """
real = torch.jit.save
torch.jit.save = lambda module, to, _extra_files={}: real(module, to, {k: v for k, v in _extra_files.items() if v})
"""


def has_a_script(torch, finding, folder, fault):
    return (status(torch, finding.repro, folder), status(torch, finding.repro, folder, fault)) == (0, 1)


@pytest.mark.parametrize(
    ("case", "code", "id", "said"),
    [
        ("freezing-state", SKIPS_PRESERVED, "output-values", "after freeze, call 4"),
        ("freezing-linears", TAKES_SUB_FOR_ADD, "output-values", "after optimize_for_inference"),
        ("freezing-traced", CANNOT_FREEZE, "run-error", "freeze fails: no can do"),
        ("extra-files", LOADS_TEXT_ONLY, "output-values", "in load_from_buffer("),
        ("extra-files", SAVES_NO_EMPTY_FILE, "output-structure", "in save_to_path("),
    ],
    ids=["preserved", "inference", "raises", "load", "save"],
)
def test_a_fault_after_loading(case, code, id, said, torch, tmp_path):
    fault = tmp_path / "fault.py"
    fault.write_text("import torch" + code)
    finding = failure(torch, f"2.13.0/{case}.pt", fault, id)
    assert said in f"{finding.message}\n{finding.detail}" and finding.operator is None
    assert has_a_script(torch, finding, tmp_path, fault)


@pytest.mark.parametrize(
    ("case", "operator", "body", "id", "said"),
    [
        ("refusals-s-z", "trace", "return args[0].sum()", "error-missing", "in trace_1_raises("),
        ("refusals-s-z", "trace", "raise RuntimeError('0 INTERNAL ASSERT FAILED')", "error-changed", "trace_1_raises"),
        ("promises-elementwise", "ceil", "return real() + 0.0", "output-values", 'output[0]["ceil"]'),
    ],
)
def test_a_broken_promise(case, operator, body, id, said, torch, tmp_path):
    fault = plant(tmp_path, operator, body)
    finding = failure(torch, f"2.13.0/{case}.pt", fault, id)
    assert said in f"{finding.message}\n{finding.detail}"
    assert has_a_script(torch, finding, tmp_path, fault)


def test_a_listed_error_may_be_reworded(torch, tmp_path):
    fault = plant(tmp_path, "trace", "raise ValueError('give me a matrix')")
    report, _ = check(torch, "2.13.0/refusals-s-z.pt", imports=[fault])
    assert report.exit_code == 0
