"""`check` on a corpus: real regressions planted in a real torch, and fixtures tampered with."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from bc_suite.golden.corpus import Corpus
from bc_suite.jobs.check import Checker, CheckOptions, select
from generators.catalogue.constructors import CONSTRUCTORS
from tests.helpers import check, ids, plant

# Small enough to be quick, with both containers, real and crafted writers, and a bystander.
CASES = "<eye> or <eye-fields or <eye-pin-false or <ones> or <ones-fields"


def failing(results):
    return {name: ids(result.findings) for name, result in results.items() if result.verdict == "fail"}


def eyes(results):
    return {name for name in results if "/eye" in name}


@pytest.mark.parametrize(
    ("body", "id"),
    [
        ("return real() + 1e-3", "output-values"),
        ("return real().double()", "output-dtype"),
        ("return real().t()", "output-strides"),
        ("raise RuntimeError('planted')", "run-error"),
        ("sys.stderr.write('last words\\n'); sys.stderr.flush(); os.abort()", "crash"),
    ],
)
def test_a_planted_regression_fails_only_what_it_affects(body, id, torch, small_corpus, tmp_path):
    report, results = check(torch, small_corpus(CASES), imports=[plant(tmp_path, "eye", body)])
    assert report.exit_code == 1
    assert failing(results) == {name: {id} for name in eyes(results)}
    assert len(results) > len(eyes(results)) > 5
    if id == "crash":
        (finding,) = results["crafted/eye-fields.pt"].findings[:1]
        assert "SIGABRT" in finding.message and "run stage" in finding.message and "last words" in finding.detail


def test_a_hang_fails_one_archive_and_the_run_goes_on(cli, small_corpus, tmp_path):
    folder, hang = small_corpus("<eye-fields> or <ones-fields>"), plant(tmp_path, "eye", "time.sleep(600)")
    run = cli("check", folder, "--import", hang, "--timeout", "2", "--format", "json")
    assert run.code == 1
    assert {name: ids(result["findings"]) for name, result in run.results.items()} == {
        "crafted/eye-fields.pt": {"hang"},
        "crafted/ones-fields.pt": set(),
    }


def test_fixtures_that_go_together_get_the_results_that_each_gets_alone(worker, small_corpus):
    fixtures, options = select([small_corpus(CASES)]), CheckOptions()
    assert len(Checker(options).fixtures.replay_together(worker, fixtures)) == len(fixtures)
    together = Checker(options).check_all(worker, fixtures)
    assert together == [Checker(options).check(worker, fixture) for fixture in fixtures]
    assert {result.verdict for result in together} == {"pass", "known-break"}


def test_the_timeout_is_for_each_fixture_and_not_for_those_that_go_together(cli, small_corpus, tmp_path):
    folder = small_corpus("<eye-fields> or <eye-pin-false>")
    slow = plant(tmp_path, "eye", "time.sleep(0.9); return real()")
    run = cli("check", folder, "--import", slow, "--timeout", "5", "--format", "json")
    assert [result["verdict"] for result in run.results.values()] == ["pass", "pass"]


def test_a_regression_in_the_optimised_run_is_caught(torch, small_corpus, tmp_path):
    late = plant(
        tmp_path, "mul_.Scalar", "kernel.calls = getattr(kernel, 'calls', 0) + 1; return real().add_(kernel.calls > 2)"
    )
    _, results = check(torch, small_corpus("<mutated-input>"), keyword="1.6.0/", imports=[late])
    assert "round 3" in results["1.6.0/mutated-input.pt"].findings[0].message


def test_no_verdict_depends_on_a_neighbour(torch, small_corpus, tmp_path):
    poison = plant(tmp_path, "eye", "os.environ['POISONED'] = '1'; return real()", "poison")
    victim = plant(tmp_path, "ones", "return real() + ('POISONED' in os.environ)", "victim")
    report, _ = check(torch, small_corpus("<eye-fields> or <ones-fields>"), imports=[poison, victim])
    assert [result.verdict for result in report.results] == ["pass", "pass"]


def changed_graph(folder, condition):
    """A loader that rewrites `eye(3)` as `eye(3, 3)`: the outputs are the same, and the graph is not."""
    path = folder / "rewriting.py"
    path.write_text(
        "import torch\n"
        "real = torch.jit.load\n"
        "def load(*args, **kwargs):\n"
        "    module = real(*args, **kwargs)\n"
        "    for node in module.graph.findAllNodes('aten::eye'):\n"
        f"        if {condition}:\n"
        "            inputs = list(node.inputs())\n"
        "            other = module.graph.create('aten::eye', inputs[:1] + inputs).insertBefore(node)\n"
        "            node.output().replaceAllUsesWith(other.output())\n"
        "            node.destroy()\n"
        "    return module\n"
        "torch.jit.load = load\n"
    )
    return path


def test_a_changed_graph_fails_until_it_is_accepted(torch, small_corpus, tmp_path):
    folder, planted = small_corpus(CASES), [changed_graph(tmp_path, "True")]
    goldens = {path: path.read_bytes() for path in folder.glob("*/*.json")}
    report, results = check(torch, folder, imports=planted)
    assert report.exit_code == 1
    assert failing(results) == {name: {"graph-changed"} for name in eyes(results)}
    assert "+  %0: Tensor = aten::eye(n=3, m=3" in results["crafted/eye-fields.pt"].findings[0].detail
    assert check(torch, folder, imports=planted, accept_graphs=True)[0].exit_code == 0
    assert check(torch, folder, imports=planted)[0].exit_code == 0
    assert goldens == {path: path.read_bytes() for path in goldens}


def test_accepting_graphs_never_excuses_twins(torch, small_corpus, tmp_path):
    planted = changed_graph(tmp_path, "list(node.inputs())[-1].toIValue() is False")
    _, results = check(torch, small_corpus("<eye-fields> or <eye-pin-false>"), imports=[planted], accept_graphs=True)
    assert failing(results) == {"crafted/eye-pin-false.pt": {"twin-graph"}}


@pytest.mark.parametrize(
    ("file", "action", "id"),
    [
        ("ones-fields.pt", "delete", "fixture-missing"),
        ("ones-fields.golden.json", "delete", "fixture-missing"),
        ("ones-fields.ir", "delete", "fixture-missing"),
        ("ones-fields.pt", "append", "fixture-altered"),
        ("ones-fields.golden.json", "append", "fixture-altered"),
        ("ones-fields.ir", "append", "graph-changed"),
        ("stray.pt", "append", "fixture-orphaned"),
        ("stray.golden.json", "append", "fixture-orphaned"),
    ],
)
def test_a_tampered_corpus_fails(file, action, id, torch, small_corpus):
    folder = small_corpus("<ones-fields> or <eye-fields>")
    path = folder / "crafted" / file
    if action == "delete":
        path.unlink()
    else:
        with path.open("ab") as stream:
            stream.write(b"x")
    report, results = check(torch, folder)
    assert report.exit_code == 1
    assert list(failing(results).values()) == [{id}]


def test_a_fixture_from_the_future_is_too_new_not_failed(torch, small_corpus, tmp_path):
    folder = small_corpus("<eye-fields>")
    copy = Corpus.open(folder)
    copy.index.cases["eye-fields"].fixtures["crafted/eye-fields.pt"] = ["9.0.0"]
    copy.save()
    report, _ = check(torch, folder, imports=[plant(tmp_path, "eye", "return real() + 1")])
    assert (report.exit_code, report.results[0].verdict) == (0, "too-new")


def test_real_archives_with_and_without_pin_memory_are_compared_with_their_twins(cli):
    names = [each.name for each in CONSTRUCTORS if each.name not in ("tensor", "to")]
    keyword = " or ".join(f"/{name}.pt or crafted/{name}-pin" for name in (*names, "tensor"))
    run = cli("check", "-k", keyword, "--format", "json")
    assert run.code == 0 and len(names) == 14
    for name in names:
        without, spelled = run.results[f"1.0.1/{name}.pt"], run.results[f"1.1.0/{name}.pt"]
        assert (without["spells"], spelled["spells"]) == (None, "pin_memory=False")
        for result in (without, spelled, run.results[f"crafted/{name}-pin-false.pt"]):
            assert (result["compared"], result["twin"]) == (["graph", "outputs", "twin"], f"crafted/{name}-fields.pt")
        assert without["verdict"] == "known-break" and ids(without["findings"], "note") == {"legacy-container"}
    assert run.results["crafted/tensor-pin-false.pt"]["verdict"] == "pass"
    assert run.results["1.0.1/tensor.pt"]["compared"] == ["graph", "outputs"]


def test_ci_reports_keep_archive_text_as_text(cli, small_corpus, tmp_path):
    nasty = "<b>&\\x1b[2J\\x00\\n::error::forged"
    arguments = [
        "check",
        small_corpus("<eye-fields> or <ones>"),
        "--import",
        plant(tmp_path, "eye", f"sys.stderr.write('{nasty}'); sys.stderr.flush(); os.abort()"),
    ]
    junit, github = cli(*arguments, "--format", "junit"), cli(*arguments, "--format", "github")
    suite = ElementTree.fromstring(junit.out).find("testsuite")
    assert (junit.code, github.code, suite.get("failures")) == (1, 1, "1")
    assert int(suite.get("skipped")) == len(suite.findall("testcase/skipped")) > 0
    assert "<b>&\\x1b[2J\\x00" in suite.find("testcase/failure").text
    assert [line.split(" ")[0] for line in github.out.splitlines()] == ["::notice", "::error"]
    assert "\x1b" not in github.out


@pytest.mark.slow
def test_optimise_flags_change_no_verdict_and_no_help(torch, small_corpus, tmp_path):
    folder, planted = small_corpus(f"{CASES} or <error-"), plant(tmp_path, "eye", "return real() + 1")

    def run(level, *arguments):
        command = [sys.executable, "-m", "bc_suite", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONOPTIMIZE": level})

    stripped = run("2", "check", folder, "--import", planted, "--format", "json")
    assert stripped.returncode == 1 and stripped.stderr.count("checks (its asserts) are off") == 1
    verdicts = {name: result.verdict for name, result in check(torch, folder, imports=[planted])[1].items()}
    assert {result["archive"]: result["verdict"] for result in json.loads(stripped.stdout)["results"]} == verdicts
    for arguments in (["--help"], ["record", "--help"]):
        assert run("2", *arguments).stdout == run("", *arguments).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-k", "no-such-case"], "nothing selected"),
        (["--torch", "1.14"], "there is no torch 1.14"),
        (["--torch", "latest"], "not a torch release"),
        (["--python", "no-such-python"], "no interpreter"),
        (["--python", sys.executable, "--torch", "2.5"], "only one"),
        (["--timeout", "0"], "positive"),
        (["--known-breaks", "no-such-file"], "cannot read"),
        (["--load-library", "no-such.so"], "there is no file"),
    ],
)
def test_usage_errors_exit_2(arguments, cause, cli):
    run = cli("check", *arguments)
    assert run.code == 2 and cause in run.err


def test_a_twin_is_compared_even_if_the_cache_is_cleared_at_once(worker, small_corpus):
    class Forgetful(dict):
        def __setitem__(self, key, value):
            pass

    checker = Checker()
    checker.fixtures.recent = Forgetful()
    (fixture,) = select([small_corpus("<eye-fields> or <eye-pin-false>")], "pin-false")
    assert "twin" in checker.check(worker, fixture).compared
