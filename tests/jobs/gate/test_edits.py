"""One edit of one schema at a time."""

import pytest

from bc_suite.jobs.gate.scratch import upstream_accepts
from bc_suite.readers.replay import replay
from bc_suite.readers.requests import Job
from bc_suite.schemas.schema import parse
from tests.helpers import crafted, ids
from tests.jobs.gate.reports import MK, of

GIVEN, NONES, BARE = 'dtype=6, layout=0, device=torch.device("cpu")', "dtype=None, layout=None, device=None", ""
BYTECODE = "bytecode-broken"
# The text to replace, its replacement, the errors and the warnings.
TABLE = {
    "append a field with a default": (") ->", ", bool? pin_memory=None) ->", set(), {BYTECODE}),
    "int[] to SymInt[]": ("int[]", "SymInt[]", set(), set()),
    "keyword made positional": ("*, int? dtype=None,", "int? dtype=None, *,", set(), set()),
    "append a field without a default": (") ->", ", bool pin_memory) ->", {"call-rejected"}, set()),
    "append an optional field without a default": (") ->", ", bool? pin_memory) ->", {"call-rejected"}, set()),
    "rename a keyword": ("layout", "memory_format", {"call-rejected"}, set()),
    "drop a keyword": ("int? layout=None, ", "", {"call-rejected"}, set()),
    "make a keyword non-optional": ("int? layout=None", "int layout=0", {"call-rejected", "default-changed"}, set()),
    "change a default": ("dtype=None", "dtype=4", {"default-changed"}, set()),
    "insert a keyword": ("*, ", "*, bool? pin_memory=None, ", {BYTECODE}, set()),
    "reorder keywords": ("dtype=None, int? layout", "layout=None, int? dtype", {BYTECODE}, set()),
    "rename a positional": ("size", "shape", set(), set()),
    "rename the overload": ("mk(", "mk.sized(", {BYTECODE}, set()),
    "add a last positional with a default": ("size, ", "size, int extra=0, ", {BYTECODE}, set()),
    "insert a positional": ("int[] size", "int[] extra=[], int[] size=[]", {"argument-moved", BYTECODE}, set()),
    "change the result": ("-> Tensor", "-> (Tensor, Tensor)", {"call-rejected"}, set()),
    "change a type": ("Device? device", "bool? device", {"call-rejected"}, set()),
}


@pytest.mark.parametrize("row", TABLE)
def test_the_gate_agrees_with_the_loader(row, edit, worker, tmp_path):
    old, new, errors, warnings = TABLE[row]
    changed = MK.replace(old, new)
    report = edit(MK, changed)
    assert (ids(report.findings), ids(report.findings, "warning")) == (errors, warnings)

    # The same question, put to torch without any of the gate's code.
    (tmp_path / "define.py").write_text(
        "import torch\nlibrary = torch.library.Library('trial', 'DEF')\ndef define(text):\n    library.define(text)\n"
    )
    worker.run(Job(str(tmp_path / "define.py"), "define", {"text": changed}), type(None))
    paths = [
        crafted(tmp_path / f"{n}.pt", f"return ops.trial.mk([2], {fields})")
        for n, fields in enumerate((GIVEN, NONES, BARE))
    ]
    assert any(replay(worker, path, []).load_error for path in paths) == ("call-rejected" in errors)


@pytest.mark.parametrize(
    ("old", "new", "id", "phrase"),
    [
        ("f(Tensor(a!) x) -> ()", "f(Tensor x) -> ()", "alias-changed", "no longer says that x is written to"),
        ("f(Tensor x) -> ()", "f(Tensor(a!) x) -> ()", "alias-changed", "now says that x is written to"),
        ("f(Tensor(a) x) -> Tensor(a)", "f(Tensor x) -> Tensor", "alias-changed", "may alias"),
        ("f(Tensor(a) x, Tensor y) -> Tensor(a)", "f(Tensor x, Tensor(a) y) -> Tensor(a)", "alias-changed", "alias"),
        ("f(Tensor(a!)[] x) -> ()", "f(Tensor[](a!) x) -> ()", "alias-changed", "an item of x is written to"),
        ("f(Tensor x) -> int", "f(Tensor x) -> Tensor", "result-changed", "expects int, and gets Tensor"),
        ("f(Tensor x) -> ()", "f(Tensor x) -> Tensor", "result-changed", "gets Tensor"),
        ("f() -> (int low, int high)", "f() -> (int high, int low)", "result-changed", "these moved: low, high"),
        ("f(ScalarType x) -> int", "f(Layout x) -> int", "argument-moved", "another enum"),
        ("f(ScalarType x, Layout y) -> int", "f(Layout v, ScalarType w) -> int", "argument-moved", "another enum"),
        ("f(str x, ...) -> str", "f(str x) -> str", "schema-incompatible", "no longer takes any number"),
        ("f(str x) -> str", "f(str x, ...) -> str", "schema-incompatible", "now takes any number"),
        ("f(int dim) -> int", "f(int[1] dim) -> int", BYTECODE, "unconverted"),
        ("f(Scalar x) -> int", "f(float x) -> int", "call-rejected", "1 of 2 ways"),
        ("f(int[2] s=1) -> int", "f(int[3] s=1) -> int", "default-changed", "from [1, 1] to [1, 1, 1]"),
        ("f(RRef(t) x) -> int", "f(RRef(t) y) -> int", "schema-incompatible", "no witness"),
        ("f(str x, ...) -> str", "g() -> ()", "operator-removed", "gone"),
    ],
)
def test_an_edit_that_no_plain_call_shows(old, new, id, phrase, edit):
    report = edit(old, new)
    assert ids(report.findings) == {id}
    assert any(phrase in finding.message for finding in report.findings if finding.id == id)


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("f(Tensor(a) x) -> Tensor(a)", "f(Tensor(b) x) -> Tensor(b)", "alias marks differ"),
        ("f(Tensor x) -> (Tensor a, Tensor b)", "f(Tensor x) -> (Tensor c, Tensor d)", "results have other names"),
        ("f(int[2] x) -> int", "f(int[] x) -> int", "whole lists"),
        ("f(int x) -> int", "f(int y) -> int", "by position"),
    ],
)
def test_an_edit_that_only_upstream_rejects_is_explained(old, new, phrase, edit):
    report = edit(old, new)
    assert report.exit_code == 0 and phrase in of(report, "edit-harmless")["aten::f"].detail


@pytest.mark.parametrize("new", ["g() -> int", "f(Storage source, int n) -> int"])
def test_a_call_that_no_archive_can_hold_cannot_break(new, edit):
    report = edit("f(Storage source) -> int", new)
    assert report.exit_code == 0 and "cannot hold" in of(report, "edit-harmless")["aten::f"].message


@pytest.mark.parametrize(("kind", "errors"), [("Tensor", {"argument-moved"}), ("float", set())])
def test_a_call_that_loads_only_because_a_sibling_takes_it(kind, errors, edit):
    sibling = "f.number(Tensor x, Scalar y) -> Tensor"
    report = edit(f"f(Tensor x, {kind} y) -> Tensor\n{sibling}", f"f(Tensor x, *, {kind} y) -> Tensor\n{sibling}")
    assert ids(report.findings) == errors


def test_an_edit_on_which_torchs_own_rule_raises(worker):
    assert not upstream_accepts(worker, parse("f(*, Tensor(a!) out) -> ()"), parse("f(int b=1) -> ()"))


def test_nothing_is_claimed_where_no_witness_can_be_built(edit):
    """torch can't parse the first of these."""
    report = edit("f(int[1]? dim=[]) -> int", "f(int[1]? dim=None) -> int")
    assert {finding.id for finding in report.findings} == {"unproven", "schema-incompatible", "baseline-cannot-load"}
    assert "perhaps" in of(report, "baseline-cannot-load")["aten::f"].message


@pytest.mark.parametrize(
    ("rival", "phrase"),
    [
        ("f.wide(int x, int y=2) -> int", "may not mean the same"),
        ("f.wide(int x, int y=2) -> str", "no longer loads"),
        ("f.wide(int x, int y) -> int", None),
        ("f.text(str x) -> int", None),
    ],
)
def test_a_new_overload_that_could_take_saved_calls(rival, phrase, edit):
    old = "f(int x) -> int"
    captured = of(edit(old, f"{old}\n{rival}"), "call-captured", "warning")
    assert [phrase in finding.message for finding in captured.values()] == ([True] if phrase else [])


@pytest.mark.parametrize(
    ("order", "result", "expected"),
    [(1, "int", ["call-captured"]), (1, "str", ["call-rejected"]), (-1, "str", [])],
)
def test_a_live_torch_shows_which_overload_takes_the_call(order, result, expected, cli, tmp_path):
    (tmp_path / "old.txt").write_text("mine::f(int x) -> int")
    schemas = [f"f.wide(int x, int y=2) -> {result}", "f(int x) -> int"][::order]
    (tmp_path / "mine.py").write_text(
        f"import torch\ntorch.mine = torch.library.Library('mine', 'DEF')\nlist(map(torch.mine.define, {schemas}))\n"
    )
    run = cli(
        "gate", "--all-ops", "--baseline", tmp_path / "old.txt", "--import", tmp_path / "mine.py", "--format=json"
    )
    # The baseline lists this library alone.
    assert [finding["id"] for finding in run.json["findings"] if finding["severity"] != "note"] == [
        *expected,
        "no-baseline",
    ]


@pytest.mark.parametrize(
    ("name", "before", "after", "severity", "phrase"),
    [
        ("aten::nansum(", "int[1] dim=[]", "int[1]? dim=None", "note", "identical results"),
        ("aten::zeros(", "pin_memory=False", "pin_memory=None", "note", "identical results"),
        ("aten::empty.memory_format(", "pin_memory=False", "pin_memory=None", "note", "identical results"),
        # Equal while the default dtype is float32, and on float32 inputs.
        ("aten::ones(", "dtype=6", "dtype=None", "error", "differ"),
        ("aten::sum(", "dtype=6", "dtype=None", "error", "differ"),
        ("aten::ones_like(", "memory_format=0", "memory_format=None", "error", "differ"),
        ("aten::argmax(", "dim=0", "dim=None", "error", "differ"),
        # No sample reaches these limits.
        ("aten::softplus(", "threshold=50", "threshold=20", "error", "equal on"),
        ("aten::slice.Tensor(", "end=1000", "end=None", "error", "equal on"),
    ],
)
def test_a_changed_default_is_run(name, before, after, severity, phrase, edit, own_schemas):
    (real,) = [line for line in own_schemas if line.startswith(name)]
    assert after in real
    # The running torch may be either side.
    for old, new in ((real.replace(after, before), real), (real, real.replace(after, before))):
        (finding,) = of(edit(old, new), "default-changed").values()
        assert finding.severity == severity and phrase in finding.message + finding.detail


def test_a_default_that_makes_a_working_call_raise(edit, own_schemas):
    """Integers refuse a float `alpha`."""
    (real,) = [line for line in own_schemas if line.startswith("aten::add.Tensor(")]
    report = edit(real, real.replace("alpha=1", "alpha=1."))
    assert "differ" in of(report, "default-changed", "error")["aten::add.Tensor"].detail


CLASS = "__torch__.torch.classes.mine.Packed"
STATE = f"__getstate__({CLASS} _0) -> ((Tensor, int) _0)\n__setstate__({CLASS} _0, (Tensor, int) _1) -> NoneType _0"
METHOD = f"scale({CLASS} _0, int _1) -> float _0"


@pytest.mark.parametrize(
    ("old", "new", "errors"),
    [
        (STATE, STATE.replace("(Tensor, int)", "(Tensor, int, bool)"), {"state-rejected"}),
        (STATE, STATE.replace("(Tensor, int)", "(Tensor?, int)"), set()),
        (STATE, STATE.replace("(Tensor, int) _1", "Any _1").replace("int", "str"), {"schema-incompatible"}),
        (f"{STATE}\n{METHOD}", STATE, {"operator-removed"}),
        (METHOD, METHOD.replace("int _1", "int _1, bool _2"), {"call-rejected"}),
        (METHOD, METHOD.replace("int _1", "str _1"), {"call-rejected"}),
        (METHOD, METHOD.replace("-> float", "-> Tensor"), {"call-rejected"}),
        (METHOD, METHOD.replace("int _1", "int? _1"), set()),
        (METHOD.replace("_1", "a, int b"), METHOD.replace("_1", "b, int a"), {"argument-moved"}),
        (f"mine::run({CLASS} p) -> int", f"mine::run({CLASS}2 p) -> int", {"call-rejected"}),
        (f"mine::run({CLASS} p) -> int", f"mine::run({CLASS} p, int n=1) -> int", set()),
    ],
)
def test_custom_classes(old, new, errors, edit):
    report = edit(old, new)
    assert report.changed and ids(report.findings) == errors
    assert "unproven" not in ids(report.findings, "warning")
    assert "Future" not in "".join(finding.detail or "" for finding in report.findings)


def test_a_method_that_gains_a_default_is_not_proven_for_bytecode(edit):
    report = edit(METHOD, METHOD.replace("int _1", "int _1, bool _2=False"))
    assert (ids(report.findings), ids(report.findings, "warning")) == (set(), {"unproven"})


@pytest.mark.parametrize(
    ("new", "phrase"),
    [
        ("f(int x, int y=1, int z=2) -> int", "no call that gives z"),
        ("f(int? x, int y=1) -> int", "no call that gives None for x"),
        ("f(int x=0, int y=1) -> int", "no call that omits x"),
        ("f(int x, int y=1) -> int\ng() -> int", "it has no aten::g"),
        ("f(int x, int y=1) -> int\nf.short(int x) -> int", "its source but not its bytecode"),
    ],
)
def test_forward_names_the_calls_that_the_baseline_cannot_load(new, phrase, edit):
    old = "f(int x, int y=1) -> int"
    (note,) = of(edit(old, new), "baseline-cannot-load", "note").values()
    assert phrase in note.message
    assert ids(edit(old, new, forward=True).findings) == {"baseline-cannot-load"}


def test_forward_passes_what_the_baseline_loads(edit):
    assert edit("f(int x) -> int", "f(int y) -> int", forward=True).exit_code == 0
