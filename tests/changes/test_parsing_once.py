"""Whatever is asked of one open archive, its code is parsed and its types are inferred once."""

import gc
import weakref
from collections import Counter

import pytest

from bc_suite import changes, guess
from bc_suite.archive import code, mode
from bc_suite.archive.read import Archive
from bc_suite.changes import devices, older
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.repair import repair
from bc_suite.model import analysis
from bc_suite.script import source
from tests.helpers import ROOT

FIXTURES = ["1.0.1/net-conv.pt", "1.6.0/net-conv.pt", "1.6.0/op-floor_divide.pt", "1.4.0/break-packed-weights.pt"]


def ask_everything(archive):
    provenance = Provenance.of(archive)
    list(changes.diagnose(archive, provenance, symptoms=["run-error", "output-strides"]))
    changes.met(archive, provenance)
    older.loaders(archive, provenance)
    devices.fixed(archive, "")
    guess.suggest(archive)
    mode.reads_mode(archive)
    code.unreached_methods(archive, ["forward"])


@pytest.fixture
def parsed(monkeypatch):
    """How often each text has been parsed."""
    counts = Counter()
    parse = source.parse

    def counting(text):
        counts[text] += 1
        return parse(text)

    monkeypatch.setattr(source, "parse", counting)
    return counts


@pytest.mark.parametrize("fixture", FIXTURES)
def test_a_second_question_parses_nothing(fixture, parsed):
    with Archive.open(ROOT / "archives" / fixture) as archive:
        ask_everything(archive)
        flow = analysis.analyse(archive).flow
        ask_everything(archive)
        assert parsed == Counter(file.text for file in archive.sources.values())
        assert analysis.analyse(archive).flow is flow


@pytest.mark.parametrize("fixture", FIXTURES[1:])
def test_a_repair_parses_only_what_it_has_edited(fixture, parsed):
    with Archive.open(ROOT / "archives" / fixture) as archive:
        ask_everything(archive)
        parsed.clear()
        repaired = repair(archive, meaning=fixture.partition("/")[0], to_cpu=True)
        assert set(parsed) <= set(repaired.after.values())


def test_an_analysis_does_not_keep_its_archive_alive():
    with Archive.open(ROOT / "archives" / FIXTURES[1]) as archive:
        ask_everything(archive)
    reference = weakref.ref(archive)
    del archive
    gc.collect()
    assert reference() is None
