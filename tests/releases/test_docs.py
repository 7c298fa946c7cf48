"""The docs' examples, some of which use other releases, and the recipes that change a checkout."""

import shutil
import sys

import pytest

from bc_suite import releases
from bc_suite.golden.corpus import Corpus
from tests.helpers import ROOT
from tests.manual import PAGES, blocks, follow, releases_used, shell

pytestmark = pytest.mark.slow

RECIPES = ROOT / "docs" / "corpus.md"


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, allowed, tmp_path):
    allowed(*releases_used(page))
    follow(page, tmp_path)


@pytest.fixture
def checkout(tmp_path):
    copy = shutil.copytree(ROOT, tmp_path / "checkout", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    (copy / ".venv").symlink_to(sys.prefix)
    return copy


def make(recipe, checkout):
    # The copy borrows this environment, which must not be set up again from there.
    done = shell(f"{recipe.strip()} --assume-old=setup", checkout)
    assert done.returncode == 0, done.stdout + done.stderr


def recipe(word):
    return next(block.text for block in blocks(RECIPES, "sh") if word in block.text)


def test_adding_a_case(checkout, cli):
    [entry] = blocks(RECIPES, "python")
    module = checkout / entry.title
    module.write_text(module.read_text().replace("CASES = [\n", entry.text.removesuffix("]\n")))
    make(recipe("cumulative-sum"), checkout)
    run = cli("check", checkout / "archives", "-k", "cumulative-sum", "--format", "json")
    assert [(each["verdict"], each["compared"]) for each in run.json["results"]] == [("pass", ["graph", "outputs"])]


@pytest.mark.outside_ci
def test_adding_a_release(checkout, allowed, corpus):
    """With the newest release taken out of the corpus, the recipe must bring it back. A few operators stand for all."""
    newest = releases.RELEASES[-1]
    allowed(newest)
    without = Corpus.open(checkout / "archives")
    for name, entry in without.index.cases.items():
        if entry.group == "operators" and not name.startswith(("op-cl", "op-so", "op-quantized.li")):
            continue
        for table in (entry.fixtures, entry.inexpressible):
            for key in [key for key, writers in table.items() if newest in writers]:
                table[key].remove(newest)
                if not table[key]:
                    del table[key]
        # An earlier release may share a fixture in that folder.
        if not any(fixture.startswith(f"{newest}/") for fixture in entry.fixtures):
            for path in (checkout / "archives" / newest).glob(f"{name}.*"):
                path.unlink()
    without.save()
    (checkout / "archives" / "schemas" / f"{newest}.txt").unlink()

    make(recipe("RELEASES=2.17").strip().replace("2.17", newest) + " ARGS=--resume", checkout)
    cases = Corpus.open(checkout / "archives").index.cases
    assert {name: entry.fixture_of(newest) for name, entry in cases.items()} == {
        name: entry.fixture_of(newest) for name, entry in corpus.index.cases.items()
    }
    assert (checkout / "archives" / "schemas" / f"{newest}.txt").exists()
