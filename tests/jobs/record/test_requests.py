"""`record --requests`, and what the other commands make of such a golden."""

import json
import shutil
import stat

import numpy as np
import pytest

import bc_suite
from bc_suite.golden import store
from bc_suite.jobs.record import abridging
from tests.helpers import crafted, ids, plant, saved

X = [("x", "Tensor")]
# The request with this number starts with it.
WRONG_AT_7 = "return real() + (args[0] == 7) * 0.5"


def write_requests(folder, count=12, size=6):
    folder.mkdir(parents=True)
    random = np.random.default_rng(0)
    for number in range(1, count + 1):
        array = random.uniform(0, 1, (1, size)).astype("float32")
        array[0, 0] = number
        np.save(folder / f"{number}.npy", array)
    return folder


def project_of(folder, body="return torch.neg(x)", **requests):
    write_requests(folder / "requests", **requests)
    return crafted(folder / "net.pt", body, X), folder / "requests"


@pytest.fixture
def recorded(tmp_path, cli):
    model, requests = project_of(tmp_path / "project")
    run = cli("record", model, "--requests", requests)
    assert "12 requests: forward(tensor(float32[1,6])) -> tensor(float32[1,6])" in run.out
    return model, requests


def only_result(cli, *arguments):
    run = cli("check", *arguments, "--format", "json")
    (result,) = run.json["results"]
    return run.code, result


def test_a_failure_names_its_request(recorded, cli, tmp_path):
    model, _ = recorded
    code, result = only_result(cli, model, "--import", plant(tmp_path, "neg", WRONG_AT_7))
    messages = {finding["id"]: finding["message"] for finding in result["findings"]}
    assert code == 1 and messages["output-values"].endswith("(request 7.npy)")
    assert "the requests 1.npy, 2.npy, 7.npy" in json.dumps(result["findings"]) and "call-changed" in messages
    assert (result["figures"]["unit"], result["figures"]["calls"]) == ("request", 12)
    assert result["figures"]["differing"] == ["7.npy"]


def test_a_crash_names_its_request(recorded, cli, tmp_path):
    fault = plant(tmp_path, "neg", "return os._exit(3) if args[0][0, 0] == 9 else real()")
    code, result = only_result(cli, recorded[0], "--import", fault)
    assert code == 1 and result["findings"][0]["message"].endswith("(request 9.npy)")


def test_the_timeout_is_for_one_request(recorded, cli, tmp_path):
    hangs_at_11 = "time.sleep({5: 2, 6: 2, 7: 2, 11: 600}.get(int(args[0][0, 0]), 0)); return real()"
    code, result = only_result(cli, recorded[0], "--import", plant(tmp_path, "neg", hangs_at_11), "--timeout", 5)
    assert (code, ids(result["findings"])) == (1, {"hang"})
    assert result["findings"][0]["message"].endswith("(request 11.npy)")


def test_the_project_can_be_moved_and_upgraded(recorded, cli, tmp_path):
    moved = shutil.move(tmp_path / "project", tmp_path / "clone")
    (moved / "requests" / "README.md").touch()
    code, result = only_result(cli, moved)
    assert (code, result["not_compared"], result["figures"]) == (0, ["gradients"], None)
    (moved / "new").mkdir()
    assert cli("upgrade", moved / "net.pt", "-o", moved / "new" / "net.pt").code == 0
    golden = json.loads((moved / "new" / "net.golden.json").read_text())
    assert (golden["format"], golden["examples"][1]["requests"]) == (5, "../requests")
    assert only_result(cli, moved / "new")[0] == 0


def test_other_requests_are_never_a_pass(recorded, cli):
    model, requests = recorded

    def problem():
        code, result = only_result(cli, model)
        assert (code, ids(result["findings"])) == (2, {"requests-changed"})
        return result["findings"][0]["message"]

    shutil.copy(requests / "1.npy", requests / "11.npy")
    assert problem().endswith("have changed: 11.npy")
    shutil.copy(requests / "1.npy", requests / "13.npy")
    assert problem().endswith("were added: 13.npy")
    (requests / "10.npy").unlink()
    assert problem().endswith("are missing: 10.npy")
    shutil.rmtree(requests)
    assert "cannot read the folder of requests" in problem()


def test_new_requests_do_not_let_another_release_replace_the_golden(recorded, cli):
    model, requests = recorded
    golden = store.golden_path(model)
    golden.write_text(json.dumps(json.loads(golden.read_text()) | {"torch": "1.12.1"}))
    (requests / "1.npy").unlink()
    run = cli("record", model, "--requests", requests, "--force")
    assert run.code == 2 and "--torch 1.12.1 --force" in run.err


def test_private_requests_stay_private(tmp_path):
    model, requests = project_of(tmp_path, "return torch.sum(x)", count=2)
    requests.chmod(0o700)
    recording = bc_suite.record(model, requests=requests)
    assert recording.requests == 2 and "inputs" not in recording.golden.read_text()
    assert {stat.S_IMODE(path.stat().st_mode) for path in store.companions(model)} == {0o600}


def test_a_request_that_raises_is_named(tmp_path, cli):
    model, requests = project_of(tmp_path, "return torch.view(x, [6])")
    np.save(requests / "9.npy", np.ones(5, "float32"))
    run = cli("record", model, "--requests", requests)
    assert run.code == 2 and "forward raises for the request 9.npy" in run.err
    assert not store.golden_path(model).exists()


def test_large_outputs_are_sketched_and_one_wrong_value_is_found(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(abridging, "MOST_WHOLE_BYTES", 0)
    model, requests = project_of(tmp_path, size=50_000)
    assert cli("record", model, "--requests", requests).code == 0
    assert sum(path.stat().st_size for path in store.companions(model)) < 12 * 8000
    code, result = only_result(cli, model)
    assert code == 0 and "large outputs value by value" in result["not_compared"][-1]
    body = "out = real(); out[0, 31_234] += 0.01 * (args[0][0, 0] == 7); return out"
    code, result = only_result(cli, model, "--import", plant(tmp_path, "neg", body))
    assert (code, result["figures"]["differing"]) == (1, ["7.npy"])
    assert cli("record", model, "--requests", requests, "--whole-outputs", "--force").code == 0
    assert not any(tensor.sketch for tensor in store.load(model).tensors)


def test_rounding_that_the_first_requests_show_is_allowed_in_the_rest(tmp_path, cli):
    body = "return torch.mv(torch.sub(torch.view(x, [200, 100]), 0.5), torch.full([100], 1000.))"
    model, requests = project_of(tmp_path, body, size=20_000)
    assert cli("record", model, "--requests", requests).code == 0
    reordered = "return (args[0].flip(1) * args[1].flip(0)).sum(1)"
    code, result = only_result(cli, model, "--import", plant(tmp_path, "mv", reordered))
    assert code == 0 and result["figures"]["outputs"][0]["typical"] > 1e-4
    shifted = plant(tmp_path, "mv", "return real() + 0.1 * (args[0][0, 0] == 6.5)", name="shifted")
    assert only_result(cli, model, "--import", shifted)[1]["figures"]["differing"] == ["7.npy"]


def test_state_is_carried_in_order_on_one_load(tmp_path, cli, worker):
    source = """
class Model(Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(1))

    def forward(self, x):
        self.total.add_(x[0, 0])
        return self.total.clone()
"""
    model = saved(worker, tmp_path / "net.pt", source)
    run = cli("record", model, "--requests", write_requests(tmp_path / "requests"))
    assert "keeps state" in run.out
    totals = [call.first.output.array()[0] for call in store.load(model).examples[1].calls]
    assert totals == np.cumsum(range(1, 13)).tolist()
    assert only_result(cli, model)[0] == 0


def test_gradients_are_those_of_the_first_requests(tmp_path, cli):
    model, requests = project_of(tmp_path, "return torch.mul(x, x)")
    assert cli("record", model, "--requests", requests, "--grad").code == 0
    code, result = only_result(cli, model)
    assert code == 0 and "gradients" in result["compared"]
    assert sum(bool(call.first.gradients) for call in store.load(model).calls) == 4
