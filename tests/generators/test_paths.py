"""The cases of kernels' paths: what they call, what they refuse, and that they notice a narrow fault."""

import re
from math import prod

import numpy as np
import pytest

from bc_suite import releases
from bc_suite.compare import digests
from bc_suite.findings import errors
from bc_suite.golden import store
from bc_suite.golden.values import Float, from_array, tensors_in
from bc_suite.readers import messages
from bc_suite.readers.reader import open_torch
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Worker
from bc_suite.schemas.schema import parse
from generators.cases import ints, ramp, tensor
from generators.operators import invariants
from generators.operators.choosing import Family
from generators.operators.hints import quantized
from generators.operators.samples import Sample
from generators.paths import arguments, checks, edges, holding, later_operands, positions, trials, vacuity, views
from generators.paths.choosing import Chooser, Vacuous
from generators.paths.effort import Effort
from generators.paths.mixes import Mixer
from generators.paths.operands import operands_of
from generators.paths.shaping import Shaper
from generators.paths.survey import survey
from generators.paths.trials import Call
from generators.paths.vacuity import Evidence
from generators.paths.views import View
from generators.paths.wishes import DTYPES
from tests.helpers import check, ids, plant
from tests.jobs.check.builds import status

GCD = parse("aten::gcd(Tensor self, Tensor other) -> Tensor")


@pytest.fixture(autouse=True)
def not_too_new(worker):
    if releases.order(worker.torch.build.version) < releases.order(releases.REFERENCE):
        pytest.skip("the paths are those of the reference release")


def calls_of(corpus, operator):
    return store.load(corpus.folder / releases.REFERENCE / f"op-{operator}-paths.pt").calls


def test_an_operator_gets_every_dtype_size_and_layout(corpus):
    calls = calls_of(corpus, "mul")
    firsts = [call.inputs[0] for call in calls]
    assert {given.dtype for given in firsts} == set(DTYPES)
    assert {0, 66_001} <= {prod(given.shape) for given in firsts}
    laid_out = {tuple(bool(given.strides) for given in tensors_in(*call.inputs)) for call in calls}
    assert {(True, False), (False, True), (False, False, True)} <= laid_out


def test_a_layer_gets_its_dtypes_layouts_and_modes_together(corpus):
    images = [call.inputs[0] for call in calls_of(corpus, "avg_pool2d") if len(call.inputs[0].shape) == 4]
    channels_last = [image for image in images if image.strides and image.strides[1] == 1]
    assert {"float32", "float64", "float16", "bfloat16", "int64"} <= {image.dtype for image in channels_last}
    assert {True, False} == {image.requires_grad for image in channels_last}
    assert any(prod(image.shape) > 4000 for image in channels_last)


def test_mixes_go_on_past_refusals_and_bring_new_pairs_together(worker):
    schema = parse("aten::cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor")
    modes = [Sample(schema, {"self": ramp(3, 4), "dim": dim}) for dim in (0, 1)]
    offered = []

    def grant_every_other(wish):
        call = next(wish, None)
        offered.extend([call.sample] if call else [])
        return call is not None and len(offered) % 2 == 0

    Mixer(worker, [Shaper.found(worker, mode) for mode in modes]).offer(30, grant_every_other)
    assert len(offered) == 60
    operands = [operands_of(sample)[0].tensor for sample in offered]
    assert len({(given.dtype, bool(given.strides)) for given in operands}) > 12


def test_arguments_take_the_values_that_kernels_treat_apart():
    norm = parse("aten::norm.ScalarOpt_dim(Tensor self, Scalar? p, int[1] dim, bool keepdim=False) -> Tensor")
    varied = [sample.arguments for sample in arguments.varied(Sample(norm, {"self": ramp(2, 3)}))]
    assert {0, 1, 2, -1} <= {given["p"] for given in varied if isinstance(given.get("p"), int)}
    assert any(given.get("dim") == ints(0, -1) for given in varied) and any(given.get("keepdim") for given in varied)


def test_calls_that_differ_only_in_their_numbers_share_a_method():
    roll = parse("aten::roll(Tensor self, SymInt[1] shifts, int[1] dims=[]) -> Tensor")
    one, other = (Call(Sample(roll, {"self": ramp(3), "shifts": ints(shift)})).invocation for shift in (1, 2))
    assert one.source("roll") == other.source("roll") and other.inputs[1] == ints(2)


def free_dimensions(worker, schema, given):
    shaper = Shaper.found(worker, Sample(parse(schema), given))
    return [set(extent.way.growth.places) for extent in shaper.extents]


def test_the_sides_of_a_product_are_told_apart_though_they_are_equal(worker):
    schema = "aten::bmm(Tensor self, Tensor mat2) -> Tensor"
    free = free_dimensions(worker, schema, {"self": ramp(3, 3, 3), "mat2": ramp(3, 3, 2)})
    assert free == [{(0, 0), (1, 0)}, {(0, 1)}, {(0, 2), (1, 1)}, {(1, 2)}]


def test_the_channels_of_groups_grow_in_proportion(corpus):
    weights = [call.inputs[:2] for call in calls_of(corpus, "conv2d") if not call.first.raises]
    grouped = {weight.shape[1] for image, weight in weights if image.shape[-3] > weight.shape[1] > 1}
    assert len(grouped) > 3


def test_an_index_is_repeated_only_where_the_order_of_writes_does_not_matter():
    put = parse("aten::put(Tensor self, Tensor index, Tensor source, bool accumulate=False) -> Tensor")
    sample = Sample(put, {"self": ramp(4), "index": tensor([1, 2], "int64"), "source": ramp(2)})

    def indices(sample):
        return [edged.arguments["index"].values for edged in positions.at_edges(sample)]

    assert indices(sample) == [[-2, -3]]
    assert [1, 1] in indices(sample.changed({"accumulate": True}))


def test_targets_are_ignored_by_a_number_on_either_side_of_the_classes():
    loss = parse("aten::nll_loss(Tensor self, Tensor target, SymInt ignore_index=-100) -> Tensor")
    sample = Sample(loss, {"self": ramp(2, 3), "target": tensor([1, 2], "int64")})
    given = [each.arguments for each in positions.with_ignored_targets(sample)]
    pairs = [(each["ignore_index"], each["target"].values) for each in given]
    assert pairs == [(-100, [-100, 2]), (-100, [-100, -100]), (255, [255, 2]), (255, [255, 255])]


def test_a_hint_for_a_scalar_leaves_the_overloads_for_tensors_their_tensor(corpus):
    calls = [call for call in calls_of(corpus, "searchsorted") if call.method.startswith("searchsorted_Tensor_out")]
    assert any(call.inputs[-1].strides and prod(call.inputs[-1].shape) > 1 for call in calls)


def checks_of(worker, sample, most=100):
    return checks.found(worker, worker, [sample], Effort(modes=0, calls=0, calls_per_mode=0, refusals=most))


def test_a_check_is_held_to_but_not_a_missing_kernel(worker):
    schema = parse("aten::reflection_pad1d(Tensor self, SymInt[2] padding) -> Tensor")
    sample = Sample(schema, {"self": ramp(1, 2, 3), "padding": ints(1, 1)})
    refused = [call.sample.arguments for call in checks_of(worker, sample).refused]
    assert {"self": ramp(1, 2, 3), "padding": ints(3, 3)} in refused
    assert not checks_of(worker, Sample(GCD, {"self": ramp(1), "other": ramp(1)})).refused


def test_each_check_gets_a_refusal_before_any_gets_two(worker):
    schema = parse("aten::narrow(Tensor(a) self, int dim, SymInt start, SymInt length) -> Tensor(a)")
    refused = checks_of(worker, Sample(schema, {"self": ramp(3, 4), "dim": 1, "start": 1, "length": 2}), 4).refused
    outcomes = trials.run(worker, [call.invocation for call in refused])
    assert len({messages.reason(outcome.error)[:9] for outcome in outcomes}) == 4


def test_an_odd_call_is_kept_only_if_it_may_be_meant(worker):
    """`put` takes a source of any shape, but nothing tells that from a read out of bounds."""
    put = parse("aten::put(Tensor self, Tensor index, Tensor source, bool accumulate=False) -> Tensor")
    sample = Sample(put, {"self": ramp(2, 3), "index": tensor([1, 2], "int64"), "source": ramp(2)})
    shapes = [[operand.shape for operand in operands_of(each)] for each in checks_of(worker, sample).accepted]
    assert [[0], [0], [0]] in shapes and [[2, 3], [2], [2, 1]] not in shapes


def test_the_levels_that_hold_are_kept_where_one_does_not(worker):
    def holds(call):
        return "inf" not in call.sample.arguments["self"].drawn.among

    surveyed = survey(worker, Sample(parse("aten::exp(Tensor self) -> Tensor"), {"self": ramp(2, 3)}))
    *_, sifted = next(edges.wishes(surveyed, holds))
    levels = sifted.sample.arguments["self"].drawn.among
    assert {"nan", "-inf", 2.5} <= set(levels) and "inf" not in levels


@pytest.mark.parametrize(("name", "is_by_lapack"), [("sqrt", False), ("resolve_neg", False), ("geqrf", True)])
def test_an_operator_is_not_taken_for_one_whose_name_it_contains(name, is_by_lapack):
    schema = parse(f"aten::{name}(Tensor self) -> Tensor")
    assert (invariants.is_by_lapack(schema), invariants.takes_any_value(schema)) == (is_by_lapack, not is_by_lapack)


def test_a_dense_operator_gets_each_sparse_layout_that_it_takes(corpus):
    layouts = {tuple(given.layout for given in tensors_in(*call.inputs)) for call in calls_of(corpus, "mm")}
    assert {("sparse_coo", "strided"), ("strided", "sparse_csc"), ("sparse_coo", "sparse_coo")} <= layouts


def test_a_factorisation_meets_an_empty_batch_and_a_zero_matrix_of_one_element(corpus):
    matrices = [call.inputs[0] for call in calls_of(corpus, "linalg_det") if not call.first.raises]
    assert any(given.shape[0] == 0 and given.shape[-1] > 0 for given in matrices)
    assert any(set(given.shape) == {1} and given.requires_grad and not given.array().any() for given in matrices)


def test_a_window_is_never_varied_apart_from_its_weight():
    """torch would write out of bounds."""
    conv = parse("aten::slow_conv3d(Tensor self, Tensor weight, SymInt[3] kernel_size) -> Tensor")
    sample = Sample(conv, {"self": ramp(1, 2, 3, 3, 3), "weight": ramp(2, 2, 2, 2, 2), "kernel_size": ints(2, 2, 2)})
    assert not list(arguments.varied(sample)) and not list(later_operands.wishes([sample]))


def test_a_reduction_is_made_along_and_across_a_long_dimension(corpus):
    shapes = [call.inputs[0].shape for call in calls_of(corpus, "amax")]
    assert shapes.count([1, 33_001]) >= 2 and shapes.count([33_001, 1]) >= 2


@pytest.mark.parametrize("condition", ["0 in args[0].stride()", "args[0].stride()[:1] == (1,) and args[0].dim() == 2"])
def test_a_backward_kernel_meets_expanded_and_transposed_gradients(condition, torch, tmp_path):
    is_exact = "kwargs.get('approximate') != 'tanh'"
    fault = plant(tmp_path, "gelu_backward", f"return real() * (2 if {is_exact} and {condition} else 1)")
    report, _ = check(torch, keyword="op-gelu-paths", imports=[fault])
    (result,) = report.results
    assert ids(errors(result.findings)) == {"gradient-values"}


def test_only_an_operand_that_is_read_is_given_as_a_view():
    add_ = parse("aten::add_.Tensor(Tensor(a!) self, Tensor other, *, Scalar alpha=1) -> Tensor(a!)")
    sample = Sample(add_, {"self": ramp(2, 3), "other": ramp(2, 3)})
    (viewed,) = views.one_at_a_time(sample, View.ONE_ROW_REPEATED)
    assert list(viewed.tensors) == ["self"]
    assert not list(views.one_at_a_time(sample, View.CONJUGATED))


def test_a_call_that_torch_gets_wrong_on_a_view_is_not_kept(torch, tmp_path):
    dot = parse("aten::dot(Tensor self, Tensor tensor) -> Tensor")
    plain = Sample(dot, {"self": ramp(3), "tensor": ramp(3)})
    viewed, _ = views.one_at_a_time(plain, View.OFFSET)
    fault = plant(tmp_path, "dot", "return real() + args[0].storage_offset()")
    with open_torch(RunSettings(imports=(str(fault),))) as faulty, Worker(faulty) as worker:
        kept = []
        for call in map(Call, (plain, viewed)):
            (outcome,) = trials.run(worker, [call.invocation])
            kept.append(holding.holds(worker, worker, call, outcome))
    assert kept == [True, False]


def test_a_view_shares_its_inputs_memory_and_a_copy_does_not(corpus):
    assert calls_of(corpus, "transpose")[0].first.output.shares == [0]
    assert calls_of(corpus, "transpose_copy")[0].first.output.shares is None


@pytest.mark.parametrize(
    ("results", "impostor"), [([[4, 9]], "the identity"), ([[1, 1], [1, 1]], "a constant"), ([[1, 1], [2, 3]], None)]
)
def test_what_would_pass_in_an_operators_place(results, impostor):
    calls = [Evidence([tensor([4, 9], "int64")], tensor(result, "int64")) for result in results]
    assert vacuity.impostor(GCD, calls) == impostor


def test_an_operator_that_means_to_change_nothing_is_not_vacuous():
    same = [Evidence([tensor([4, 9])], tensor([4, 9]))]
    assert vacuity.impostor(parse("aten::clone(Tensor self) -> Tensor"), same) is None


def test_a_sample_that_does_nothing_gets_arguments_that_tell(worker):
    schema = parse("aten::hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor")
    chosen = Family(worker, {"aten::hardshrink": [{"self": tensor([1, -2, 3]), "lambd": 0.0}]}).choose([schema])
    calls = Chooser(worker, worker).choose("aten::hardshrink", chosen[:1], [])
    assert any(call.sample.arguments["lambd"] > 0 for call in calls)


def test_calls_that_the_identity_would_pass_are_refused(worker):
    """Nothing says that this private operator means to change nothing."""
    schema = parse("aten::_lazy_clone(Tensor self) -> Tensor")
    chosen = Family(worker, {"aten::_lazy_clone": [{"self": tensor([1, -2, 3])}]}).choose([schema])
    with pytest.raises(Vacuous, match="the identity would pass every call of aten::_lazy_clone"):
        Chooser(worker, worker).choose("aten::_lazy_clone", chosen, [])


def spoiled_if(condition):
    return f"result = real()\n    if {condition}: result.view(-1)[-1] = 77\n    return result"


@pytest.mark.parametrize(
    ("operator", "body", "finding", "operand"),
    [
        ("sigmoid", spoiled_if("torch.get_num_threads() > 1 and args[0].numel() > 32768"), "output-values", "[66001]"),
        ("bitwise_not", spoiled_if("args[0].dtype == torch.int16"), "output-values", "int16[259]"),
        ("tanh", spoiled_if("args[0].dtype == torch.complex64"), "output-values", "complex64[259]"),
        ("roll", "return real() if args[0].is_contiguous() else real() + 1", "output-values", "with strides"),
        (
            "cumsum",
            spoiled_if("args[0].dtype == torch.int8 and args[0].stride()[-1:] > (1,)"),
            "output-values",
            "int8[",
        ),
        ("clamp", "return args[0].clone() if str(args[1:]) == '(None, nan)' else real()", "output-values", "nan"),
        ("flip", "return real() if args[0].numel() else args[0]", "output-aliasing", "0]"),
    ],
)
def test_a_narrow_fault_is_named_and_has_a_script(operator, body, finding, operand, torch, tmp_path):
    fault = plant(tmp_path, operator, body)
    report, _ = check(torch, keyword=f"op-{operator}-paths", imports=[fault])
    (result,) = report.results
    failure = next(each for each in errors(result.findings) if each.id == finding)
    assert f"aten::{operator}" in failure.detail and operand in failure.detail and len(failure.repro) < 8000
    assert (status(torch, failure.repro, tmp_path), status(torch, failure.repro, tmp_path, fault)) == (0, 1)


def test_a_result_that_has_the_values_of_another_is_a_failure(torch, tmp_path):
    fault = plant(tmp_path, "aminmax", "least, _ = real()\n    return least, least.clone()")
    report, _ = check(torch, keyword="op-aminmax-paths", imports=[fault])
    (result,) = report.results
    assert "output-values" in ids(errors(result.findings))


def test_a_scale_that_is_no_number_comes_back(worker):
    schema = parse("quantized::mul.Scalar(Tensor qa, Scalar b) -> Tensor qc")
    (outcome,) = trials.run_samples(worker, [Sample(schema, {"qa": quantized(2, 3), "b": Float("inf")})])
    assert outcome.output.quantization[0] == "inf"


def test_a_lost_check_is_noticed(torch, tmp_path):
    fault = plant(tmp_path, "dot", "return real() if args[0].shape == args[1].shape else args[0].sum()")
    report, _ = check(torch, keyword="op-dot-paths", imports=[fault])
    (result,) = report.results
    assert ids(errors(result.findings)) == {"error-missing"}


def test_a_result_with_a_negative_size_is_a_failure(torch, tmp_path):
    """`set_` stores a size before it checks it."""
    body = """import contextlib
    result = torch.empty(0)
    with contextlib.suppress(RuntimeError):
        result.set_(torch.ones(3).untyped_storage(), 0, [-2, 3], [0, 1])
    return result"""
    report, _ = check(torch, keyword="op-gcd-paths", imports=[plant(tmp_path, "gcd", body)])
    (result,) = report.results
    assert "impossible shape [-2, 3]" in str(errors(result.findings))


def test_a_result_without_floats_also_comes_of_inputs_that_require_a_gradient(corpus):
    assert any(call.inputs[0].requires_grad for call in calls_of(corpus, "count_nonzero"))


def test_a_gradient_is_differentiated_again(corpus):
    graph = (corpus.folder / releases.REFERENCE / "op-tanh-paths.ir").read_text()
    methods = [block.partition("(")[0] for block in re.split(r"\n(?=\w)", graph) if "aten::grad" in block]
    twice = [call for call in calls_of(corpus, "tanh") if call.method in methods]
    x = twice[0].inputs[0].array()
    y = np.tanh(x)
    first_derivative = from_array((2 * y + 1) * (1 - y * y))
    output = twice[0].first.output
    assert digests.mismatch(output, output.digest, first_derivative) is None
    assert twice[0].first.gradients["input 0"].digest
