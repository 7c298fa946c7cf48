"""Triton repositories: what is called and how, and whether the output can be served."""

import shutil
import sys

import numpy as np
import pytest

from bc_suite.findings import BcSuiteError
from bc_suite.golden import store
from bc_suite.golden.values import show
from tests.helpers import check, contents, crafted, ids, saved

X = [("x", "Tensor")]
XY = [("x", "Tensor"), ("y", "Tensor")]
NEG = "return torch.neg(x)"
MODEL = "m/1/model.pt"


def port(kind, name, dims="3", dtype="FP32", more=""):
    return f'{kind} {{ name: "{name}" data_type: TYPE_{dtype} dims: [{dims}] {more} }}'


IN, OUT = port("input", "x"), port("output", "y")


def parameter(key, value):
    return f'parameters {{ key: "{key}" value {{ string_value: "{value}" }} }}'


@pytest.fixture
def serve(models):
    """Writes a config, whose given lines start at the third, and gives the place for its model."""

    def write(*lines, name="m", batch=4, head='backend: "pytorch"'):
        (models / name / "1").mkdir(parents=True, exist_ok=True)
        (models / name / "config.pbtxt").write_text("\n".join([head, f"max_batch_size: {batch}", *lines]) + "\n")
        return models / name / "1/model.pt"

    return write


def calls(out, name=MODEL):
    return [", ".join(map(show, call.inputs)).replace("tensor", "") for call in store.load(out / name).calls]


def folders(root):
    return {path.relative_to(root) for path in root.rglob("*") if path.is_dir()}


def test_the_output_is_the_input_with_goldens(serve, migrated, models, out, torch):
    first = crafted(serve(IN, OUT, 'default_model_filename: "net.bin"').with_name("net.bin"), NEG, X)
    for version in ("2", "01", "old"):
        (models / "m" / version).mkdir()
        shutil.copy(first, models / "m" / version)
    (models / "m/3").mkdir()
    (models / "m/warmup").mkdir()
    for name in ("labels.txt", "warmup/sample"):
        (models / "m" / name).write_text(name)
    serve("ensemble_scheduling {}", name="both", head='platform: "ensemble"')
    serve(name="onnx", head='backend: "onnxruntime"').with_suffix(".onnx").write_text("onnx")
    serve(name="aoti", head='platform: "torch_aoti"').with_suffix(".pt2").write_text("aoti")
    serve(name="python", head='backend: "python"').write_text("a checkpoint")
    crafted(models / "python/1/helper.pt", NEG, X)

    rows = migrated()
    report = migrated.report
    assert {name: row.inputs for name, row in rows.items()} == {
        "m/1/net.bin": "config", "m/2/net.bin": "config", "python/1/helper.pt": "guessed",
    }  # fmt: skip
    assert report.replaces_input and folders(out) == folders(models)
    assert contents(models).items() <= contents(out).items()
    assert calls(out, "m/2/net.bin") == ["(float32[1,3])", "(float32[4,3])"]
    said = " ".join(finding.message for finding in report.findings)
    for words in ("m/01/net.bin", "python/1/model.pt", "both (ensemble)", "aoti (torch_aoti)", "m/3 has no net.bin"):
        assert words in said
    assert check(torch, out)[0].exit_code == 0

    shutil.rmtree(models / "both")
    migrated()
    assert migrated.report.replaces_input and folders(out) == folders(models)


def test_a_version_that_is_not_verified_cannot_pass_for_absent(serve, migrated, models, out, edit, torch):
    crafted(serve(IN, OUT), NEG, X)
    (models / "m/2").mkdir()
    (models / "m/2/model.pt").write_text("junk")
    migrated()
    assert migrated.report.lacks == ["m/2/model.pt"] and check(torch, out)[0].exit_code == 2
    assert [path.name for path in (out / "m/2").iterdir()] == ["model.pt.NOT-MIGRATED.txt"]

    shutil.copy(models / MODEL, models / "m/2")
    migrated()
    assert not list(out.rglob("*NOT-MIGRATED*"))
    edit("m/2/model.pt", "skip = true")
    migrated()
    assert migrated.report.replaces_input and not (out / "m/2").exists()


def test_a_folder_that_triton_would_load_is_named(serve, migrated, models, out):
    shutil.copytree(crafted(serve(IN, OUT), NEG, X).parent, models / "m/2")
    migrated()
    shutil.rmtree(models / "m/2")
    (out / "requests").mkdir()
    migrated()
    (stray,) = (finding.message for finding in migrated.report.findings if finding.id == "stray-folder")
    assert migrated.report.exit_code == 2 and stray.endswith(f"{out / 'requests'}, {out / 'm/2'}")


def test_an_earlier_runs_hidden_folder_goes(serve, migrated, models, out):
    crafted(serve(IN, OUT), NEG, X)
    config = (models / "m/config.pbtxt").rename(models / "aside")
    migrated()
    assert (out / ".bc-suite").is_dir()
    config.rename(models / "m/config.pbtxt")
    assert migrated()[MODEL].inputs == "config" and folders(out) == folders(models)


BINDINGS = {
    "by name": ([port("input", "y", "1"), port("input", "x")], "(float32[1,3]), (float32[1,1])"),
    "by number": ([port("input", "B__1", "1"), port("input", "x__0")], "(float32[1,3]), (float32[1,1])"),
    "in order": ([port("input", "y"), port("input", "other__0", "1")], "(float32[1,3]), (float32[1,1])"),
    "reshaped": (
        [port("input", "x", "1, 3", more="reshape { shape: [3] }"), port("input", "y", "1", "INT32")],
        "(float32[1,3]), (int32[1,1])",
    ),
    "with a control": (
        [
            port("input", "x__0"),
            'sequence_batching { control_input { name: "START__1"',
            "control { kind: CONTROL_SEQUENCE_START fp32_false_true: [0, 1] } } }",
        ],
        "(float32[1,3]), (float32[1,1])",
    ),
}


@pytest.mark.parametrize("rule", BINDINGS)
def test_inputs_bind_as_in_triton(rule, serve, migrated, out):
    lines, first_call = BINDINGS[rule]
    crafted(serve(*lines, OUT), "return torch.sub(x, y)", XY)
    assert migrated()[MODEL].outcome == "safe" and calls(out)[0] == first_call


def test_a_dict_takes_the_names_and_may_lack_an_optional_one(serve, migrated, out):
    model = serve(port("input", "a"), port("input", "b", more="optional: true"), OUT, batch=0)
    crafted(model, 'return torch.neg(given["a"])', [("given", "Dict[str, Tensor]")])
    migrated()
    assert calls(out) == ['{"a": (float32[3]), "b": (float32[3])}'] * 2 + ['{"a": (float32[3])}']


def test_strings_are_lists(serve, migrated, out):
    model = serve(port("input", "x", "1", "STRING", "reshape { shape: [] }"), port("output", "y", "1", "STRING"))
    crafted(model, "return x", [("x", "List[str]")], returns="List[str]")
    assert migrated()[MODEL].outcome == "safe"
    assert [len(call.inputs[0].items) for call in store.load(out / MODEL).calls] == [1, 4]


def test_variable_sizes_vary_and_ids_stay_in_the_vocabulary(serve, migrated, out, worker):
    code = """
class Model(Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(7, 3)
    def forward(self, ids, attention_mask):
        return (self.table(ids) * attention_mask.unsqueeze(-1)).sum(1)
"""
    ports = [port("input", name, "-1", "INT64") for name in ("ids", "attention_mask")]
    saved(worker, serve(*ports, OUT), code)
    migrated()
    ids_seen, mask = store.load(out / MODEL).calls[1].inputs
    assert calls(out)[:2] == ["(int64[1,16]), (int64[1,16])", "(int64[4,32]), (int64[4,32])"]
    assert ids_seen.array().max() == 6 and set(mask.array()) == {0, 1}


def test_a_branch_gets_a_call_of_the_declared_shape(serve, migrated, out, worker):
    code = "class Model(Module):\n    def forward(self, x):\n        return -x if bool(x.max() > 50) else x"
    saved(worker, serve(IN, OUT), code)
    assert migrated()[MODEL].reached.percent == 100
    assert set(calls(out)) <= {f"(float32[{batch},3])" for batch in (1, 2, 3, 4)}


def test_a_large_batch_does_not_fill_the_golden(serve, migrated, out):
    crafted(serve(port("input", "x", "70000"), port("output", "y", "1"), batch=64), "return torch.sum(x, [1], True)", X)
    assert migrated()[MODEL].caveats[1:] == [] and calls(out)[1] == "(float32[64,70000])"
    assert sum(path.stat().st_size for path in out.rglob("*") if path.is_file()) < 100_000


def test_own_inputs_are_added_and_lend_their_values(serve, migrated, out, edit):
    crafted(serve(port("input", "x", "2, 2"), port("output", "y", "2, 2")), "return torch.linalg_cholesky(x)", X)
    row = migrated()[MODEL]
    assert row.outcome == "unverified" and "config.pbtxt:" in row.cause
    np.save(out / "real.npy", np.array([[[2, 1], [1, 2]]], "float32"))
    edit(MODEL, 'inputs = ["real.npy"]')
    assert migrated()[MODEL].outcome == "safe" and calls(out) == ["(float32[1,2,2])", "(float32[4,2,2])"]


def test_requests_bind_by_the_configs_names(serve, migrated, out, edit, tmp_path, torch):
    crafted(serve(port("input", "y"), port("input", "other"), OUT), "return torch.sub(x, y)", XY)
    migrated()
    (tmp_path / "traffic").mkdir()
    for name, batch in (("fits", 2), ("too-large", 5)):
        ones = np.ones((batch, 3), "float32")
        np.savez(tmp_path / "traffic" / name, other=ones, y=5 * ones)
    edit(MODEL, 'requests = "../traffic"')
    assert migrated()[MODEL].caveats[-1].endswith("Triton gives it: too-large.npz")
    assert store.load(out / MODEL).calls[0].first.output.array().tolist() == [4] * 6
    assert check(torch, out)[0].exit_code == 0


@pytest.mark.parametrize(("setting", "is_inference"), [("", True), (parameter("INFERENCE_MODE", "false"), False)])
def test_it_runs_without_grad_and_in_inference_mode(setting, is_inference, serve, migrated, out, tmp_path, torch):
    probe = tmp_path / "probe.py"
    probe.write_text(
        "import torch\nlibrary = torch.library.Library('probe', 'DEF')\nlibrary.define('modes(Tensor x) -> Tensor')\n"
        "modes = lambda x: x * 0 + torch.tensor([torch.is_grad_enabled(), torch.is_inference_mode_enabled(), 2.0])\n"
        "library.impl('modes', modes, 'CompositeImplicitAutograd')\n"
    )
    crafted(serve(IN, OUT, setting), "return ops.probe.modes(x)", X)
    assert migrated(imports=(probe,))[MODEL].outcome == "safe"
    assert store.load(out / MODEL).calls[0].first.output.values == [0, is_inference, 2]
    assert check(torch, out, imports=[probe])[0].exit_code == 0


def test_the_optimiser_is_as_the_config_says(serve, migrated, out, edit):
    crafted(serve(IN, OUT), NEG, X)
    migrated()
    edit(MODEL, "no_optimiser = true")
    assert "DISABLE_OPTIMIZED_EXECUTION" in migrated()[MODEL].next_step
    serve(IN, OUT, parameter("DISABLE_OPTIMIZED_EXECUTION", "true"), "instance_group { kind: KIND_GPU }")
    row = migrated()[MODEL]
    assert store.load(out / MODEL).conditions.unoptimised and row.conditions == ["the optimiser off"]
    assert store.load(out / MODEL).conditions.device == "cuda" or "it is served on a GPU" in row.caveats[-1]


def test_eval_is_never_called(serve, migrated, out, edit, worker):
    code = "class Model(Module):\n    def forward(self, x):\n        return x if self.training else -x"
    saved(worker, serve(IN, OUT), code + "\ndef prepare(model):\n    return model.train()")
    assert "never calls eval()" in migrated()[MODEL].caveats[-1]
    call = store.load(out / MODEL).calls[0]
    assert np.array_equal(call.first.output.array(), call.inputs[0].array())
    edit(MODEL, "eval = true")
    assert migrated()[MODEL].outcome == "unverified"


MISTAKES = {
    "syntax": ([IN, 'output { name: "y" dims: [3,, }'], 4),
    "an unknown field": ([IN, "outptu {}"], 4),
    "an unknown type": ([port("input", "x", dtype="FLOAT"), OUT], 3),
    "an open brace": ([IN, "output {"], 4),
    "no type": ([OUT, 'input { name: "x" dims: 3 }'], 4),
    "a size of zero": ([OUT, port("input", "x", "0")], 4),
    "one name twice": ([IN, OUT, IN], 5),
    "a bad switch": ([IN, OUT, parameter("INFERENCE_MODE", "maybe")], 5),
    "an input too many": ([IN, OUT, port("input", "z")], 5),
    "a shape that the model refuses": ([OUT, port("input", "x", "5")], 4),
    "a batch that the model refuses": ([IN, OUT], 2),
    "an output that it lacks": ([IN, OUT, port("output", "z")], 5),
    "an output of another type": ([IN, port("output", "y", dtype="INT64")], 4),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_wrong_config_gets_its_file_and_line(mistake, serve, migrated, models, out):
    lines, number = MISTAKES[mistake]
    crafted(serve(*lines), f"return torch.view(x, [{1 if number == 2 else -1}, 3])", X)
    row = migrated()[MODEL]
    assert row.outcome == "unverified" and row.cause.startswith(f"{models / 'm/config.pbtxt'}:{number}: ")
    assert row.next_step and not (out / MODEL).exists()


def test_a_malformed_config_without_a_model_stops_only_the_green(serve, migrated):
    crafted(serve(IN, OUT), NEG, X)
    serve("ensemble_scheduling {", name="both")
    assert migrated()[MODEL].outcome == "safe"
    assert migrated.report.exit_code == 2 and ids(migrated.report.findings) == {"bad-config"}


def test_what_differs_from_the_config_is_said(serve, migrated, out, edit):
    crafted(serve(IN, port("output", "y", "5")), NEG, X)
    migrated()
    edit(MODEL, "max_batch = 2")
    assert migrated()[MODEL].caveats[1:] == [
        "run up to batch 2, of the 4 that its config allows",
        "y is [1, 3], where its config has [1, 5]",
    ]


def test_a_config_from_windows_is_read_and_copied_as_it_is(serve, migrated, models, out):
    crafted(serve(IN, OUT), NEG, X)
    config = models / "m/config.pbtxt"
    config.write_bytes(b"\xef\xbb\xbf" + config.read_bytes().replace(b"\n", b"\r\n"))
    assert migrated()[MODEL].inputs == "config" and (out / "m/config.pbtxt").read_bytes() == config.read_bytes()


def test_a_golden_is_adopted_only_if_it_has_the_declared_calls(serve, migrated, models, out, tmp_path):
    crafted(serve(IN, OUT), NEG, X)
    migrated()
    again = tmp_path / "again"
    assert migrated(source=out, output=again)[MODEL].inputs == "golden" and calls(again) == calls(out)
    config = out / "m/config.pbtxt"
    config.write_text(config.read_text().replace("size: 4", "size: 6"))
    migrated(source=out, output=again)
    assert calls(again) == [*calls(out), "(float32[6,3])"] and migrated.report.replaces_input


def test_without_the_extra_nothing_is_guessed(serve, migrated, out, monkeypatch):
    crafted(serve(IN, OUT), NEG, X)
    monkeypatch.setitem(sys.modules, "tritonclient.grpc", None)
    with pytest.raises(BcSuiteError, match="triton extra") as refusal:
        migrated()
    assert refusal.value.next_step == "pip install 'bc-suite[triton]'" and not out.exists()
