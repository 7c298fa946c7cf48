"""Each TensorOptions schema has a run with `pin_memory=True`, or a reason that its fixtures hold torch to."""

import re

from bc_suite.golden import snapshot, store
from bc_suite.schemas import snapshots
from bc_suite.schemas.coverage import case_name
from generators.catalogue import overloads, pinning
from generators.catalogue.constructors import CONSTRUCTORS
from tests.helpers import ROOT


def twins_by_value(corpus, anchor):
    """The cases that are the anchor's twins, by what their graphs give pin_memory."""
    entries = {}
    for entry in corpus.index.cases.values():
        if entry.twin and (entry.twin.of, entry.twin.field) == (anchor, "pin_memory"):
            graph = snapshot.load(corpus.folder / entry.crafted_fixture).graph
            entries[re.search(r"pin_memory=(\w+)", graph)[1]] = entry
    return entries


def test_every_schema_has_each_spelling_or_a_reason(corpus):
    schemas = snapshots.baseline(None, corpus).options()
    kinds = {}
    for schema in (schema for schema in schemas if schema.namespace == "aten"):
        twins = twins_by_value(corpus, case_name(schema))
        assert (twins["False"].twin.kind, twins["None"].twin.kind) == ("same", "same"), schema
        if "True" in twins:
            assert store.load(corpus.folder / twins["True"].crafted_fixture).needs_accelerator
            assert case_name(schema) in corpus.pinning_cases
        kinds[schema.full_name] = twins["True"].twin.kind if "True" in twins else None
    assert {name for name, kind in kinds.items() if kind == "inert"} == pinning.NOT_PINNED.keys()
    assert {name for name, kind in kinds.items() if kind is None} == overloads.CANNOT_RUN.keys()
    pinned = list(kinds.values()).count("pinned")
    page = (ROOT / "docs" / "corpus.md").read_text()
    assert f"Each of the {len(kinds)} TensorOptions" in page and f"{pinned} schemas pin" in page


def test_every_constructor_has_each_spelling_as_bytecode(corpus):
    for constructor in (constructor for constructor in CONSTRUCTORS if "pin_memory" in constructor.fields):
        for value in ("none", "false", "true"):
            case = f"mobile-{constructor.name}-pin-{value}"
            fixtures = corpus.index.cases[case].fixtures
            assert len(fixtures) >= 2 and all(corpus.anchor(case, fixture) for fixture in fixtures), case
