"""Exit 0 means that outputs were compared, and a check never blesses what it found wrong."""

import json
from xml.etree import ElementTree

import pytest

from bc_suite.golden import store
from generators.cases import tensor
from tests.helpers import as_users_file, check, crafted, ids, plant

X = [("x", "Tensor")]


def test_a_file_with_no_golden_is_unchecked_in_every_report(cli, tmp_path):
    path = crafted(tmp_path / "m.pt", "return x", X)
    runs = {form: cli("check", path, "--format", form) for form in ("text", "json", "junit", "github")}
    assert {run.code for run in runs.values()} == {2}
    assert runs["text"].out.startswith("UNCHECKED") and "--torch RELEASE" in runs["text"].out
    assert runs["json"].results[str(path)]["verdict"] == "unchecked"
    assert ElementTree.fromstring(runs["junit"].out).find("testsuite").get("errors") == "1"
    assert "::error" in runs["github"].out


def test_load_only_asks_no_more_and_says_so(cli, tmp_path):
    as_users_file("1.6.0/break-floor-divide.pt", tmp_path, golden=True)
    as_users_file("1.6.0/break-stft-return-complex.pt", tmp_path)
    run = cli("check", tmp_path, "--load-only", "--format", "json")
    assert run.code == 0
    assert [(result["verdict"], result["compared"]) for result in run.json["results"]] == [("loads", [])] * 2
    assert ids(run.json["results"][1]["findings"], "warning") == {"stft-return-complex"}
    crafted(tmp_path / "bad.pt", "return torch.no_such_operator(x)", X)
    assert cli("check", tmp_path, "--load-only").code == 1
    assert cli("check", tmp_path, "--load-only", "--strict").code == 2


def test_a_copy_of_a_pinned_fixture_has_nothing_to_be_compared_with(torch, tmp_path):
    path = as_users_file("crafted/zeros-pin-true.pt", tmp_path, golden=True)
    assert check(torch, path)[0].exit_code == 2


def test_a_golden_whose_values_were_removed_is_refused(torch, tmp_path):
    path = as_users_file("1.6.0/eye.pt", tmp_path, golden=True)
    golden = json.loads(store.golden_path(path).read_text())
    del golden["examples"][0]["calls"][0]["results"][0]["output"]["values"]
    store.golden_path(path).write_text(json.dumps(golden))
    (result,) = check(torch, path)[0].results
    assert (result.verdict, ids(result.findings)) == ("unchecked", {"bad-golden"})


def test_no_tolerance_is_suggested_for_a_diagnosed_change(cli, tmp_path):
    path = as_users_file("1.6.0/break-floor-divide.pt", tmp_path, golden=True)
    golden = store.load(path)
    call = golden.calls[0]
    # Off by one in a thousand, which would pass for drift.
    call.inputs = [tensor([2001.0, -2001.0, 2000.0])]
    call.first.output.items = [tensor([1000.0, -1000.0, 1000.0]), tensor([-1000.0, 1000.0, -1000.0])]
    store.save(path, golden)
    run = cli("check", path)
    assert run.code == 1 and "1 of 3 values differ" in run.out and "--atol" not in run.out


def test_a_graph_is_not_accepted_while_the_outputs_fail(torch, tmp_path):
    path = as_users_file("1.6.0/eye.pt", tmp_path, golden=True)
    snapshot = store.graph_path(path)
    stale = snapshot.read_text().replace("n=3", "n=4")
    snapshot.write_text(stale)
    report, _ = check(torch, path, imports=[plant(tmp_path, "eye", "return real() + 1")], accept_graphs=True)
    assert report.exit_code == 1 and snapshot.read_text() == stale
    assert check(torch, path, accept_graphs=True)[0].exit_code == 0 and snapshot.read_text() != stale


def test_accepting_graphs_leaves_a_file_that_is_no_snapshot(torch, tmp_path):
    path = as_users_file("1.6.0/eye.pt", tmp_path, golden=True)
    store.graph_path(path).write_text("; my own IR")
    assert check(torch, path, accept_graphs=True)[0].exit_code == 2
    assert store.graph_path(path).read_text() == "; my own IR"


@pytest.mark.own_torch
def test_variables_for_the_users_own_programs_do_not_reach_torch(cli, tmp_path, monkeypatch):
    path = as_users_file("1.6.0/net-conv.pt", tmp_path, golden=True)
    monkeypatch.setenv("PYTORCH_JIT", "0")
    monkeypatch.setenv("PYTHONWARNINGS", "error")
    assert cli("migrate", path, "-o", tmp_path / "out").code == 0


def test_load_only_keeps_the_corpus_s_breaks_in_loading_and_finds_no_other_stale(torch, small_corpus):
    report, _ = check(torch, small_corpus("<mobile-zeros> or <break-floor-divide>"), load_only=True)
    assert {result.verdict for result in report.results} == {"loads", "known-break"}
