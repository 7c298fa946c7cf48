"""The operator cases: that they cover the installed torch, and notice a broken one."""

import re

import pytest

from bc_suite import releases
from bc_suite.golden import store
from bc_suite.golden.values import Tensor
from bc_suite.jobs.check import select
from bc_suite.schemas.schema import parse
from generators.cases import tensor
from generators.operators import coverage, exemptions, planning
from generators.operators.choosing import Family
from tests.helpers import check, ids, plant

EVERYDAY = (
    "cat", "sigmoid", "mean", "layer_norm", "embedding", "conv1d", "scaled_dot_product_attention", "lstm", "add_",
    "_convolution",
)  # fmt: skip


@pytest.fixture
def operators(worker):
    if releases.order(worker.torch.build.version) < releases.order(releases.REFERENCE):
        pytest.skip("the operator cases are those of the reference release and later ones")
    return planning.public_schemas(worker)


def reference_golden(corpus, operator):
    return store.load(corpus.folder / corpus.index.cases[f"op-{operator}"].fixture_of(releases.REFERENCE))


def test_every_public_operator_has_a_fixture_or_a_reason(operators, corpus):
    uncalled = coverage.uncalled(corpus, [*operators, "aten::made_up"])
    assert [name for name, reason in uncalled.items() if not reason] == ["aten::made_up"], "run make archives"
    public = {name for name in operators if name.startswith("aten::") and exemptions.is_public(name)}
    assert len(public - set(uncalled)) >= 850


def test_every_exemption_is_for_an_operator_that_exists(operators):
    names = [name.removeprefix("aten::") for name in operators]
    assert [pattern for pattern in exemptions.EXEMPT if not any(re.fullmatch(pattern, name) for name in names)] == []


def test_every_writer_wrote_or_tried_every_operator_case(corpus):
    for name, entry in corpus.index.cases.items():
        if entry.group == planning.GROUP:
            settled = [release for release in planning.WRITERS if entry.fixture_of(release) or entry.error_of(release)]
            assert entry.fixtures and settled in (list(planning.WRITERS), [planning.WRITERS[-1]]), name


@pytest.mark.parametrize("operator", EVERYDAY)
def test_an_everyday_operator_has_gradients(operator, corpus):
    assert reference_golden(corpus, operator).has_gradients


def test_an_elementwise_operator_gets_every_kind_of_input(corpus):
    inputs = [call.inputs[0] for call in reference_golden(corpus, "sigmoid").calls]
    assert {given.dtype for given in inputs} == {"float32", "int64"}
    assert any(given.shape == [] for given in inputs) and any(given.strides for given in inputs)
    assert any({"nan", "inf", "-inf"} <= set(given.values) for given in inputs)
    assert any(0 in given.values for given in inputs) and any(len(given.values) > 32 for given in inputs)


def test_an_operator_that_no_database_samples_gets_calls_from_its_schemas(worker):
    texts = ["aten::hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor"]
    texts.append("aten::hardshrink.out(Tensor self, Scalar lambd=0.5, *, Tensor(a!) out) -> Tensor(a!)")
    chosen = Family(worker, {}).choose(list(map(parse, texts)))
    bodies = {call.invocation.body.partition("aten.")[2].partition("\n")[0] for call in chosen}
    assert bodies == {"hardshrink(x)", "hardshrink(x, 0.75)", "hardshrink(x, out=out)"}
    assert chosen[0].has_gradients and isinstance(chosen[0].output, Tensor)


def test_tied_positions_are_compared_by_the_values_there(worker):
    schema = parse("aten::argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor")
    tied, *_ = Family(worker, {"aten::argmax": [{"self": tensor([1, 5, 5])}]}).choose([schema])
    assert tied.output.values == [5]


def test_a_keyword_selects_one_operator_or_one_group():
    assert {fixture.case for fixture in select([], "op-add")} == {"op-add", "op-add-paths"}
    assert {fixture.group for fixture in select([], "constructors")} == {"constructors"}


@pytest.mark.parametrize(
    ("kernel", "body", "case", "finding"),
    [
        ("native_layer_norm", "raise RuntimeError('broken')", "op-layer_norm", "run-error"),
        ("sigmoid", "return real() * 1.001", "op-sigmoid", "output-values"),
        ("tanh_backward", "return real() * 1.001", "op-tanh", "gradient-values"),
    ],
)
def test_a_broken_kernel_fails_every_archive_of_its_operator(kernel, body, case, finding, torch, tmp_path):
    report, _ = check(torch, keyword=case, imports=[plant(tmp_path, kernel, body)])
    judged = [result for result in report.results if result.verdict != "too-new"]
    assert judged and all(finding in ids(result.findings) for result in judged)
