"""`--cover`: green for a right field, red for a wrong one, and never a way to hide a break."""

import shlex

import pytest

from bc_suite.golden.corpus import Corpus, Spellings, Twin
from bc_suite.schemas import snapshots
from bc_suite.schemas.schema import parse_argument
from generators.spellings import Stated
from tests.generators.library import OPTIONS, RIGHT, ZERO_INIT, generate, write_library
from tests.helpers import contents, ids

pytestmark = pytest.mark.slow

CASE = "schema-mylib.make"
UNINITIALISED = "torch.zeros(size) if zero_init else torch.empty(size)"


@pytest.fixture
def baseline(tmp_path):
    path = tmp_path / "before.txt"
    path.write_text(
        f"# bc-suite schemas 2: torch 2.13.0, operator version 10\nmylib::make(int[] size, *, {OPTIONS}) -> Tensor\n"
    )
    return path


@pytest.fixture
def cover(tmp_path, baseline):
    def run(field, result, *more, **options):
        library = write_library(tmp_path, field, result, **options)
        return generate("--cover", "--import", library, "--baseline", baseline, "--corpus", tmp_path / "own", *more)

    return run


@pytest.fixture
def check(cli, tmp_path):
    """The errors of each failing fixture, under a library with that field and kernel."""

    def run(field, result):
        library = write_library(tmp_path, field, result)
        results = cli("check", tmp_path / "own", "--import", library, "--format", "json").results
        assert results
        return {name: ids(result["findings"]) for name, result in results.items() if result["verdict"] != "pass"}

    return run


def test_a_right_field_is_frozen_in_each_spelling_and_guarded_from_then_on(cover, check, baseline, tmp_path):
    code, said = cover(ZERO_INIT, RIGHT)
    assert code == 0 and "4 fixtures added" in said and "zero_init" in baseline.read_text()
    index = Corpus.open(tmp_path / "own").index
    assert index.fields == {"zero_init": Spellings(("False", "None"), "True")}
    assert {name: entry.twin for name, entry in index.cases.items()} == {
        CASE: None,
        f"{CASE}-with-zero_init": Twin(CASE, "zero_init"),
        f"{CASE}-with-zero_init-none": Twin(CASE, "zero_init"),
        f"{CASE}-with-zero_init-true": Twin(CASE, "zero_init", "contrast"),
    }
    assert check(ZERO_INIT, RIGHT) == {}
    assert check(ZERO_INIT, RIGHT.replace("if zero_init", "if zero_init is not None")) == {
        f"crafted/{CASE}-with-zero_init.pt": {"output-values", "twin-output"}
    }
    assert check(ZERO_INIT, "torch.ones(size)") == {
        f"crafted/{CASE}-with-zero_init-true.pt": {"output-values", "field-ignored"}
    }


@pytest.mark.parametrize(
    ("field", "result", "finding"),
    [
        (ZERO_INIT, RIGHT.replace("if zero_init", "if zero_init is not None"), "twin-output"),
        (ZERO_INIT, "torch.ones(size)", "field-ignored"),
        (ZERO_INIT, UNINITIALISED.replace("if zero_init", "if zero_init is not None"), "twin-output"),
        (ZERO_INIT, "torch.empty(size)", "field-ignored"),
        (ZERO_INIT, "torch.ones(size) / (1 // (not zero_init))", "case-inexpressible"),
        ("bool zero_init", RIGHT, "call-rejected"),
    ],
)
def test_a_wrong_field_freezes_nothing_and_keeps_the_baseline(field, result, finding, cover, baseline, tmp_path):
    before = baseline.read_text()
    code, said = cover(field, result)
    assert code == 1 and f"error [{finding}]" in said
    assert baseline.read_text() == before and not list(tmp_path.rglob("*.pt"))


def test_a_field_that_initialises_memory(cover, check):
    assert cover(ZERO_INIT, UNINITIALISED)[0] == 0
    assert check(ZERO_INIT, UNINITIALISED) == {}
    assert set(check(ZERO_INIT, UNINITIALISED.replace("zeros", "ones"))) == {f"crafted/{CASE}-with-zero_init-true.pt"}


def test_a_contrast_that_cannot_show_must_be_declared(cover, check):
    assert "add: --inert mylib::make" in cover(ZERO_INIT, "torch.zeros(size)")[1]
    assert cover(ZERO_INIT, "torch.zeros(size)", "--inert", "mylib::mike")[0] == 2
    assert cover(ZERO_INIT, "torch.zeros(size)", "--inert", "mylib::make")[0] == 0
    assert check(ZERO_INIT, "torch.zeros(size)") == {}


def test_a_field_that_is_no_flag_takes_its_spellings_from_the_command(cover, check):
    field, result = "int? fill=None", "torch.full(size, float(fill or 0))"
    code, said = cover(field, result)
    assert code == 2 and "--contrast fill=VALUE" in said
    assert cover(field, result, "--contrast", "fill=7", "--same", "fill=1")[0] == 1
    assert cover(field, result, "--contrast", "fill=7", "--same", "fill=0")[0] == 0
    assert check(field, result) == {}


def test_the_gate_prints_a_command_that_covers_any_operator_of_a_library(cli, baseline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    baseline.write_text(baseline.read_text().replace(f", *, {OPTIONS}", ""))
    library = write_library(tmp_path, ZERO_INIT, RIGHT, options="")
    gate = ("gate", "--all-ops", "--import", library, "--baseline", baseline, "--format", "json")
    (uncovered,) = [finding for finding in cli(*gate).json["findings"] if finding["id"] == "field-uncovered"]
    code, said = generate(*shlex.split(uncovered["next_step"].partition(" -m generators ")[2]))
    assert code == 0 and "4 fixtures added" in said
    assert cli(*gate).json["findings"] == []


def test_a_removed_operator_keeps_the_baseline(small_corpus, corpus, torch, tmp_path):
    """It takes no TensorOptions, so only the whole gate sees it."""
    folder = small_corpus("<schema-zeros>")
    whole = snapshots.baseline(torch.build.release, corpus)
    whole.lines["aten::gone(Tensor self) -> Tensor"] = ""
    snapshots.write(folder / "schemas" / "baseline.txt", whole)
    own = Corpus.open(folder)
    own.index.baseline = "baseline.txt"
    own.save()
    before = contents(folder)
    code, said = generate("--cover", "--corpus", folder)
    assert code == 1 and "[operator-removed] aten::gone" in said and contents(folder) == before

    # Nor does a baseline that lacks the operator speak for the corpus's.
    code, said = generate("--cover", "--corpus", folder, "--baseline", torch.build.release)
    assert code == 0 and "was not moved" in said and contents(folder) == before

    accepted = tmp_path / "accepted.toml"
    accepted.write_text(
        'format = 1\n[[operator]]\nname = "aten::gone"\nfinding = "operator-removed"\nreason = "Meant."'
    )
    assert generate("--cover", "--corpus", folder, "--known-breaks", accepted)[0] == 0
    assert not snapshots.baseline(None, Corpus.open(folder)).parsed({"aten::gone"})


def test_a_list_that_someone_typed_is_never_overwritten(cover, baseline):
    typed = baseline.read_text().partition("\n")[2]
    baseline.write_text(typed)
    code, said = cover(ZERO_INIT, RIGHT)
    assert code == 0 and "was not moved" in said and baseline.read_text() == typed


@pytest.mark.parametrize(
    ("declaration", "stated", "same", "contrast"),
    [
        ("bool? f=None", [], ("False", "None"), "True"),
        ("bool? f=None", ["f=False"], ("True", "None"), "False"),
        ("bool? f=False", [], ("False", "None"), "True"),
        ("bool f=False", [], ("False",), "True"),
        ("bool f=True", [], ("True",), "False"),
        ("float f=1", ["f=0.5"], ("1.0",), "0.5"),
    ],
)
def test_the_spellings_of_a_declaration(declaration, stated, same, contrast):
    assert Stated.parse([], stated).spellings(parse_argument(declaration)) == Spellings(same, contrast)
