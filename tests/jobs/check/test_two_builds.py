"""`check --from`: only what differs between two builds is reported."""

import numpy as np
import pytest

import bc_suite
from bc_suite.findings import errors
from bc_suite.jobs.check import CheckOptions, compare_builds, select
from bc_suite.known_breaks import KnownBreaks
from tests.helpers import crafted, ids, plant, reader_of
from tests.jobs.check.builds import interpreter, refusing, status
from tests.jobs.check.test_pinning import PINNED, pinning
from tests.locate.recording import program

EYE, CLAMP = "crafted/eye-bare.pt", "1.10.2/op-clamp.pt"
FLOOR_DIVIDE = "1.6.0/break-floor-divide.pt"


@pytest.fixture
def compared(torch):
    """Each build is the reference torch with a module imported, or with none."""

    def run(*paths, base=None, new=None, timeout=60, **options):
        with (
            reader_of(torch, imports=(base,) if base else (), timeout=timeout) as base_reader,
            reader_of(torch, imports=(new,) if new else (), timeout=timeout) as reader,
        ):
            report = compare_builds(reader, base_reader, select(paths), CheckOptions(**options))
        return report.exit_code, {result.archive: result for result in report.results}

    return run


def failures(results):
    return {name: ids(result.findings) for name, result in results.items() if ids(result.findings)}


def test_two_interpreters_that_share_a_fault_and_a_version(cli, tmp_path):
    base = plant(tmp_path, "eye", "return real() * 2", "base")
    new = plant(tmp_path, "clamp.Tensor", "return real() + 1", "new")
    new.write_text(f"shared = {{}}\nexec({base.read_text()!r}, shared)\n{new.read_text()}")
    run = cli("check", EYE, CLAMP, FLOOR_DIVIDE, "--python", interpreter(new), "--from-python", interpreter(base))
    assert run.code == 1 and f"FAIL  {CLAMP}" in run.out and "aten::clamp.Tensor" in run.out
    assert "eye" not in run.out and "floor-divide" not in run.out
    assert "against the base build" in run.out and run.out.endswith("3 archives: 1 fail, 2 pass\n")


def test_a_release_agrees_with_itself_in_fixtures_of_every_kind(torch):
    keyword = "mobile-eye or eye-pin or break-eig or error-index or too-new or op-tanh"
    report = bc_suite.check(from_release=torch.build.release, keyword=keyword, round_trip=True)
    assert report.exit_code == 0 and report.base_torch == report.torch and "same-build" in ids(report.findings, "note")
    assert {result.verdict for result in report.results} == {"pass"}
    parts = {part for result in report.results for part in result.compared}
    assert parts == {"graph", "outputs", "gradients", "bytecode", "round-trip", "failure"}


def test_another_result_inside_a_known_break_is_reported_with_a_script(compared, torch, tmp_path):
    fault = plant(tmp_path, "floor_divide", "return torch.div(*args, rounding_mode='floor') + 5")
    code, results = compared(FLOOR_DIVIDE, EYE, new=fault)
    assert (code, failures(results)) == (1, {FLOOR_DIVIDE: {"output-values"}})
    script = errors(results[FLOOR_DIVIDE].findings)[0].repro
    assert (status(torch, script, tmp_path), status(torch, script, tmp_path, fault)) == (0, 1)


def test_a_break_that_is_mended_is_reported(compared, tmp_path):
    mend = plant(tmp_path, "floor_divide", "return torch.div(*args, rounding_mode='trunc')")
    code, results = compared(FLOOR_DIVIDE, new=mend)
    assert (code, failures(results)) == (1, {FLOOR_DIVIDE: {"output-values"}})
    assert any("gives the golden's results" in finding.message for finding in results[FLOOR_DIVIDE].findings)


def test_no_known_break_goes_stale(compared, tmp_path):
    (tmp_path / "breaks.toml").write_text(
        'format = 1\n[[break]]\ncases = ["eye-bare"]\nfinding = "output-values"\nreason = "Doubled."\n'
    )
    declared = {"known_breaks": KnownBreaks.given(tmp_path / "breaks.toml")}
    fault = plant(tmp_path, "eye", "return real() * 2")
    assert compared(EYE, **declared)[0] == compared(EYE, base=fault, new=fault, **declared)[0] == 0
    for side in ("base", "new"):
        assert failures(compared(EYE, **{side: fault}, **declared)[1]) == {EYE: {"output-values"}}


@pytest.mark.parametrize(
    ("operator", "body", "broken", "mended"),
    [
        ("clamp.Tensor", "raise RuntimeError('gone')", "run-error", "error-missing"),
        ("clamp.Tensor", "os.kill(os.getpid(), 9)", "crash", "fault-gone"),
        ("where.self", "raise RuntimeError('gone')", "gradient-values", "fault-gone"),
    ],
)
def test_a_fault_counts_in_either_build_and_not_in_both(operator, body, broken, mended, compared, tmp_path):
    fault = plant(tmp_path, operator, body)
    assert failures(compared(CLAMP, EYE, new=fault)[1]) == {CLAMP: {broken}}
    assert failures(compared(CLAMP, EYE, base=fault)[1]) == {CLAMP: {mended}}
    assert compared(CLAMP, EYE, base=fault, new=fault)[0] == 0


def test_errors_are_compared_by_what_they_say_and_not_where(compared, tmp_path):
    def raising(name, text):
        return plant(tmp_path, "eye", f"raise RuntimeError({text!r})", name)

    base = raising("base", 'failed at "/a/eye.cpp":12')
    assert compared(EYE, base=base, new=raising("moved", 'failed at "/b/eye.cpp":14'))[0] == 0
    assert failures(compared(EYE, base=base, new=raising("other", "no memory"))[1]) == {EYE: {"error-changed"}}


def test_failures_to_load(compared, tmp_path):
    fault, other = refusing(tmp_path, "torch.clamp"), refusing(tmp_path, "torch.clamp", "too old")
    assert failures(compared(CLAMP, EYE, new=fault)[1]) == {CLAMP: {"load-error"}}
    assert failures(compared(CLAMP, EYE, base=fault)[1]) == {CLAMP: {"fault-gone"}}
    assert failures(compared(CLAMP, EYE, base=fault, new=other)[1]) == {CLAMP: {"error-changed"}}
    code, results = compared(CLAMP, EYE, base=fault, new=fault)
    assert (code, ids(results[CLAMP].findings, "note")) == (0, {"fails-in-both"})


def test_a_graph_that_differs(compared, tmp_path):
    (tmp_path / "other_graph.py").write_text(
        "import torch\nreal = torch.jit.load\n"
        "def load(*arguments, **options):\n"
        "    module = real(*arguments, **options)\n"
        "    graph = module.graph\n"
        "    with graph.insert_point_guard(graph.return_node()):\n"
        "        clone = graph.insert('aten::clone', [next(graph.outputs())])\n"
        "    graph.return_node().replaceInput(0, clone)\n"
        "    return module\n"
        "torch.jit.load = load\n"
    )
    assert failures(compared(EYE, new=tmp_path / "other_graph.py")[1]) == {EYE: {"graph-changed"}}


def test_bytecode_that_only_one_build_refuses(compared, tmp_path):
    (mobile, *_) = [fixture.name for fixture in select([], "mobile-eye") if fixture.name.endswith(".ptl")]
    (tmp_path / "no_lite.py").write_text("import torch\ntorch._C._load_for_lite_interpreter = lambda *_: 1 / 0\n")
    for side in ("base", "new"):
        assert failures(compared(mobile, **{side: tmp_path / "no_lite.py"})[1]) == {mobile: {"bytecode-error"}}


def test_pinning_is_compared_beside_the_stand_in(compared, torch, tmp_path):
    if torch.build.accelerator:
        pytest.skip("this machine has an accelerator")
    never = pinning(tmp_path, "False")
    assert failures(compared(PINNED, new=never)[1]) == {PINNED: {"output-pinned"}}
    assert compared(PINNED, base=never, new=never)[0] == 0


def test_a_users_file_has_its_rounding_measured_and_its_cause_located(compared, torch, tmp_path):
    path = program(torch, tmp_path, "return torch.tanh(x)", np.linspace(-2, 2, 50, dtype="float32"))
    fault = plant(tmp_path, "tanh", "return real() * (1 + 2e-5)")
    assert compared(path, base=fault, new=fault)[0] == 0
    code, results = compared(path, new=fault)
    causes = [finding.operator for finding in results[str(path)].findings if finding.id == "call-changed"]
    assert (code, causes, results[str(path)].decided_by) == (1, ["aten::tanh"], ["float64"])


def test_nothing_compared_is_never_green(compared, torch, tmp_path, monkeypatch):
    fault = refusing(tmp_path, "torch")
    assert compared(CLAMP, EYE, base=fault, new=fault)[0] == 2
    slow = plant(tmp_path, "clamp.Tensor", "time.sleep(60)")
    assert compared(CLAMP, base=slow, new=slow, timeout=0.5)[0] == 2
    bare = crafted(tmp_path / "bare.pt", "return torch.neg(x)", [("x", "Tensor")])
    custom = crafted(tmp_path / "custom.pt", "return ops.mine.twice(x)", [("x", "Tensor")])
    code, results = compared(bare, custom, EYE)
    assert (code, failures(results)) == (2, {str(bare): {"no-golden"}, str(custom): {"missing-operator"}})
    assert compared(bare, load_only=True)[0] == 0
    if not torch.build.accelerator:
        monkeypatch.setenv("CXX", "no-such-compiler")
        assert compared(PINNED)[0] == 2


@pytest.mark.parametrize(
    "options",
    [["--from", "1.6", "--from-python", "python"], ["--from-python", ""], ["--from-python", "no-such-python"],
     ["--from", "1.6", "--accept-graphs"]],
)  # fmt: skip
def test_bad_options(options, cli):
    run = cli("check", EYE, *options)
    assert (run.code, run.out) == (2, "") and run.err.startswith("error: ")
