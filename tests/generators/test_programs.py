"""The cases of many programs: they freeze no fault of torch's, and they reach the passes that they are meant for."""

from pathlib import Path

import pytest

from bc_suite import releases
from bc_suite.compare import runs
from bc_suite.compare.outputs import Comparison
from bc_suite.golden import store
from bc_suite.readers.messages import ANY_WORDS
from bc_suite.readers.observation import Observation, Played
from bc_suite.readers.requests import Job
from generators.authoring import AUTHOR
from generators.catalogue import autodiff, builtins, freezing, optimiser, promises, refusals
from generators.programs import Programs

JOBS = str(Path(__file__).with_name("executor.py"))
OPTIMISED = [*optimiser.CASES, *autodiff.CASES]


def frozen(corpus, name):
    path = corpus.folder / corpus.index.cases[name].fixture_of(releases.REFERENCE)
    return path, store.load(path)


def executed(worker, corpus, name, example=0):
    path, golden = frozen(corpus, name)
    arguments = {"path": str(path), "example": golden.examples[example].without_results(), "rounds": golden.rounds}
    return worker.run(Job(JOBS, "executed", {**arguments, "conditions": golden.conditions or {}}), dict[str, list[str]])


def test_parameters_get_their_values_by_name():
    code = "def add(a, b):\n    return a + b\n\ndef lookup_raises(a):\n    return [1][a]"
    case = Programs("case", code, {"a": 1}, series={"b": [2.0, 3.0]})
    calls = [(call.method, call.inputs, call.first.raises) for call in case.calls]
    assert calls == [("add", [1, 2.0], []), ("add", [1, 3.0], []), ("lookup_raises", [1], [ANY_WORDS])]
    assert "def add(self, a: int, b: float):" in case.source
    with pytest.raises(ValueError, match="other than a plain function: x = 1"):
        _ = Programs("case", "x = 1").calls


def test_each_result_is_what_python_gives(worker, corpus):
    cases = [*OPTIMISED, *builtins.CASES, *promises.CASES, *freezing.CASES]
    for case in (case for case in cases if isinstance(case, Programs)):
        _, golden = frozen(corpus, case.name)
        assert [example.without_results() for example in golden.examples] == [
            example.without_results() for example in case.examples
        ], f"{case.name} has changed since it was frozen"
        arguments = {"author": AUTHOR, "source": case.source, "example": golden.examples[0].without_results()}
        arguments |= {"rounds": golden.rounds, "conditions": golden.conditions or {}}
        seen = Observation(examples=[worker.run(Job(JOBS, "eagerly", arguments), Played)])
        assert not runs.calls(golden, seen, Comparison(golden.tolerance)), case.name


def test_no_writer_changed_a_result_in_optimising_or_freezing(corpus):
    for case in (*OPTIMISED, *freezing.CASES):
        for name in corpus.index.cases[case.name].fixtures:
            golden = store.load(corpus.folder / name)
            plain, *others = golden.examples
            assert case.name == "freezing-state" or all(len(call.results) == 1 for call in golden.calls), name
            for example in others:
                for before, after in zip(plain.calls, example.calls, strict=True):
                    outputs = [[result.output for result in call.results] for call in (before, after)]
                    for pair in zip(*outputs, strict=True):
                        assert not list(Comparison(golden.tolerance).values(after.method, *pair)), name


def test_the_executor_has_optimised_every_program(worker, corpus):
    graphs = {case.name: executed(worker, corpus, case.name) for case in OPTIMISED}
    for case in OPTIMISED:
        assert set(graphs[case.name]) == {call.method for call in case.calls if not call.first.raises}
        assert not [name for name, graph in graphs[case.name].items() if "prim::profile" in graph]
    products, loops = graphs["optimiser-products"], graphs["optimiser-loops"]
    assert "prim::MMTreeReduce" in products["sum_of_products"]
    assert "prim::MMBatchSide" in products["products_with_one_left_side"]
    assert "prim::MMBatchSide" in products["products_with_one_right_side"]
    assert loops["counted"].count("prim::Loop") == 2, "an unrolled loop and its remainder"
    assert "aten::insert" not in loops["list_built_by_writes"]
    assert "aten::arange" not in graphs["optimiser-constants"]["folded_tensors"]
    assert "prim::ConstantChunk" in graphs["optimiser-peephole"]["uneven_chunks"]
    assert "prim::RequiresGradCheck" in graphs["optimiser-guards"]["arithmetic"]
    for name, graph in graphs["optimiser-derivatives"].items():
        assert "prim::DifferentiableGraph" in graph, name


def test_freezing_folds(worker, corpus):
    plain, folded = (executed(worker, corpus, "freezing-convolutions", example) for example in (0, 1))
    for name, operator in [
        ("forward", "batch_norm"),
        ("arithmetic_by_channel", "mul"),
        ("arithmetic_by_scalar", "div"),
    ]:
        assert f"aten::{operator}" in plain[name] and f"aten::{operator}" not in folded[name], name
    folded, optimised = (executed(worker, corpus, "freezing-linears", example) for example in (1, 2))
    assert "aten::batch_norm" not in folded["forward"] and "aten::dropout" not in folded["dropout_is_off"]
    assert "aten::linear" not in optimised["forward"], "transposed"
    for name, graph in executed(worker, corpus, "freezing-onednn", 2).items():
        assert "prim::mkldnn_convolution" in graph, name


def test_hundreds_of_listed_errors_are_frozen(corpus):
    calls = [call for case in refusals.CASES for call in frozen(corpus, case.name)[1].calls]
    assert all(call.first.raises == [ANY_WORDS] for call in calls)
    assert len(calls) > 300 and len({call.method.rsplit("_", 2)[0] for call in calls}) > 120
