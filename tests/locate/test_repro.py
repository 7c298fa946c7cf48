import numpy as np
import pytest
from msgspec.structs import replace

from bc_suite.golden.values import Dict, Float, List, from_array
from bc_suite.locate.evidence import passes
from bc_suite.locate.lone import LoneCall
from bc_suite.locate.repro import Expectation, script

MATRIX = np.array([[1, np.nan, -3], [0.1, 5, np.inf]], "float32")
NOISE = np.random.default_rng(0).normal(size=(40, 50))


def cloning(value, kind="Tensor"):
    return LoneCall("aten::clone", "torch.clone(a0)", (kind,), 3), [value]


@pytest.mark.parametrize(
    "value",
    [
        from_array(MATRIX),
        replace(from_array(MATRIX), strides=[1, 2]),
        replace(from_array(MATRIX), layout="sparse_coo"),
        replace(from_array(np.array([1.5, -2], "float32")), dtype="bfloat16"),
        replace(from_array(np.array([1, 200])), dtype="quint8", quantization=(0.5, 3)),
        from_array(np.array([1 + 2j, 3], "complex64")),
        from_array(np.array([True, False])),
        from_array(NOISE),
    ],
    ids=str,
)
def test_a_script_passes_for_the_right_value_alone(worker, value):
    call, operands = cloning(value)
    wrong = from_array(np.roll(value.array(), 1))
    assert passes(script(call, operands, Expectation({"result": value}), "2.13"), worker)
    wrong_value = replace(value, values=wrong.values, data=wrong.data)
    assert not passes(script(call, operands, Expectation({"result": wrong_value}), "2.13"), worker)


def test_containers_and_hostile_text(worker):
    text = "\"\"\"'''\n\\ import os"
    call = LoneCall(f"aten::{text}", "torch.values(a0)", ("Dict[str, float]",), 3)
    operands = [Dict([(text, Float("inf"))])]
    assert passes(script(call, operands, Expectation({"result": List([Float("inf")])}), "2.13"), worker)
    assert not passes(script(call, operands, Expectation({"result": List([1.0])}), "2.13"), worker)


def test_the_format_version_decides_what_a_call_means(worker):
    operands, truncated = [from_array(np.array([7]))], Expectation({"result": from_array(np.array([3]))})
    for version, in_function, truncates in [(3, False, True), (3, True, False), (4, False, False)]:
        call = LoneCall("aten::div", "torch.div(a0, 2)", ("Tensor",), version, in_function)
        assert passes(script(call, operands, truncated, "1.5"), worker) == truncates
