"""Working out inputs: from the code alone, and then by trial under a real torch."""

import pytest

from bc_suite import guess
from bc_suite.archive.read import Archive
from bc_suite.jobs.record.auto import guess_plan
from bc_suite.steps.model_file import open_model
from generators.cases import ramp, tensor
from tests.helpers import as_users_file, crafted, plant, reader_of, saved


def network(layers, forward, parameters="x"):
    made = "".join(f"        self.{name} = torch.nn.{layer}\n" for name, layer in layers.items())
    return (
        f"class Model(torch.nn.Module):\n    def __init__(self):\n        super().__init__()\n{made}"
        f"    def forward(self, {parameters}):\n        return {forward}\n"
    )


def suggested(path):
    with Archive.open(path) as archive:
        return guess.suggest(archive)


def plan_of(torch, path, **settings):
    with reader_of(torch, **settings) as reader, open_model(path) as model:
        return guess_plan(reader, model)


@pytest.fixture
def few_trials(monkeypatch):
    monkeypatch.setattr("bc_suite.guess.examples.MOST_TRIALS", 20)


def inputs_of(plan):
    return [example[0].inputs for example in plan.examples]


@pytest.mark.parametrize(
    ("layers", "forward", "parameters", "expected"),
    [
        ({"a": "Conv2d(6, 4, 3, groups=2)"}, "self.a(x)", "x", ["float32[1,6,224,224]"]),
        ({"a": "Conv2d(4, 4, 3)"}, "self.a(x.permute(0, 3, 1, 2) / 255)", "x", ["float32[1,224,224,4]"]),
        ({"a": "ConvTranspose1d(5, 2, 3)"}, "self.a(x.transpose(1, 2))", "x", ["float32[1,64,5]"]),
        ({"a": "Conv1d(1, 2, 3)"}, "self.a(x.unsqueeze(1))", "x", ["float32[1,4096]"]),
        ({"a": "Linear(10, 2).double()"}, "self.a(torch.cat([x, y], 1))", "x, y", ["float64[1,5]"] * 2),
        (
            {"a": "Embedding(70, 2)"},
            "self.a(words) * attention_mask.unsqueeze(2)",
            "words, attention_mask",
            ["int64[1,16]=0..70", "int64[1,16]=1"],
        ),
        (
            {"a": "GRU(5, 7, 3, batch_first=True, bidirectional=True)"},
            "self.a(x, h)",
            "x, h",
            ["float32[1,16,5]", "float32[6,1,7]"],
        ),
        ({"a": "Linear(7, 2)"}, "self.a(x.transpose(0, 1))", "x", ["float32[1,16,7]"]),
        ({"a": "EmbeddingBag(90, 2)"}, "self.a(x, starts)", "x, starts", ["int64[16]=0..90", "int64[1]=0"]),
        ({"a": "ReLU()"}, "torch.stft(x, 64, return_complex=True)", "x", ["float32[1,4096]"]),
        (
            {"a": "Embedding(9, 5)", "b": "LSTM(5, 7, 2)"},
            "self.b(self.a(x), (h, c))",
            "x, h, c",
            ["int64[1,16]=0..9", "float32[2,1,7]", "float32[2,1,7]"],
        ),
        (
            {"a": "Linear(3, 2)"},
            'self.a(batch["image"]) if mode == "fast" else batch["other"][0]',
            "batch: Dict[str, torch.Tensor], mode: str, unused: int = 4",
            [{"image": "float32[1,3]", "other": "float32[1,3]"}, "fast"],
        ),
    ],
)
def test_the_code_and_weights_suggest_inputs(layers, forward, parameters, expected, worker, tmp_path):
    assert suggested(saved(worker, tmp_path / "m.pt", network(layers, forward, parameters))) == expected


@pytest.mark.parametrize("fixture", ["1.0.1/net-conv.pt", "1.6.0/net-conv.pt"])
def test_both_containers_are_followed(fixture, tmp_path):
    assert suggested(as_users_file(fixture, tmp_path)) == ["float32[1,1,224,224]"]


@pytest.mark.parametrize("how", ["script", "trace"])
@pytest.mark.parametrize(
    ("layers", "forward", "shape"),
    [
        ({"a": "Conv2d(1, 2, 5)", "b": "Linear(2 * 53 * 53, 2)"}, "self.b(self.a(x).flatten(1))", (1, 1, 57, 57)),
        ({"a": "Conv1d(6, 2, 5)", "b": "Linear(2 * 177, 2)"}, "self.b(self.a(x).flatten(1))", (1, 6, 181)),
    ],
)
def test_trials_find_a_size_that_no_list_holds(layers, forward, shape, how, torch, worker, tmp_path):
    path = saved(worker, tmp_path / "m.pt", network(layers, forward), {"x": ramp(*shape)}, how=how)
    rest = ",".join(map(str, shape[1:]))
    assert inputs_of(plan_of(torch, path)) == [[f"float32[1,{rest}]"], [f"float32[2,{rest}]=-4..4"]]


def test_inputs_that_give_only_nan_are_passed_over(torch, few_trials, tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.sum(torch.log(x))", [("x", "Tensor")])
    assert {inputs[0].partition("=")[2] for inputs in inputs_of(plan_of(torch, path))} == {"0.1..0.9"}
    crafted(path, "return torch.div(torch.mul(x, 0), 0)", [("x", "Tensor")])
    assert "NaN" in plan_of(torch, path).main_miss.reason


def test_masks_and_lengths_are_also_tried_with_padding(torch, worker, tmp_path):
    code = network({"a": "Embedding(9, 2)"}, "self.a(x).sum(2) * mask / lengths.unsqueeze(1)", "x, mask, lengths")
    padded = ["int64[2,9]=0..9", [[1] * 9, [1] * 6 + [0] * 3], [9, 6]]
    assert padded in inputs_of(plan_of(torch, saved(worker, tmp_path / "m.pt", code)))


def test_a_tensor_that_is_divided_is_tried_with_negative_integers(torch, tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.floor_divide(x, 3)", [("x", "Tensor")])
    assert ["int64[1,8]=-50..50"] in inputs_of(plan_of(torch, path))


def test_state_gets_a_sequence_and_every_method_a_call(torch, tmp_path):
    plan = plan_of(torch, as_users_file("1.6.0/module-state.pt", tmp_path))
    assert [call.method for call in plan.examples[0]] == ["forward"] * 3
    assert plan.examples[-1][0].method == "peek" and not plan.missed


def test_a_crash_is_a_failed_trial(torch, tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.neg(x)", [("x", "Tensor")])
    planted = plant(tmp_path, "neg", "return real() if args[0].dim() == 4 else os.abort()")
    assert inputs_of(plan_of(torch, path, imports=(planted,)))[0] == ["float32[1,3,224,224]"]


def test_a_method_that_nothing_fits_is_named_with_its_error(torch, worker, few_trials, tmp_path):
    code = "assert bool(x.sum() == 12345), 'not the key'\nreturn x"
    plan = plan_of(torch, saved(worker, tmp_path / "m.pt", code, {"x": tensor([12345])}))
    assert not plan.examples and plan.main_miss.signature == "forward(x: Tensor) -> Tensor"
    assert "not the key" in plan.main_miss.reason


def test_record_auto_covers_every_method_and_inspect_suggests_a_command(cli, tmp_path):
    path = as_users_file("1.6.0/module-state.pt", tmp_path)
    calls = cli("record", path, "--auto", "--format", "json").json["calls"]
    assert {call.partition("(")[0] for call in calls} == {"forward", "peek"}
    assert "--force" in cli("record", path, "--auto").err and cli("record", path, "--auto", "-i", "1").code == 2
    net = as_users_file("1.6.0/net-conv.pt", tmp_path)
    assert f"bc-suite record {net} --input 'float32[1,1,224,224]'" in cli("inspect", net).out


@pytest.mark.parametrize(("rejection", "is_followed"), [(guess.Raised, True), (guess.Unusable, False)])
def test_only_torchs_own_error_leads_the_search(rejection, is_followed, few_trials, tmp_path):
    def try_call(method, inputs):
        return None if inputs == ["float32[1,777]"] else rejection("RuntimeError: got 8, expected 777")

    with Archive.open(crafted(tmp_path / "m.pt", "return x", [("x", "Tensor")])) as archive:
        guessed = guess.guess(archive, try_call, ["forward"])
    assert bool(guessed.examples) is is_followed


def test_an_error_after_the_last_line_is_the_one_reported(few_trials, tmp_path):
    def try_call(method, inputs):
        early = 'File "code/__torch__.py", line 5, in forward\nRuntimeError: not for images'
        return guess.Raised(early if "224" in inputs[0] else "Unknown reference to ScriptClass")

    with Archive.open(crafted(tmp_path / "m.pt", "return x", [("x", "Tensor")])) as archive:
        (unguessed,) = guess.guess(archive, try_call, ["forward"]).unguessed
    assert (unguessed.closest, unguessed.rejection.error) == (["float32[1,8]"], "Unknown reference to ScriptClass")


FILLS_ITS_DICT = """
from typing import Dict

class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = torch.nn.Linear(5, 2)

    def forward(self, data: Dict[str, torch.Tensor]):
        data["x"] = data["x"].relu()
        data["hidden"] = data["y"].tanh()
        return self.fc(data["hidden"]) + data["x"].sum()
"""


def test_a_key_that_the_code_writes_before_reading_it_is_no_input(worker, tmp_path):
    (data,) = suggested(saved(worker, tmp_path / "m.pt", FILLS_ITS_DICT))
    assert data.keys() == {"x", "y"} and data["y"] == "float32[1,5]"
