"""A change is named as surely as the code shows it, and no more."""

import pytest

from bc_suite import changes
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.repair import repair
from bc_suite.findings import BcSuiteError
from bc_suite.model.analysis import KnownInput
from tests.changes.crafting import archive_of

STFT = "torch.stft(x, 4, 1)"
NHWC = "torch.conv2d(torch.permute(x, [0, 3, 1, 2]), y)"
BATCH_FIRST = "z, h = torch.gru(x, y, [y], False, 1, 0., False, False, {})\nreturn torch.view(torch.tanh(z), [-1])"


def named(body, written_by="1.6", **options):
    archive = archive_of(body, written_by=written_by)
    findings = changes.diagnose(archive, Provenance.of(archive, written_by=written_by), **options)
    return {finding.id: finding.severity for finding in findings}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"return {STFT}", {"stft-return-complex": "error"}),
        (f"if bool(y):\n  y = {STFT}\nreturn x", {"stft-return-complex": "warning"}),
        (f"if False:\n  x = {STFT}\nreturn x", {}),
        (
            f'if bool(y):\n  ops.prim.RaiseException("no")\nelse:\n  y = {STFT}\nreturn x',
            {"stft-return-complex": "error"},
        ),
        ("return torch.clamp(x, 0., 1.)", {"type-promotion": "warning"}),
        ("return torch.clamp(torch.sigmoid(x), 0., 1.)", {}),
        ("return torch.conv2d(torch.unsqueeze(torch.clamp(x, 0., 1.), 0), y)", {}),
        ("return torch.view(torch.exp(torch.t(x)), [-1])", {"memory-order": "note"}),
        ("return torch.reshape(torch.exp(torch.t(x)), [-1])", {}),
        ("return torch.view(torch.contiguous(torch.exp(torch.t(x))), [-1])", {}),
        ("return torch.view(torch.max(torch.exp(torch.t(x))), [-1])", {}),
        (BATCH_FIRST.format(True), {"memory-order": "note"}),
        (BATCH_FIRST.format(False), {}),
        (f"return torch.view({NHWC}, [-1])", {"memory-order-image": "note"}),
        (f"return torch.view(torch.adaptive_avg_pool2d({NHWC}, [1, 1]), [-1])", {}),
        ("return torch.view(torch.conv2d(x, y), [-1])", {}),
    ],
)
def test_what_is_named_without_a_golden(body, expected):
    assert named(body) == expected


def test_the_empty_average_of_a_quantized_tensor_has_no_repair():
    pool = "return torch.avg_pool2d({}, [1, 1], [3, 3], [0, 0], True, True, None)"
    quantized = repair(archive_of(pool.format("torch.quantize_per_tensor(x, 0.1, 7, 13)")), written_by="1.6")
    assert [hazard.finding.id for hazard in quantized.hazards((2, 13))] == ["ceil-mode-window"]
    assert repair(archive_of(pool.format("x")), written_by="1.6").hazards((2, 13)) == []


def test_a_bare_sum_draws_no_remark():
    assert named("return torch.add(x, y)", "1.0") == {}


@pytest.mark.parametrize(("dtype", "expected"), [("float32", {}), ("int64", {"type-promotion": "warning"})])
def test_a_goldens_inputs_settle_the_dtype(dtype, expected):
    assert named("return torch.clamp(x, 0., 1.)", inputs=[KnownInput("forward", 0, dtype)]) == expected


@pytest.mark.parametrize(("contiguous_inputs", "expected"), [(True, []), (False, ["memory-order"])])
def test_an_outputs_strides_are_repaired_only_if_a_golden_can_tell(contiguous_inputs, expected):
    repaired = repair(archive_of("return torch.exp(x)"), meaning="1.6", contiguous_inputs=contiguous_inputs)
    assert [finding.id for finding in repaired.repairs] == expected


def test_the_writer_is_asked_for_only_where_the_code_shows_that_it_matters():
    repaired = repair(archive_of(f"return ({STFT}, torch.angle(y))"))
    assert [finding.id for finding in repaired.repairs] == ["stft-return-complex"]
    assert [(finding.id, finding.severity) for finding in repaired.left] == [("angle-real", "warning")]
    with pytest.raises(BcSuiteError, match="which torch wrote the file"):
        repair(archive_of("return torch.angle(torch.tanh(x))"))


def test_an_image_that_the_caller_may_pass_with_its_channels_last_is_repaired_before_a_view():
    repaired = repair(archive_of("return torch.view(torch.avg_pool2d(x, [2, 2]), [-1])"), written_by="1.6")
    assert [finding.id for finding in repaired.repairs] == ["memory-order-image"]
