"""The command and the function, and files that can't be used."""

import shutil
import sys

import pytest

import bc_suite
from tests.helpers import as_users_file, edited, entries, ids

X, ONE, SIGNAL = "float32[2,4]", "rand(2, 4)", "rand(2, 4, 6)"


@pytest.fixture(scope="module")
def net(shop):
    return shop.old("Net()", ["float32[2,4,6]"])


@pytest.fixture
def onnx(shop):
    return shop.new("legacy", "Net()", SIGNAL, input_names=["x"])


@pytest.fixture
def program(shop):
    return shop.new("pt2", "Net()", SIGNAL)


def unusable(result):
    [finding] = result.findings
    assert (result.verdict, finding.id, result.compared) == ("unchecked", "replacement-unusable", [])
    return f"{finding.message} {finding.next_step}"


def test_the_exit_codes(cli, shop, net, onnx):
    passed = cli("check", net, "--replacement", onnx)
    assert passed.code == 0 and passed.out.startswith(f"PASS  {onnx} in place of {net}  (outputs compared")
    failed = cli("check", net, "--replacement", shop.new("legacy", "Net(nudge=0.1)", SIGNAL, static=True))
    assert failed.code == 1 and "1 of 1 call differs" in failed.out and "the top class changes" in failed.out
    refused = cli("check", net, "--replacement", shop.new("legacy", "Minus()", f"{ONE}, {ONE}"), "--format", "json")
    assert refused.code == 2 and refused.results[str(net)]["replacement"].endswith(".onnx")


def test_in_python(net, onnx):
    report = bc_suite.check(net, replacement=onnx, accept="code-unreached")
    assert report.exit_code == 0 and report.results[0].replacement == str(onnx)
    assert "onnxruntime" not in sys.modules


def test_a_file_is_known_by_its_content(shop, net, onnx, program, tmp_path):
    for source, name in ((onnx, "modèle.pt2"), (program, "a.onnx"), (net, "b.onnx")):
        assert shop.check(net, shutil.copy(source, tmp_path / name)).verdict == "pass"


def test_weights_beside_an_onnx_file(shop, tmp_path):
    old, new = shop.old("Net()", ["float32[2,4,6]"]), shop.new("dynamo", "Net()", SIGNAL)
    weights = new.with_suffix(".onnx.data")
    copy = shutil.copy(new, tmp_path)
    assert weights.name in unusable(shop.check(old, copy))
    (tmp_path / weights.name).write_bytes(weights.read_bytes()[:-8])
    unusable(shop.check(old, copy))
    shutil.copy(weights, tmp_path)
    assert shop.check(old, copy).verdict == "pass"


def test_damaged_and_foreign_files(shop, net, onnx, program, tmp_path):
    whole = program.read_bytes()
    weight = max((data for name, data in entries(program).items() if "/weights/weight_" in name), key=len)
    for content, words in [
        (whole[: len(whole) // 2], "truncated"),
        (whole.replace(weight, weight[::-1]), "fails its CRC check"),
        (edited(program, "archive_version", lambda _: b"99"), "version 99"),
        (onnx.read_bytes()[:200], "onnxruntime does not load it"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"words", "A replacement is TorchScript, a .pt2 file or ONNX"),
    ]:
        (tmp_path / "new").write_bytes(content)
        assert words in unusable(shop.check(net, tmp_path / "new"))
    assert "No such file" in unusable(shop.check(net, tmp_path / "absent"))
    assert "folder" in unusable(shop.check(net, tmp_path))


def test_a_crash(cli, shop):
    run = cli("check", shop.old("ByTwo()", [X]), "--replacement", shop.new("script", "Dividing()"))
    assert run.code == 2 and "died of SIGFPE at the run stage" in " ".join(run.out.split())


def test_a_missing_extra(cli, net, onnx, tmp_path):
    (tmp_path / "hide.py").write_text("import sys\nsys.modules['onnxruntime'] = None\n")
    run = cli("check", net, "--replacement", onnx, "--import", tmp_path / "hide.py")
    assert run.code == 2 and "pip install 'bc-suite[onnx]'" in run.out


def test_a_model_without_a_golden(shop, onnx):
    result = shop.check(shop.old("Net()"), onnx)
    assert (result.verdict, ids(result.findings)) == ("unchecked", {"no-golden"})


def test_a_golden_of_another_file(shop, onnx):
    old = shop.old("ByTwo()", [X])
    shutil.copy(shop.new("script", "Dividing()"), old)
    result = shop.check(old, onnx)
    assert (result.verdict, ids(result.findings)) == ("unchecked", {"bad-golden"})


def test_telemetry_is_off_before_onnxruntime_is_imported(cli, net, onnx, tmp_path):
    """A stand-in takes its place, so that nothing is sent even if this fails."""
    (tmp_path / "onnxruntime.py").write_text("import os\nraise OSError('off=' + os.getenv('ORT_DISABLE_TELEMETRY'))\n")
    (tmp_path / "beside.py").write_text("")
    assert "off=1" in cli("check", net, "--replacement", onnx, "--import", tmp_path / "beside.py").out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--replacement NEW", "exactly one file"),
        ("OLD OLD --replacement NEW", "exactly one file"),
        (". --replacement NEW", "exactly one file"),
        ("OLD --replacement NEW --load-only", "can't be mixed with --load-only"),
        ("OLD --replacement NEW --from 1.6", "can't be mixed with --from"),
        ("OLD --replacement NEW --repro", "can't be mixed"),
        ("OLD --replacement NEW --accept output-values", "can't be accepted"),
        ("OLD --accept code-unreached", "needs --replacement"),
    ],
)
def test_misuse(cli, words, message):
    run = cli("check", *words.split())
    assert run.code == 2 and message in run.err


def test_exports_in_a_checked_folder_are_passed_over(cli, onnx, program, tmp_path):
    as_users_file("1.6.0/net-conv.pt", tmp_path, golden=True, name="model.pt")
    shutil.copy(onnx, tmp_path / "model.onnx")
    shutil.copy(program, tmp_path / "model.pt2")
    run = cli("check", tmp_path)
    assert run.code == 0 and "ignored 2 other files" in run.out
    named = cli("check", tmp_path / "model.pt2")
    assert named.code == 2 and "--replacement" in named.out
