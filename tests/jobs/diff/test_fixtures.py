"""`diff` of frozen fixtures, and of small edits to them."""

from bc_suite.golden.corpus import bundled
from bc_suite.jobs.diff import diff
from generators.cases import ramp
from tests.helpers import crafted, edited, entries, saved, zipped

STATE = bundled() / "1.6.0/module-state.pt"
X = [("x", "Tensor")]


def test_the_added_keyword_shows_at_a_glance(cli):
    run = cli("diff", bundled() / "1.0.1/zeros.pt", bundled() / "1.1.0/zeros.pt")
    assert run.code == 1 and "aten::zeros: + pin_memory=False" in run.out


def test_diff_ignores_names_debug_records_and_order(tmp_path):
    first = crafted(tmp_path / "a.pt", "a = torch.neg(x)\nb = torch.add(a, a)\nreturn b", X)
    second = crafted(tmp_path / "b.pt", "_0 = torch.neg(input)\nreturn torch.add(_0, _0)", [("input", "Tensor")])
    assert diff(first, second) == []
    (tmp_path / "c.pt").write_bytes(
        zipped({name: data for name, data in reversed(entries(STATE).items()) if "debug" not in name})
    )
    assert diff(STATE, tmp_path / "c.pt") == []


def test_diff_tells_swapped_operands_apart(tmp_path):
    paths = [
        crafted(tmp_path / f"{n}.pt", f"return torch.sub({order})", [*X, ("y", "Tensor")])
        for n, order in enumerate(("x, y", "y, x"))
    ]
    assert [finding.id for finding in diff(*paths)] == ["code-differs"]


def test_diff_of_weights_and_structure(worker, tmp_path):
    (tmp_path / "nudged.pt").write_bytes(edited(STATE, "data/0", lambda data: bytes(4) + data[4:]))
    (finding,) = diff(STATE, tmp_path / "nudged.pt")
    assert (finding.id, finding.place) == ("weights-differ", "weight") and finding.message.startswith("1 of 4 values")
    paths = [
        saved(worker, tmp_path / f"{text}.pt", "return x", {"x": ramp(1)}, extra_files={"a.txt": text})
        for text in ("one", "two")
    ]
    assert [(finding.id, finding.place) for finding in diff(*paths)] == [("structure-differs", "extra/a.txt")]
