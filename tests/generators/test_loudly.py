"""The generators never end well having done nothing, and never lose a frozen fixture."""

import shutil

import pytest

from bc_suite.golden.corpus import Corpus
from generators.cases import Case, ramp
from generators.catalogue import modules
from tests.generators.library import generate
from tests.helpers import contents

GOOD = "return x.cumsum(0)"
TYPO = "return x.cumsun(0)"


@pytest.fixture
def folder(tmp_path, corpus):
    shutil.copytree(corpus.folder / "schemas", tmp_path / "schemas")
    return tmp_path


@pytest.fixture
def add_case(monkeypatch):
    def add(code, **options):
        monkeypatch.setattr(modules, "CASES", [Case("my-case", code, {"x": ramp(2, 3)}, **options)])

    return add


@pytest.mark.parametrize("options", [{}, {"how": "craft", "writers": ("2.13.0",)}], ids=["scripted", "crafted"])
def test_a_typo_is_an_error_with_the_compilers_message(options, folder, add_case):
    add_case(TYPO, **options)
    code, said = generate("--corpus", folder, "-k", "my-case")
    assert code == 1 and "[case-inexpressible]" in said and "cumsun" in said
    assert Corpus.open(folder).index.cases == {}


def test_replacing_keeps_the_old_fixture_until_there_is_a_new_one(folder, add_case, monkeypatch, cli):
    add_case(GOOD)
    assert generate("--corpus", folder, "-k", "my-case") == (0, "1 fixture added, 0 problems")
    frozen = contents(folder)

    add_case(TYPO)
    code, said = generate("--corpus", folder, "--replace", "my-case")
    assert code == 1 and "cumsun" in said and contents(folder) == frozen

    monkeypatch.setattr(modules, "CASES", [])
    code, said = generate("--corpus", folder, "--replace", "my-case")
    assert code == 1 and "no longer have this case" in said and contents(folder) == frozen

    add_case("return x.cumsum(1)", mobile=True)
    assert generate("--corpus", folder, "--replace", "my-case") == (0, "1 fixture added, 0 problems")
    assert [path.name for path in folder.rglob("*.pt*") if path.suffix in (".pt", ".ptl")] == ["my-case.ptl"]
    assert cli("check", folder).code == 0


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["-k", "no-such-case"], "matches no case"),
        (["--replace", "no-such-case"], "no case 'no-such-case'"),
        (["--cover", "-k", "zeros"], "does not go with --cover"),
        (["--replace", "zeros", "--resume"], "does not go with --replace"),
        (["--baseline", "2.5"], "needs --cover"),
        (["--cover", "--same", "zero_init"], "cannot read --same"),
    ],
)
def test_a_request_that_would_do_nothing_is_refused(arguments, complaint, folder):
    code, said = generate("--corpus", folder, *arguments)
    assert code == 2 and complaint in said
