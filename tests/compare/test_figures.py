"""The figures that say whether a difference matters."""

import json

import numpy as np
import pytest

from bc_suite.compare import figures, runs
from bc_suite.compare.figures import TopClass
from bc_suite.compare.outputs import Comparison
from bc_suite.golden.record import Example, Expected, Golden, RecordedCall, Tolerance
from bc_suite.golden.values import Dict, Tensor, Tuple, from_array
from bc_suite.readers.observation import Observation, Outcome, Played
from bc_suite.report import machine
from tests.helpers import crafted, plant


def floats(numbers):
    return from_array(np.array(numbers, "float32"))


def figures_of(recorded, seen, tolerance=None):
    examples = [Example(calls=[RecordedCall(results=[Expected(output=output)])]) for output in recorded]
    golden = Golden(format=2, sha256="", torch="2.13.0", build="", examples=examples)
    outcomes = [output if isinstance(output, Outcome) else Outcome(output) for output in seen]
    observation = Observation(examples=[Played([[outcome]], times=3) for outcome in outcomes])
    return figures.of(golden, observation, runs.differences(golden, observation, Comparison(tolerance)))


SCORES = [floats([[1, 2, 3]]), floats([[4, 4.25, 0], [0, 0, 8]]), floats([[1, 0, 0]])]
MOVED = [floats([[1, 2, 3.125]]), floats([[4.5, 4.25, 0], [0, 0, 8]]), SCORES[2]]


def test_the_figures():
    found = figures_of(SCORES, MOVED)
    (output,) = found.outputs
    assert (found.calls, found.differing) == (3, ["example 1", "example 2"])
    assert (output.largest, output.worst, output.typical, output.magnitude) == (0.5, "example 2", 0.125, 8)
    assert (output.top_class, output.errors) == (TopClass(1, 4), [0.125, 0.5, 0])


def test_identical_outputs_have_none():
    assert figures_of(SCORES, SCORES) is None


def test_what_a_tolerance_accepts_is_still_measured():
    found = figures_of(SCORES, MOVED, Tolerance(atol=1))
    assert (found.differing, found.outputs[0].top_class) == ([], TopClass(1, 4))


@pytest.mark.parametrize(
    "recorded",
    [
        [np.ones((1, 3, 4), "float32")],
        [np.ones((3, 1), "float32")],
        [np.ones((1, 3), "int64")],
        [np.array([[0.6, -0.8]], "float32")],
        [np.ones((1, 3), "float32"), np.ones((1, 4), "float32")],
    ],
    ids=["sequence", "regression", "integers", "embedding", "varying length"],
)
def test_no_top_class_for_what_cannot_be_class_scores(recorded):
    found = figures_of(list(map(from_array, recorded)), [from_array(array + 1) for array in recorded])
    assert (found.outputs[0].largest, found.outputs[0].top_class) == (pytest.approx(1), None)


def test_a_quantized_output_is_measured_in_the_numbers_that_it_stands_for():
    before, after = (Tensor("quint8", [1, 2], quantization=(0.5, 10), values=pair) for pair in ([14, 13], [14, 16]))
    (output,) = figures_of([before], [after]).outputs
    assert (output.largest, output.magnitude, output.top_class) == (1.5, 2, TopClass(1, 1))


def test_each_output_has_its_own_and_the_json_stays_valid():
    def result(score, box):
        return Tuple([Dict([("score", floats([score, 1]))]), floats([box]), 7])

    found = figures_of([result(0, 100), result(0, 100)], [result(np.nan, 102), Outcome(error="no")])
    outputs = json.loads(machine.as_json(found), parse_constant=pytest.fail)["outputs"]
    assert found.differing == ["example 1", "example 2"]
    assert [(output["output"], output["largest"], output["not_finite"]) for output in outputs] == [
        ('output[0]["score"]', 0, 1),
        ("output[1]", 2, 0),
    ]


def test_check_gives_them(cli, tmp_path):
    model = crafted(tmp_path / "net.pt", "return torch.neg(x)", [("x", "Tensor")])
    plan = tmp_path / "plan.json"
    plan.write_text(json.dumps([{"inputs": [[[1.0, second]]]} for second in (1.25, 3.0, 9.0)]))
    assert cli("record", model, "--plan", plan).code == 0
    fault = plant(tmp_path, "neg", "return real() + (args[0] == 1.25) * 0.5")
    run = cli("check", model, "--import", fault)
    assert "1 of 3 calls differs: example 1\n" in run.out
    assert "output: largest error 0.5 (example 1), typical 0, in values up to 9\n" in run.out
    assert "the top class changes in 1 of 3 calls (33.3%)" in run.out
    (result,) = cli("check", model, "--import", fault, "--format", "json").json["results"]
    assert result["figures"]["outputs"][0]["top_class"] == {"changed": 1, "of": 3}
