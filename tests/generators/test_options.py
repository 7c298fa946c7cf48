"""The paths' rarer calls: options that torch's samples lack, and checks that a shortcut might skip."""

import pytest

from bc_suite import releases
from bc_suite.findings import errors
from bc_suite.schemas.schema import parse
from generators.cases import ints, ramp, tensor
from generators.operators.hints import quantized
from generators.operators.samples import Sample
from generators.paths import checks, corners
from generators.paths.effort import Effort
from generators.paths.shaping import Shaper
from tests.helpers import check, ids, plant

EFFORT = Effort(modes=0, calls=0, calls_per_mode=0, refusals=100)


@pytest.fixture(autouse=True)
def not_too_new(worker):
    if releases.order(worker.torch.build.version) < releases.order(releases.REFERENCE):
        pytest.skip("the paths are those of the reference release")


@pytest.mark.parametrize(
    ("operator", "case", "body", "finding"),
    [
        ("col2im", "col2im", "return real() + (list(args[3]) != [1, 1])", "output-values"),
        ("bincount", "bincount", "return real() + (args[0].numel() > 32768)", "output-values"),
        (
            "floor",
            "floor",
            "return args[0] if args[0].is_complex() and not args[0].numel() else real()",
            "error-missing",
        ),
        (
            "rrelu_with_noise",
            "rrelu_with_noise",
            "return args[0] if args[4:] == (True,) and args[0].shape != args[1].shape else real()",
            "error-missing",
        ),
        (
            "_ctc_loss",
            "ctc_loss",
            "loss, alpha = real()\n    return loss + (args[4:5] == (3,)), alpha",
            "output-values",
        ),
        (
            "index.Tensor",
            "index",
            "at = [each if each is None or each.dtype != torch.int64 else each - (each == side).long()"
            " for each, side in zip(args[1], args[0].shape)] if len(args[1]) <= args[0].dim() else args[1]"
            "\n    return original.call_boxed(keys, args[0], at)",
            "error-missing",
        ),
        (
            "cholesky_solve.out",
            "cholesky_solve",
            "return kwargs['out'] if args[1].dim() < 2 else real()",
            "error-missing",
        ),
        (
            "lerp.Tensor",
            "lerp",
            "return real() + (args[0].dtype == torch.float32 and args[2].dtype == torch.float64)",
            "output-values",
        ),
        (
            "max_pool3d_with_indices_backward",
            "max_pool3d",
            "return real() * (not args[1].isneginf().all())",
            "gradient-values",
        ),
        (
            "nll_loss_forward",
            "cross_entropy_loss",
            "return tuple(each * (1 + (args[1].numel() > 65536 and args[0].diff().eq(0).all())) for each in real())",
            "output-values",
        ),
        (
            "convolution",
            "conv2d",
            "return real() + (args[8] > 1 and args[1].shape[-1] > 15 and args[0].stride(1) == 1)",
            "output-values",
        ),
        (
            "linalg_matrix_exp",
            "linalg_matrix_exp",
            "return real().nan_to_num(0, torch.inf, -torch.inf)",
            "output-values",
        ),
    ],
)
def test_a_fault_in_a_rare_call_is_found(operator, case, body, finding, torch, tmp_path):
    report, _ = check(torch, keyword=f"op-{case}-paths", imports=[plant(tmp_path, operator, body)])
    (result,) = report.results
    assert finding in ids(errors(result.findings))


def test_a_check_is_tried_again_without_elements(worker):
    schema = parse("aten::cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor")
    sample = Sample(schema, {"self": ramp(3, 4), "dim": 1})
    shortcuts = corners.shortcuts(worker, Shaper.found(worker, sample))
    refused = checks.found(worker, worker, [sample], EFFORT, shortcuts).refused
    shapes = [call.sample.tensors["self"].shape for call in refused if call.sample.arguments["dim"] == 2]
    assert [0, 4] in shapes and [3, 0] in shapes


def test_a_short_list_is_held_only_to_a_check_of_its_length(worker):
    """Given one number of two, this kernel finds fault with whatever lies after it."""
    lists = "int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1"
    schema = parse(f"aten::quantized_max_pool2d(Tensor self, {lists}, bool ceil_mode=False) -> Tensor")
    given = {"kernel_size": ints(2, 2), "stride": ints(1, 1), "padding": ints(0, 0), "dilation": ints(1, 1)}
    sample = Sample(schema, {"self": quantized(1, 1, 2, 3), **given})
    refused = [call.sample.arguments for call in checks.found(worker, worker, [sample], EFFORT).refused]
    assert ints(1) in [arguments["stride"] for arguments in refused]
    assert ints(0) not in [arguments["padding"] for arguments in refused]


def test_a_check_of_offsets_is_not_reached_by_reading_past_their_end(worker):
    """This kernel takes a row of offsets for each row of data, however few it is given."""
    options = "Tensor? lengths=None, Tensor? indices=None, Tensor? offsets=None, int axis=0, bool unsafe=False"
    schema = parse(f"aten::segment_reduce(Tensor data, str reduce, *, {options}, Scalar? initial=None) -> Tensor")
    offsets = tensor([[0, 1, 3]] * 3, "int64")
    sample = Sample(schema, {"data": ramp(3, 3), "reduce": "sum", "offsets": offsets, "axis": 1})
    refused = [call.sample.tensors for call in checks.found(worker, worker, [sample], EFFORT).refused]
    given = [each["offsets"] for each in refused if "offsets" in each and each["data"].shape == [3, 3]]
    assert any(each.shape == [3, 3] and each.array()[0] > 3 for each in given)
    assert not any(each.shape in ([2, 3], [4, 3], [3, 4]) for each in given)
