"""Mobile and quantized layers that old releases save, and files rewritten for a release older than their writer."""

import numpy as np
import pytest

from bc_suite.jobs.upgrade import UpgradeOptions, upgrade
from bc_suite.readers.workers import Worker
from generators.cases import ramp, tensor
from quality import trials
from tests.helpers import as_users_file, check, ids, reader_of, saved

IMAGE = {"x": ramp(2, 4, 9, 7)}
SPEC = "float32[2,4,9,7]"
OPTIMIZED = """
def finish(compiled):
    from torch.utils.mobile_optimizer import optimize_for_mobile
    return optimize_for_mobile(compiled)
"""
QUANTIZED = """
def prepare(model):
    layers = model.layers
    torch.quantization.fuse_modules(layers, [["1", "2"], ["4", "5"]], inplace=True)
    model.qconfig = torch.quantization.default_qconfig
    torch.quantization.prepare(model, inplace=True)
    model(torch.linspace(-3, 3, 504).view(2, 4, 9, 7))
    torch.quantization.convert(model, inplace=True)
    # torch's loader mends its own Conv2d by name, which builds before 1.3 spelled otherwise.
    layers[1].__class__ = type("Fused", (type(layers[1]),), {})
    return model
"""


def sequence(layers, then=""):
    return (
        f"class Model(Module):\n  def __init__(self):\n    super().__init__()\n"
        f"    self.layers = nn.Sequential({layers})\n"
        f"  def forward(self, x):\n    return self.layers(x)\n{then}"
    )


def upgraded(cli, writer, reader, path, code, how):
    with Worker(writer) as worker:
        saved(worker, path, code, IMAGE, how=how)
    assert cli("record", path, "--torch", writer.build.release, "--input", SPEC).code == 0
    before = check(reader, path)[0].results[0].findings
    with reader_of(reader) as target:
        report = upgrade(target, path, path.with_name("new.pt"), UpgradeOptions())
    assert report.verified, report.findings
    return before, report


@pytest.mark.parametrize(("writer", "how"), [("1.6.0", "script"), ("1.12.1", "script"), ("1.12.1", "trace")])
def test_xnnpack_layers_give_what_they_gave(writer, how, cli, release, torch, tmp_path):
    layers = (
        "nn.Conv2d(4, 6, (3, 5), (2, 1), (1, 2), (2, 1), 2), nn.Hardtanh(-0.3, 0.4), "
        "nn.ConvTranspose2d(6, 4, (3, 2), (2, 3), (1, 0), (1, 2), 2, dilation=(1, 2)), nn.Conv2d(4, 3, 1, bias=False), "
        "nn.Linear(23, 5), nn.ReLU()"
    )
    before, report = upgraded(cli, release(writer), torch, tmp_path / "old.pt", sequence(layers, OPTIMIZED), how)
    assert ids(before) == {"load-error", "xnnpack"} and "xnnpack" in ids(report.repairs, "note")


XNNPACK_LAYERS = [
    "nn.Linear(7, 3)",
    "nn.Conv2d(4, 6, 3)",
    "nn.Conv2d(4, 6, 1)",
    "nn.Conv2d(4, 8, 3, groups=4)",
    *(f"nn.Conv2d(4, 4, {kernel}, groups=4)" for kernel in ("1", "1, 2", "2", "3", "5", "(1, 3)", "(3, 5)", "7")),
    "nn.ConvTranspose2d(4, 2, 3)",
]
LATER_XNNPACK = [pytest.param(name, marks=pytest.mark.outside_ci) for name in ("1.9.1", "1.10.2", "2.1.2", "2.5.1")]


@pytest.mark.parametrize("writer", ["1.6.0", "1.12.1", *LATER_XNNPACK])
def test_xnnpack_layers_make_of_a_nan_what_they_made(writer, release, torch, tmp_path):
    layers = [*XNNPACK_LAYERS, *(f"nn.Sequential({layer}, nn.Hardtanh(-0.3, 0.4))" for layer in XNNPACK_LAYERS)]
    code = (
        f"class Model(Module):\n  def __init__(self):\n    super().__init__()\n"
        f"    self.layers = nn.ModuleList([{', '.join(layers)}])\n"
        f"  def forward(self, x):\n    return tuple(layer(x) for layer in self.layers)\n{OPTIMIZED}"
    )
    image = np.linspace(-2, 2, 252).reshape(1, 4, 9, 7)
    image[0, 1, 4, 3] = np.nan
    with Worker(release(writer)) as old, Worker(torch) as reader:
        path = saved(old, tmp_path / "old.pt", code, IMAGE, how="trace")
        (example,) = trials.accepted(old, path, [[tensor(image)]])
        with trials.upgraded(reader, path, written_by=writer) as new:
            (findings,) = trials.differences(reader, new, [example])
    assert [finding.message for finding in findings if finding.id != "output-strides"] == []


@pytest.mark.parametrize("how", ["script", "trace"])
def test_quantized_layers_of_2019_give_what_they_gave(how, cli, release, torch, tmp_path):
    layers = (
        "torch.quantization.QuantStub(), nn.Conv2d(4, 6, 3, 2, 1, groups=2), nn.ReLU(), nn.Flatten(), "
        "nn.Linear(120, 5), nn.ReLU(), torch.quantization.DeQuantStub()"
    )
    before, report = upgraded(cli, release("1.3.1"), torch, tmp_path / "old.pt", sequence(layers, QUANTIZED), how)
    assert ids(before) == {"load-error", "packed-weights"} and "packed-weights" in ids(report.repairs, "note")


@pytest.mark.parametrize(
    ("writer", "how", "reader"),
    [
        ("1.10.2", "trace", "1.6.0"),
        ("1.12.1", "script", "1.6.0"),
        ("1.12.1", "trace", "1.6.0"),
        ("1.6.0", "script", "1.4.0"),
    ],
)
def test_a_network_is_rewritten_for_an_older_release(writer, how, reader, cli, release, tmp_path):
    layers = "nn.Conv2d(4, 6, 3), nn.BatchNorm2d(6), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(36, 5)"
    before, _ = upgraded(cli, release(writer), release(reader), tmp_path / "old.pt", sequence(layers), how)
    assert before[0].id == "reader-too-old"


def test_a_crash_on_a_file_that_is_too_new_shows_no_frames(release, tmp_path):
    with Worker(release("1.12.1")) as worker:
        path = saved(worker, tmp_path / "new.pt", "return F.pad(x, [1, 1, 1, 1], 'reflect')", IMAGE, how="trace")
    too_old, *others = check(release("1.10.2"), path)[0].results[0].findings
    assert too_old.id == "reader-too-old" and "aten::pad" in too_old.detail
    assert others and not any(finding.detail for finding in others)


def test_a_repair_that_the_reader_cannot_load_does_not_hold_up_another(cli, release, torch, tmp_path):
    old, between, new = (tmp_path / name for name in ("old.pt", "between.pt", "new.pt"))
    with Worker(release("1.6.0")) as worker:
        saved(worker, old, "return torch.rfft(x, 1), x // 2", {"x": ramp(16)})
    assert cli("record", old, "--torch", "1.6.0", "--input", "float32[16]=-9..9").code == 0

    with reader_of(release("1.10.2")) as target:
        first = upgrade(target, old, between, UpgradeOptions())
    assert first.verified, first.findings
    assert ids(first.repairs, "note") == {"old-fft"} and ids(first.findings, "warning") == {"floor-divide"}

    with reader_of(torch) as target:
        second = upgrade(target, between, new, UpgradeOptions())
    assert second.verified and ids(second.repairs, "note") == {"floor-divide"}


@pytest.mark.outside_ci
def test_zero_points_stay_long_for_a_release_that_needs_them_so(release, tmp_path):
    old = as_users_file("1.8.1/break-long-zero-points.pt", tmp_path, golden=True)
    with reader_of(release("1.9.1")) as target:
        report = upgrade(target, old, tmp_path / "new.pt", UpgradeOptions())
    assert report.verified and not report.repairs and "long-zero-points" in ids(report.findings, "warning")


def test_a_lifted_file_with_parameters_and_constants_loads_under_1_6(release, tmp_path):
    old = as_users_file("1.2.0/break-split-in-place.pt", tmp_path, golden=True)
    with reader_of(release("1.6.0")) as target:
        report = upgrade(target, old, tmp_path / "new.pt", UpgradeOptions())
    assert report.verified and "legacy-container" in ids(report.repairs, "note")
