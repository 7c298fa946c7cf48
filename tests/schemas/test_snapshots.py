"""Writing and reading snapshots, and choosing a baseline."""

import pytest

from bc_suite.findings import BcSuiteError
from bc_suite.golden.corpus import Corpus, Index
from bc_suite.schemas import native_yaml, snapshots
from bc_suite.schemas.schema import parse
from bc_suite.schemas.snapshots import Snapshot

HEADER = "# bc-suite schemas {}: torch 2.13.0, operator version 10"


def snapshot(release, numbers):
    return Snapshot(release, 10, {f"aten::f{number}(int a) -> int": "" for number in numbers})


@pytest.mark.parametrize(("numbers", "lines_stored"), [(range(1, 11), 2), (range(20, 30), 10)], ids=["near", "far"])
def test_a_snapshot_is_stored_as_changes_only_where_that_is_short(numbers, lines_stored, tmp_path):
    base, later = snapshot("3.0.0", range(10)), snapshot("3.1.0", numbers)
    snapshots.write(tmp_path / "3.0.0.txt", base)
    snapshots.write(tmp_path / "3.1.0.txt", later, base)
    assert len((tmp_path / "3.1.0.txt").read_text().splitlines()) == 1 + lines_stored
    read = snapshots.read(tmp_path / "3.1.0.txt")
    assert (read.release, read.operator_version, set(read.lines)) == ("3.1.0", 10, set(later.lines))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("# nothing\n", "holds no schemas"),
        (HEADER.format(99) + "\nf() -> int", "newer than this bc-suite"),
        (HEADER.format(2) + ", as changes to own\n+ f() -> int", "based on itself"),
        (HEADER.format(2) + ", as changes to 2.13.0\n- aten::never() -> int", "own.txt:2: removes a schema"),
        ("f() -> int\nf(", "own.txt:2: not a schema"),
    ],
)
def test_a_bad_snapshot_is_refused_with_its_place(text, complaint, tmp_path):
    (tmp_path / "own.txt").write_text(text)
    with pytest.raises(BcSuiteError, match=complaint):
        snapshots.read(tmp_path / "own.txt").parsed()


def test_format_1_says_nothing_of_other_namespaces(tmp_path):
    (tmp_path / "old.txt").write_text(HEADER.format(1) + ", as changes to 2.13.0\n")
    assert snapshots.read(tmp_path / "old.txt").namespaces() == {"aten"}


def test_a_dump_is_taken_for_the_release_that_it_resembles(corpus):
    assert Snapshot(None, 0, snapshots.baseline("1.8", corpus).lines).likely_release() == "1.8.1"
    assert snapshot(None, range(3)).likely_release() is None


def test_a_baseline_is_a_release_or_the_corpuss_own_file(tmp_path):
    own = Corpus(tmp_path, Index(2, baseline="baseline.txt"))
    snapshots.write(tmp_path / "schemas" / "baseline.txt", snapshot("2.17.0a0+git1", range(2)))
    assert snapshots.baseline(None, own).release == "2.17.0a0+git1"
    assert [snapshots.baseline(choice, own).release for choice in ("2.5", "v2.5.0")] == ["2.5.1", "2.5.1"]
    with pytest.raises(BcSuiteError, match=r"no schema snapshot of torch 1\.14"):
        snapshots.baseline("1.14", own)


def test_the_history_of_an_overload():
    having = snapshots.releases_with(parse("aten::zeros.names() -> Tensor"))
    assert "2.5.1" in having and "1.1.0" not in having and "2.13.0" not in having
    assert snapshots.is_from_library(parse("mylib::f() -> ()"))
    assert not snapshots.is_from_library(parse("quantized::f() -> ()"))


def test_a_yaml_file_gives_each_schema_its_line_and_names_what_it_generates(tmp_path):
    path = tmp_path / "native_functions.yaml"
    path.write_text("# Operators.\n- func: f(int a) -> int\n  autogen: f.out, f_  # two\n\n- func: g() -> ()\n")
    assert native_yaml.read(path) == {parse("f(int a) -> int"): f"{path}:2", parse("g() -> ()"): f"{path}:5"}
    assert native_yaml.generated(path) == {"aten::f.out", "aten::f_"}
